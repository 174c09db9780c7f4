package io.quire.protocol.statement;

import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;

/** DESCRIBE, DESC or EXPLAIN of a table. */
public record Describe(Tokens text, TableName table) implements Statement {

  @Override
  public Verb verb() {
    return Verb.DESCRIBE;
  }
}
