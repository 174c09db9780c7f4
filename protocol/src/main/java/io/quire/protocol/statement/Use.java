package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Tokens;

/** USE. */
public record Use(Tokens text, String database) implements Statement {
  static Use parse(Tokens text, Cursor in) {
    return new Use(text, in.lastName());
  }

  @Override
  public Verb verb() {
    return Verb.USE;
  }
}
