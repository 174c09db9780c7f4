package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Tokens;

/** UNLOCK TABLES. */
public record UnlockTables(Tokens text) implements Statement {

  static UnlockTables parse(Tokens text, Cursor in) {
    LockTables.expectTables(in);
    in.expectEnd();
    return new UnlockTables(text);
  }

  @Override
  public Verb verb() {
    return Verb.UNLOCK;
  }
}
