package io.quire.protocol.statement;

import io.quire.protocol.sql.Tokens;

/** Any statement that starts with LOAD. */
public record LoadDataStatement(Tokens text) implements Statement {

  @Override
  public Verb verb() {
    return Verb.LOAD;
  }
}
