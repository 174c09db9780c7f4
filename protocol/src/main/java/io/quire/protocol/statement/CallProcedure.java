package io.quire.protocol.statement;

import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;

/** CALL. Its arguments are left to the server. */
public record CallProcedure(Tokens text, TableName procedure) implements Statement {

  @Override
  public Verb verb() {
    return Verb.CALL;
  }
}
