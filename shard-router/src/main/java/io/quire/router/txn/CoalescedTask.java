package io.quire.router.txn;

import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Work that runs once for all who ask before it starts, and never twice at a time. */
final class CoalescedTask<T> {
  private final Supplier<Future<T>> work;
  private Future<?> running = Future.succeededFuture();
  private @Nullable Future<T> waiting;

  CoalescedTask(Supplier<Future<T>> work) {
    this.work = work;
  }

  /** The result of a run that begins after this call. */
  Future<T> next() {
    if (waiting != null) {
      return waiting;
    }
    Promise<T> done = Promise.promise();
    waiting = done.future();
    running.onComplete(
        ignored -> {
          waiting = null;
          running = done.future();
          Steps.attempt(work).onComplete(done);
        });
    return done.future();
  }
}
