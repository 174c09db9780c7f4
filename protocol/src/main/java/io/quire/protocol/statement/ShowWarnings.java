package io.quire.protocol.statement;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Tokens;

/**
 * SHOW WARNINGS or SHOW ERRORS.
 *
 * @param counts whether it asks for their COUNT(*)
 */
public record ShowWarnings(Tokens text, boolean errorsOnly, boolean counts, Limit limit)
    implements Statement {

  @Override
  public Verb verb() {
    return Verb.SHOW;
  }
}
