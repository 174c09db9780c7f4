package io.quire.router.jobs;

import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.core.internal.ContextInternal;
import io.vertx.core.internal.VertxInternal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * Where background work gets its timers and threads. Closing a scheduler ends all that was made
 * from it, so a map's jobs use a {@link #child} that ends with that map.
 */
public final class Scheduler implements AutoCloseable {
  /** Belongs to no verticle, since undeploying one would end its timers and connections. */
  private final ContextInternal context;

  /** Vert.x shares executors that have the same name, so each gets a number. */
  private final AtomicInteger executors;

  private final Deque<Runnable> closers = new ArrayDeque<>();
  private volatile boolean closed;

  public Scheduler(Vertx vertx) {
    this(((VertxInternal) vertx).createEventLoopContext(), new AtomicInteger());
  }

  private Scheduler(ContextInternal context, AtomicInteger executors) {
    this.context = context;
    this.executors = executors;
  }

  public Vertx vertx() {
    return context.owner();
  }

  /** A scheduler that ends with this one, or sooner. */
  public Scheduler child() {
    Scheduler child = new Scheduler(context, executors);
    Runnable closer = child::close;
    child.onClose(() -> forget(closer));
    onClose(closer);
    return child;
  }

  /** The work starts on an event loop, so whatever blocks must go to {@link Workers}. */
  public <T> Job<T> job(Supplier<Future<T>> work) {
    Job<T> job = new Job<>(context, work);
    onClose(job::close);
    return job;
  }

  /** A job that blocks, with a thread that nothing else can take. */
  public <T> Job<T> blockingJob(String name, Callable<T> work) {
    Workers thread = workers(name, 1, 1);
    return job(() -> thread.call(work));
  }

  /** Threads for one kind of work that is done on every server, however many there are. */
  public Workers serverWorkers(String name) {
    // Each server has one job at most, which bounds the queue.
    return workers(name, Workers.FOR_ALL_SERVERS, Integer.MAX_VALUE);
  }

  /**
   * Threads for one kind of work, which no other kind can hold up.
   *
   * @param name for the threads, and for the error when too many tasks wait
   */
  public Workers workers(String name, int threads, int mostWaiting) {
    Workers workers = new Workers(context, name, executors.incrementAndGet(), threads, mostWaiting);
    onClose(workers::close);
    return workers;
  }

  /** Closers run in reverse order and must not block. One that comes too late runs at once. */
  public void onClose(Runnable closer) {
    synchronized (this) {
      if (!closed) {
        closers.push(closer);
        return;
      }
    }
    closer.run();
  }

  public boolean isClosed() {
    return closed;
  }

  /** Cancels what waits and interrupts what runs. It does not block. */
  @Override
  public void close() {
    List<Runnable> due;
    synchronized (this) {
      closed = true;
      due = List.copyOf(closers);
      closers.clear();
    }
    due.forEach(Runnable::run);
  }

  /** Blocks for a result. {@link Future#await} cannot be used on a worker thread. */
  public static <T> T await(Future<T> future) {
    return ServerWait.await(future, () -> Future.succeededFuture(false));
  }

  /** The same result, whose handlers run on this event loop. */
  public static <T> Future<T> on(Context context, Future<T> result) {
    return ((ContextInternal) context).future(promise -> result.onComplete(promise));
  }

  /** Its handlers run on the caller's event loop, if the caller is on one. */
  static <T> Future<T> forCaller(Vertx vertx, Future<T> result) {
    return Context.isOnEventLoopThread() ? on(vertx.getOrCreateContext(), result) : result;
  }

  private synchronized void forget(Runnable closer) {
    closers.remove(closer);
  }
}
