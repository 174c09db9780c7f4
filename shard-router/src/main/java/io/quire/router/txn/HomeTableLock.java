package io.quire.router.txn;

import io.quire.protocol.error.Errors;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.config.Server;
import io.vertx.core.Future;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The connection on which a client holds LOCK TABLES in home. It can reach only the locked tables,
 * and BEGIN would unlock them. So it runs home's statements beside the transaction, and ends with
 * it. Only one of the two may have written.
 */
final class HomeTableLock {
  private final Connection connection;
  private final Server home;
  private final TransactionRuntime runtime;
  private boolean changed;

  HomeTableLock(Connection connection, Server home, TransactionRuntime runtime) {
    this.connection = connection;
    this.home = home;
    this.runtime = runtime;
  }

  Connection connection() {
    return connection;
  }

  /** Whether it has written something that is not committed. */
  boolean isChanged() {
    return changed;
  }

  <T> Future<T> run(Settings settings, Function<Connection, Future<T>> work) {
    // Turning autocommit on again would commit the batches of a statement that is under way.
    Variables variables =
        changed ? settings.variables().with("autocommit", "0") : settings.variables();
    return requireHeld().compose(ignored -> connection.assume(variables)).compose(work);
  }

  /** With {@code alone}, the statement commits by itself. */
  <T> Future<T> write(Settings settings, boolean alone, Function<Connection, Future<T>> work) {
    changed |= !alone;
    return runtime.awaitWindows(home, connection).compose(ignored -> run(settings, work));
  }

  /** Takes back what some statements write if they fail. */
  Future<Void> undoably(Settings settings, Supplier<Future<Void>> statements) {
    boolean before = changed;
    return run(settings, same -> same.require(Savepoints.BEFORE_STATEMENT))
        .compose(ignored -> Steps.attempt(statements))
        .recover(
            failure -> {
              changed = before;
              return connection
                  .execute(Savepoints.UNDO_STATEMENT)
                  .transform(ignored -> Future.failedFuture(failure));
            });
  }

  /** Commits if the rest of the transaction does, and otherwise rolls back. */
  Future<Void> commitAfter(Supplier<Future<Void>> rest) {
    return requireHeld()
        .compose(ignored -> rest.get())
        .compose(ignored -> runtime.awaitWindows(home, connection))
        .compose(
            ignored -> {
              changed = false;
              return connection
                  .require("COMMIT")
                  .recover(
                      cause -> Future.failedFuture(TwoPhaseCommit.ofOneServer(connection, cause)))
                  .mapEmpty();
            },
            failure -> rollback().compose(ignored -> Future.failedFuture(failure)));
  }

  Future<Void> rollback() {
    changed = false;
    return connection.require("ROLLBACK").transform(ignored -> Future.succeededFuture());
  }

  private Future<Void> requireHeld() {
    return connection.isOpen()
        ? Future.succeededFuture()
        : Future.failedFuture(Errors.sessionLost(connection.shards()));
  }
}
