package io.quire.router.txn;

import io.vertx.core.Future;
import java.util.function.Supplier;

/** Makes one statement of a client's out of several writes: all of them are done, or all undone. */
public final class AtomicWrites {
  /** No client can name it, since a name holds no zero byte. */
  private static final String OWN_SAVEPOINT = "\0";

  private final SessionTransaction transactions;

  /**
   * Tells apart the savepoints of such a statement and of a batch in it that has several writes.
   */
  private int depth;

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
    String savepoint = OWN_SAVEPOINT + depth++;
    return Steps.attempt(() -> outer.savepointOfStatement(savepoint))
        .compose(
            ignored ->
                held == null || depth > 1 ? statements.get() : held.undoably(settings, statements))
        .andThen(ignored -> depth--)
        .compose(
            ignored -> outer.release(savepoint),
            failure ->
                Steps.attempt(() -> outer.rollBackTo(savepoint))
                    .transform(ignored -> Future.failedFuture(failure)));
  }
}
