package io.quire.router.txn;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.quire.router.txn.Transaction.Purpose;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A read that is a transaction by itself.
 *
 * <p>A commit whose outcome nobody can tell keeps its rows locked, and no snapshot of its servers
 * can be trusted. The read then takes shared locks in place of a snapshot, so that it fails only if
 * it needs one of those rows.
 *
 * @param lent see {@link Branches#useForHome}
 */
record StandaloneRead(
    SessionConnections sessionConnections,
    Purpose purpose,
    @Nullable Connection lent,
    Collection<Server> servers,
    Settings settings) {
  static final Characteristics SNAPSHOT = new Characteristics(Isolation.REPEATABLE_READ, true);
  private static final Characteristics LOCKING = new Characteristics(Isolation.SERIALIZABLE, true);

  <T> Future<T> run(
      Characteristics characteristics,
      Visibility visibility,
      Function<Connections, Future<T>> work) {
    return in(characteristics, own -> own.read(servers, settings, visibility, work))
        .recover(
            failure ->
                withLocksAfter(
                    failure,
                    lent == null
                        ? LOCKING
                        : new Characteristics(LOCKING.isolation(), characteristics.readOnly()),
                    work));
  }

  /** See {@link Snapshots#openOnce}. */
  <T> Future<T> runWhileChecking(BiFunction<Connections, Future<Boolean>, Future<T>> work) {
    return in(SNAPSHOT, own -> own.readWhileChecking(servers, settings, work))
        .recover(
            failure ->
                withLocksAfter(failure, all -> work.apply(all, Future.succeededFuture(true))));
  }

  /** Such a failure comes before any work. Locks do not make replicas agree with each other. */
  <T> Future<T> withLocksAfter(Throwable failure, Function<Connections, Future<T>> work) {
    return withLocksAfter(failure, LOCKING, work);
  }

  private <T> Future<T> withLocksAfter(
      Throwable failure, Characteristics locking, Function<Connections, Future<T>> work) {
    if (!TransactionErrors.isInDoubt(failure)
        || (servers.size() > 1 && sessionConnections.runtime().map().readOnly())) {
      return Future.failedFuture(failure);
    }
    Settings brief = settings.with(settings.variables().with("innodb_lock_wait_timeout", "1"));
    return in(locking, own -> own.read(servers, brief, Visibility.LOCKED, work))
        .recover(
            second ->
                Future.failedFuture(
                    SqlError.is(second, TransactionErrors.LOCK_TIMEOUT) ? failure : second));
  }

  private <T> Future<T> in(Characteristics characteristics, Function<Transaction, Future<T>> read) {
    Transaction own = new Transaction(sessionConnections, characteristics, purpose);
    return read.apply(lent == null ? own : own.onHome(lent)).andThen(ignored -> own.rollback());
  }
}
