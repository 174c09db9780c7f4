package io.quire.router.txn;

import io.quire.router.backend.Connection;
import io.quire.router.error.Errors;
import io.quire.router.error.TransactionErrors;
import io.vertx.core.Future;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The connection on which a client holds LOCK TABLES. It can reach only the locked tables, and
 * BEGIN would unlock them. So it runs home's statements beside the transaction, and ends with it.
 */
record TableLock(Connection connection) {
  <T> Future<T> run(Settings settings, Function<Connection, Future<T>> work) {
    return requireHeld().compose(ignored -> connection.assume(settings.variables())).compose(work);
  }

  /** Commits if the rest of the transaction does, and otherwise rolls back. */
  Future<Void> commitAfter(Supplier<Future<Void>> rest) {
    return requireHeld()
        .compose(ignored -> rest.get())
        .compose(
            ignored ->
                connection
                    .require("COMMIT")
                    .recover(
                        lost ->
                            Future.failedFuture(
                                TransactionErrors.lockedTablesUnknown(connection.shards())))
                    .mapEmpty(),
            failure -> rollback().compose(ignored -> Future.failedFuture(failure)));
  }

  Future<Void> rollback() {
    return connection.require("ROLLBACK").transform(ignored -> Future.succeededFuture());
  }

  private Future<Void> requireHeld() {
    return connection.isOpen()
        ? Future.succeededFuture()
        : Future.failedFuture(Errors.sessionLost(connection.shards()));
  }
}
