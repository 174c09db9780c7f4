package io.quire.counter.verify;

import io.quire.protocol.error.SqlError;
import io.quire.router.config.PhysicalTable;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.ServerCheck;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.LockRetryingDdl;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs comparisons with one server's rows apart from its watch, since they can take minutes. */
final class Auditor {
  private static final Logger LOG = LoggerFactory.getLogger(Auditor.class);

  /** One comparison. It is tried until it has a result or is cancelled. */
  static final class Task {
    private final PhysicalTable table;
    private final Function<AdminConnection, @Nullable Boolean> comparison;
    private volatile @Nullable Boolean agrees;
    private volatile boolean cancelled;

    private Task(PhysicalTable table, Function<AdminConnection, @Nullable Boolean> comparison) {
      this.table = table;
      this.comparison = comparison;
    }

    @Nullable Boolean agrees() {
      return agrees;
    }

    void cancel() {
      cancelled = true;
    }

    private boolean isOver() {
      return cancelled || agrees != null;
    }
  }

  private final Vertx vertx;
  private final Workers workers;
  private final ServerCheck server;
  private final List<Task> open = new ArrayList<>();
  private Future<?> running = Future.succeededFuture();

  Auditor(Vertx vertx, Workers workers, ServerCheck server) {
    this.workers = workers;
    this.server = server;
    this.vertx = vertx;
  }

  /** The comparison gives null if it cannot tell yet. */
  Task request(PhysicalTable table, Function<AdminConnection, @Nullable Boolean> comparison) {
    Task task = new Task(table, comparison);
    open.add(task);
    return task;
  }

  /** Starts on what is open, and waits a little, so that small tables are never distrusted. */
  void work(Duration patience) {
    open.removeIf(Task::isOver);
    if (running.isComplete() && !open.isEmpty()) {
      List<Task> tasks = List.copyOf(open);
      running = workers.run(server, () -> runAll(tasks));
      Scheduler.await(running.timeout(patience.toMillis(), TimeUnit.MILLISECONDS).otherwiseEmpty());
    }
  }

  private void runAll(List<Task> tasks) {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      for (Task task : tasks) {
        if (!task.isOver() && !Thread.currentThread().isInterrupted()) {
          run(task, connections);
        }
      }
    }
  }

  private static void run(Task task, AdminConnections connections) {
    try {
      AdminConnection shard = connections.to(task.table.database());
      shard.execute(LockRetryingDdl.SHORT_WAIT);
      task.agrees = task.comparison.apply(shard);
    } catch (SqlError error) {
      LOG.debug("The rows of {} are left for another round: {}", task.table, error.getMessage());
    }
  }
}
