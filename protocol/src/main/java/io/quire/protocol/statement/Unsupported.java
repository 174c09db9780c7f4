package io.quire.protocol.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Tokens;

/**
 * A statement that the parser cannot follow. It may be valid in MySQL.
 *
 * @param error says where the parser stopped
 */
public record Unsupported(Tokens text, Verb verb, SqlError error) implements Statement {
  @Override
  public SqlError unsupported() {
    return error;
  }
}
