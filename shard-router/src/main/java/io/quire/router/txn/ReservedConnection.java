package io.quire.router.txn;

import io.quire.router.backend.Connection;
import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a connection to home with one client, for as long as it has locked tables or other session
 * state.
 */
final class ReservedConnection {
  private final SessionConnections sessionConnections;
  private @Nullable HomeTableLock lock;
  private boolean hasResources;

  ReservedConnection(SessionConnections sessionConnections) {
    this.sessionConnections = sessionConnections;
  }

  @Nullable HomeTableLock lock() {
    return lock;
  }

  void keep(Connection connection, boolean needed) {
    if (needed != hasResources) {
      hasResources = needed;
      sessionConnections.pin(needed || lock != null ? connection : null, lock != null);
    }
  }

  void noteLocked(Connection connection) {
    lock = new HomeTableLock(connection, sessionConnections.home(), sessionConnections.runtime());
    sessionConnections.pin(connection, true);
  }

  Future<?> unlock(HomeTableLock held) {
    lock = null;
    Connection connection = held.connection();
    sessionConnections.pin(hasResources ? connection : null, false);
    return connection
        .require("UNLOCK TABLES")
        .andThen(ignored -> sessionConnections.giveBack(connection, false));
  }
}
