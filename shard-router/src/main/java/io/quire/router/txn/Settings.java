package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.router.backend.Variables;
import java.util.List;

/**
 * What a client's session says of how one statement runs.
 *
 * @param characteristics the session's own, with nothing left open
 */
public record Settings(Variables variables, boolean autocommit, Characteristics characteristics) {
  public Settings with(Variables others) {
    return new Settings(others, autocommit, characteristics);
  }

  public boolean hasMode(String sqlMode) {
    return List.of(requireNonNull(variables.get("sql_mode")).split(",")).contains(sqlMode);
  }
}
