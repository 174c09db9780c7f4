package io.quire.router.txn;

import io.vertx.core.Future;
import java.util.function.Supplier;

/** Makes one statement of a client's out of several writes: all of them are done, or all undone. */
public final class AtomicWrites {
  /** No client can name it, since a name holds no zero byte. */
  private static final String OWN_SAVEPOINT = "\0";

  private final SessionTransaction transactions;

  AtomicWrites(SessionTransaction transactions) {
    this.transactions = transactions;
  }

  public Future<Void> atomically(Settings settings, Supplier<Future<Void>> statements) {
    return Steps.attempt(() -> asOne(settings, statements));
  }

  private Future<Void> asOne(Settings settings, Supplier<Future<Void>> statements) {
    Transaction outer = transactions.currentOrImplied(settings);
    if (outer == null) {
      transactions.open(settings);
      return Steps.attempt(statements)
          .compose(
              ignored -> transactions.commit(),
              failure -> transactions.rollback().compose(ignored -> Future.failedFuture(failure)));
    }
    HomeTableLock held = transactions.homeLock();
    return outer
        .savepointOfStatement(OWN_SAVEPOINT)
        .compose(ignored -> held == null ? statements.get() : held.undoably(settings, statements))
        .compose(
            ignored -> outer.release(OWN_SAVEPOINT),
            failure ->
                Steps.attempt(() -> outer.rollBackTo(OWN_SAVEPOINT))
                    .transform(ignored -> Future.failedFuture(failure)));
  }
}
