package io.quire.protocol.statement;

import io.quire.protocol.sql.Tokens;

/** A query of any form, or DO. */
public record QueryStatement(Tokens text, Verb verb) implements Statement {
  /** Tells the commonest form from the others without parsing it. */
  public boolean startsWithSelect() {
    return text.is(0, "SELECT");
  }
}
