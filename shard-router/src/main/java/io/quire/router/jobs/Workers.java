package io.quire.router.jobs;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.vertx.core.AsyncResult;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.WorkerExecutor;
import io.vertx.core.internal.ContextInternal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A fixed number of threads for one kind of blocking work, which starts in the order it came.
 *
 * <p>Silent servers cannot use them up. A task with a {@link ServerCheck} gets a thread only after
 * its servers have answered. If it later waits for a server that has fallen silent, it is
 * interrupted as soon as another task needs the thread. Other tasks are interrupted only at the
 * end.
 */
public final class Workers {
  static final int FOR_ALL_SERVERS = 4;

  private static final long WATCH_MILLIS = 500;

  private final ContextInternal context;
  private final String name;
  private final int threads;
  private final int mostWaiting;
  private final String threadName;

  // Guarded by this object.
  private final Deque<Task<?>> waiting = new ArrayDeque<>();
  private final Set<Task<?>> running = new HashSet<>();
  private @Nullable WorkerExecutor executor;
  private boolean closed;

  Workers(ContextInternal context, String name, int number, int threads, int mostWaiting) {
    this.context = context;
    this.name = name;
    this.threads = threads;
    this.mostWaiting = mostWaiting;
    this.threadName = "quire-" + name.replace(' ', '-') + "-" + number;
  }

  /** The result comes on the caller's event loop. It is an error if too many tasks wait. */
  public <T> Future<T> call(Callable<T> work) {
    return submit(new Task<>(null, work));
  }

  /** As {@link #call(Callable)}, for work that may be cut short and tried again later. */
  public <T> Future<T> call(ServerCheck server, Callable<T> work) {
    return submit(new Task<>(server, work));
  }

  public Future<Void> run(Runnable work) {
    return call(Executors.callable(work)).mapEmpty();
  }

  public Future<Void> run(ServerCheck server, Runnable work) {
    return call(server, Executors.callable(work)).mapEmpty();
  }

  void close() {
    List<Task<?>> cancelled;
    synchronized (this) {
      closed = true;
      cancelled = List.copyOf(waiting);
      waiting.clear();
      running.forEach(Task::interrupt);
    }
    cancelled.forEach(task -> task.result.fail(Errors.interrupted()));
    startWaiting();
  }

  private <T> Future<T> submit(Task<T> task) {
    Future<T> result = Scheduler.forCaller(context.owner(), task.result.future());
    admit(task);
    return result;
  }

  private void admit(Task<?> task) {
    ServerCheck server = task.server;
    if (server == null) {
      enqueue(task);
    } else {
      context.emit(
          ignored ->
              Future.succeededFuture()
                  .compose(none -> server.prepare().mapEmpty())
                  .onComplete(none -> enqueue(task), task.result::fail));
    }
  }

  private void enqueue(Task<?> task) {
    SqlError refusal = null;
    synchronized (this) {
      if (closed) {
        refusal = Errors.interrupted();
      } else if (waiting.size() >= mostWaiting) {
        refusal = Errors.busy("%d %s tasks are waiting already".formatted(mostWaiting, name));
      } else {
        waiting.add(task);
      }
    }
    if (refusal == null) {
      startWaiting();
    } else {
      task.result.fail(refusal);
    }
  }

  private synchronized void startWaiting() {
    while (running.size() < threads && !waiting.isEmpty()) {
      Task<?> task = waiting.remove();
      running.add(task);
      context.runOnContext(ignored -> task.start());
    }
    if (closed && running.isEmpty() && executor != null) {
      executor.close();
      executor = null;
    }
  }

  /** Made on the scheduler's event loop, since it would end with the verticle that made it. */
  private synchronized WorkerExecutor executor() {
    if (executor == null) {
      // Tasks may rightly take hours, which Vert.x would report as blocked threads.
      executor =
          context
              .owner()
              .createSharedWorkerExecutor(
                  threadName, threads, Long.MAX_VALUE, TimeUnit.NANOSECONDS);
    }
    return executor;
  }

  /** Those who wait may be for servers that fell silent at the same moment. */
  private void checkWaitingAgain() {
    List<Task<?>> stale;
    synchronized (this) {
      stale = waiting.stream().filter(task -> task.server != null).toList();
      waiting.removeIf(task -> task.server != null);
    }
    stale.forEach(this::admit);
  }

  private synchronized boolean hasWaiting() {
    return !waiting.isEmpty();
  }

  private final class Task<T> {
    private final @Nullable ServerCheck server;
    private final Callable<T> work;
    private final Promise<T> result = Promise.promise();
    private long timer = -1;

    // Guarded by this object, so that no interrupt can reach the thread's next task.
    private @Nullable Thread thread;
    private boolean interrupted;

    Task(@Nullable ServerCheck server, Callable<T> work) {
      this.server = server;
      this.work = work;
    }

    void start() {
      watch();
      Future.succeededFuture()
          .compose(ignored -> executor().executeBlocking(this::call, false))
          .onComplete(this::end);
    }

    synchronized void interrupt() {
      interrupted = true;
      if (thread != null) {
        thread.interrupt();
      }
    }

    private T call() throws Exception {
      synchronized (this) {
        if (interrupted) {
          throw Errors.interrupted();
        }
        thread = Thread.currentThread();
      }
      try {
        return work.call();
      } finally {
        synchronized (this) {
          thread = null;
          Thread.interrupted();
        }
      }
    }

    private void end(AsyncResult<T> outcome) {
      context.owner().cancelTimer(timer);
      synchronized (Workers.this) {
        running.remove(this);
        startWaiting();
      }
      result.handle(outcome);
    }

    private void watch() {
      if (server != null && !result.future().isComplete()) {
        timer =
            context.setTimer(WATCH_MILLIS, ignored -> yieldIfStuck().onComplete(done -> watch()));
      }
    }

    private Future<?> yieldIfStuck() {
      Thread current;
      synchronized (this) {
        current = thread;
      }
      if (current == null || !hasWaiting()) {
        return Future.succeededFuture();
      }
      return ServerWait.isInVain(current)
          .onSuccess(
              stuck -> {
                if (stuck) {
                  checkWaitingAgain();
                  interrupt();
                }
              });
    }
  }
}
