package io.quire.router.txn;

import io.quire.protocol.error.TableErrors;
import io.vertx.core.Future;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What one client holds by LOCK TABLES: plain tables in home, and sharded ones among the gateways.
 * Home's part works beside the client's transaction, and must end with it.
 */
final class LockedTables {
  private record GatewayLock(TableAccess tables, Runnable release) {}

  private final SessionConnections sessionConnections;
  private final ReservedConnection reserved;
  private @Nullable GatewayLock gatewayLock;

  LockedTables(SessionConnections sessionConnections, ReservedConnection reserved) {
    this.sessionConnections = sessionConnections;
    this.reserved = reserved;
  }

  boolean any() {
    return reserved.lock() != null || gatewayLock != null;
  }

  void noteGatewayLock(TableAccess tables, Runnable release) {
    gatewayLock = new GatewayLock(tables, release);
  }

  void requireWritable(String table) {
    if (gatewayLock != null && !gatewayLock.tables.written().contains(table)) {
      throw TableErrors.lockedForRead(table);
    }
  }

  /** Gives the locks up after this commit, whether it succeeds or not. */
  Future<Void> unlockAfter(Supplier<Future<Void>> commit) {
    HomeTableLock held = reserved.lock();
    GatewayLock shared = gatewayLock;
    gatewayLock = null;
    return commit
        .get()
        .eventually(() -> held == null ? Future.succeededFuture() : reserved.unlock(held))
        .andThen(
            ignored -> {
              if (shared != null) {
                shared.release.run();
              }
            });
  }

  /** Commits home's part if the rest of the transaction commits. */
  Future<Void> commitWith(Supplier<Future<Void>> commit, Supplier<Future<Void>> rollback) {
    HomeTableLock held = reserved.lock();
    return held == null
        ? commit.get()
        : sessionConnections.finishing(held.commitAfter(commit)).eventually(rollback);
  }

  Future<Void> rollback() {
    HomeTableLock held = reserved.lock();
    return held == null ? Future.succeededFuture() : held.rollback();
  }
}
