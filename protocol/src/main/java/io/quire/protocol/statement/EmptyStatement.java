package io.quire.protocol.statement;

import io.quire.protocol.sql.Tokens;

/** Nothing, or only comments. */
public record EmptyStatement(Tokens text) implements Statement {

  @Override
  public Verb verb() {
    return Verb.OTHER;
  }
}
