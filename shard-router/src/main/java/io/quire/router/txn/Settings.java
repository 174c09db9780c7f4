package io.quire.router.txn;

import io.quire.router.backend.Variables;

/**
 * What a client's session says of how one statement runs.
 *
 * @param characteristics the session's own, with nothing left open
 */
public record Settings(Variables variables, boolean autocommit, Characteristics characteristics) {
  public Settings with(Variables others) {
    return new Settings(others, autocommit, characteristics);
  }
}
