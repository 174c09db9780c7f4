package io.quire.router.jobs;

import io.quire.protocol.error.Errors;
import io.vertx.core.AsyncResult;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.internal.ContextInternal;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Work that never runs twice at a time. At most one run waits, and all who ask meanwhile share it.
 * Any thread may call, and hears the result on its own event loop.
 */
public final class Job<T> implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Job.class);

  private final ContextInternal context;
  private final Supplier<Future<T>> work;

  // Guarded by this object.
  private @Nullable Promise<T> running;
  private @Nullable Promise<T> waiting;
  private long timer = -1;
  private boolean closed;

  /** For work that belongs to one event loop. Any other comes from a {@link Scheduler}. */
  public Job(Context context, Supplier<Future<T>> work) {
    this.context = (ContextInternal) context;
    this.work = work;
  }

  /** Also runs it after each such pause, whether the run before has succeeded or not. */
  public synchronized Job<T> every(Duration pause) {
    if (!closed) {
      timer =
          context.setTimer(
              Math.max(1, pause.toMillis()),
              ignored ->
                  runSoon()
                      .onFailure(failure -> LOG.debug("A job is left for its next run", failure))
                      .onComplete(ended -> every(pause)));
    }
    return this;
  }

  /** The result of a run that begins after this call. */
  public Future<T> runSoon() {
    Promise<T> next;
    boolean idle;
    synchronized (this) {
      if (closed) {
        return Future.failedFuture(Errors.interrupted());
      }
      idle = running == null && waiting == null;
      if (waiting == null) {
        waiting = Promise.promise();
      }
      next = waiting;
    }
    Future<T> result = Scheduler.forCaller(context.owner(), next.future());
    if (idle) {
      context.emit(ignored -> start());
    }
    return result;
  }

  /** The result of the run that is under way, or else of a new one. */
  public Future<T> runUnlessRunning() {
    Promise<T> underWay;
    synchronized (this) {
      underWay = running;
    }
    return underWay == null ? runSoon() : Scheduler.forCaller(context.owner(), underWay.future());
  }

  /** A run that is under way goes on, and no other begins. */
  @Override
  public void close() {
    Promise<T> cancelled;
    synchronized (this) {
      closed = true;
      cancelled = waiting;
      waiting = null;
      context.owner().cancelTimer(timer);
    }
    if (cancelled != null) {
      cancelled.fail(Errors.interrupted());
    }
  }

  private void start() {
    Promise<T> run;
    synchronized (this) {
      run = waiting;
      running = run;
      waiting = null;
    }
    if (run != null) {
      Future.succeededFuture()
          .compose(ignored -> work.get())
          .onComplete(outcome -> end(run, outcome));
    }
  }

  private void end(Promise<T> run, AsyncResult<T> outcome) {
    boolean more;
    synchronized (this) {
      running = null;
      more = waiting != null;
    }
    run.handle(outcome);
    if (more) {
      context.emit(ignored -> start());
    }
  }
}
