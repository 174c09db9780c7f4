package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Tokens;

/** DEALLOCATE PREPARE or DROP PREPARE. */
public record Deallocate(Tokens text, String name) implements Statement {

  static Deallocate parse(Tokens text, Cursor in) {
    in.expect("PREPARE");
    return new Deallocate(text, in.lastName());
  }

  @Override
  public Verb verb() {
    return Verb.DEALLOCATE;
  }
}
