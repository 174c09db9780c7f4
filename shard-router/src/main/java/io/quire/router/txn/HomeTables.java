package io.quire.router.txn;

import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Function;

/** One client's statements on home's plain tables, which it may have locked. */
public final class HomeTables {
  private final SessionTransaction transactions;
  private final Server home;
  private final ReservedConnection hold;

  HomeTables(SessionTransaction transactions, Server home, ReservedConnection hold) {
    this.transactions = transactions;
    this.home = home;
    this.hold = hold;
  }

  /** Runs a statement that changes no rows, and so adds no server to a commit. */
  public <T> Future<T> read(
      Settings settings, RowAccess access, Function<Connection, Future<T>> work) {
    HomeTableLock held = hold.lock();
    return held == null
        ? transactions
            .reads()
            .readOne(
                home,
                settings,
                transactions.reads().visibility(settings, List.of(), true, access),
                work)
        : requireIntact(settings).compose(ignored -> held.run(settings, work));
  }

  public <T> Future<T> write(Settings settings, Function<Connection, Future<T>> work) {
    HomeTableLock held = hold.lock();
    if (held == null) {
      return transactions.write(
          List.of(home),
          List.of(),
          settings,
          false,
          connections -> work.apply(connections.to(home)));
    }
    if (transactions.hasWrittenShards()) {
      throw TransactionErrors.splitUnderLock("writing sharded and plain tables in one transaction");
    }
    return requireIntact(settings)
        .compose(ignored -> held.write(settings, !transactions.isOpen(), work));
  }

  /** For a write that may also read without locks: see {@link UnfinishedCommits}. */
  public Future<Void> awaitCommits() {
    return transactions.reads().awaitCommits(home);
  }

  /**
   * Runs a LOCK TABLES.
   *
   * @param keep false if home is only to check the statement, as it names no plain table
   */
  public Future<Ok> lock(byte[] sql, Settings settings, boolean keep) {
    return transactions.onHome(
        settings,
        connection ->
            connection
                .query(sql, RowSink.DISCARD)
                .compose(
                    ok -> {
                      if (!keep) {
                        return connection.require("UNLOCK TABLES").map(ok);
                      }
                      hold.noteLocked(connection);
                      return Future.succeededFuture(ok);
                    }));
  }

  private Future<Void> requireIntact(Settings settings) {
    Transaction transaction = transactions.currentOrImplied(settings);
    return transaction == null ? Future.succeededFuture() : transaction.requireIntact();
  }
}
