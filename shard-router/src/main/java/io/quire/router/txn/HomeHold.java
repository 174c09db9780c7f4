package io.quire.router.txn;

import io.quire.router.backend.Connection;
import io.vertx.core.Future;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a connection to home with one client, for as long as it has locked tables or belongings.
 */
final class HomeHold {
  private final Borrower borrower;
  private @Nullable TableLock lock;
  private boolean hasBelongings;

  HomeHold(Borrower borrower) {
    this.borrower = borrower;
  }

  @Nullable TableLock lock() {
    return lock;
  }

  void keep(Connection connection, boolean needed) {
    if (needed != hasBelongings) {
      hasBelongings = needed;
      borrower.pin(needed || lock != null ? connection : null, lock != null);
    }
  }

  void noteLocked(Connection connection) {
    lock = new TableLock(connection, borrower.home(), borrower.coordinator());
    borrower.pin(connection, true);
  }

  Future<?> unlock(TableLock held) {
    lock = null;
    Connection connection = held.connection();
    borrower.pin(hasBelongings ? connection : null, false);
    return connection
        .require("UNLOCK TABLES")
        .andThen(ignored -> borrower.giveBack(connection, false));
  }
}
