package io.quire.control.job;

import io.quire.control.lease.JobLocks;
import io.quire.control.lease.Lease;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.NamedLock;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Runs a gateway's jobs. Those on the same table take turns: in this gateway by a queue, and among
 * gateways by {@link JobLocks}. Those on different tables run side by side.
 */
public final class TableJobs implements AutoCloseable {
  private static final int MOST_RUNNING = 8;
  private static final int MOST_UNFINISHED = 100;

  private final Vertx vertx;
  private final ShardMap map;
  private final Lease lease;
  private final Scheduler scheduler;
  private final Workers workers;
  private final Set<String> running = ConcurrentHashMap.newKeySet();
  private final AtomicInteger unfinished = new AtomicInteger();

  /** For each table, what completes when all its jobs so far have ended. Guarded by this object. */
  private final Map<String, Future<?>> queueEnds = new HashMap<>();

  public TableJobs(Scheduler scheduler, ShardMap map, Lease lease) {
    this.vertx = scheduler.vertx();
    this.map = map;
    this.lease = lease;
    this.scheduler = scheduler.child();
    this.workers = this.scheduler.workers("table job", MOST_RUNNING, MOST_UNFINISHED);
  }

  /**
   * Runs blocking steps with the locks of these tables, and of the unions over them. The job goes
   * on whether or not anyone waits for the result, which comes on the caller's event loop.
   *
   * @param cancelled ends the job's wait for its turn. Stopping its steps is up to them.
   */
  public <T> Future<T> submit(
      Collection<TableRule> rules, Future<?> cancelled, Function<RunningJob, T> steps) {
    if (unfinished.incrementAndGet() > MOST_UNFINISHED) {
      unfinished.decrementAndGet();
      return Future.failedFuture(
          Errors.busy(MOST_UNFINISHED + " schema changes are waiting already"));
    }
    List<String> tables =
        rules.stream()
            .flatMap(rule -> map.sharing(rule).stream())
            .map(TableRule::name)
            .distinct()
            .sorted()
            .toList();
    Promise<Void> ended = Promise.promise();
    Promise<Void> turn = Promise.promise();
    Context context = vertx.getOrCreateContext();
    Future.any(enqueue(tables, ended.future()), cancelled)
        .onComplete(ignored -> context.runOnContext(on -> turn.complete()));
    return turn.future()
        .compose(ignored -> workers.call(() -> run(tables, cancelled, steps)))
        .andThen(
            ignored -> {
              unfinished.decrementAndGet();
              ended.complete();
            });
  }

  /** Whether any job waits or runs. */
  public boolean isBusy() {
    return unfinished.get() > 0;
  }

  /** Whether a job of this gateway has the table's lock, and so knows best how it stands. */
  public boolean isRunningOn(String table) {
    return running.contains(table);
  }

  /** Interrupts the jobs, whose records stay for whoever goes on with them. */
  @Override
  public void close() {
    scheduler.close();
  }

  /** Gives what completes when the earlier jobs have ended. */
  private synchronized Future<?> enqueue(List<String> tables, Future<?> ended) {
    Future<?> earlier =
        Future.all(tables.stream().filter(queueEnds::containsKey).map(queueEnds::get).toList());
    // A promise of its own, since a composite future would keep all earlier ones alive.
    Promise<Void> end = Promise.promise();
    Future.all(earlier, ended).onComplete(ignored -> end.complete());
    tables.forEach(table -> queueEnds.put(table, end.future()));
    return earlier;
  }

  private <T> T run(List<String> tables, Future<?> cancelled, Function<RunningJob, T> steps) {
    List<NamedLock.Held> locks = new ArrayList<>();
    try (AdminConnections connections = new AdminConnections(vertx)) {
      try {
        lock(tables, connections, cancelled, locks);
        return runLocked(tables, connections, steps);
      } finally {
        // A closed connection would free them only some time after the client has its answer.
        locks.forEach(NamedLock.Held::close);
      }
    }
  }

  private <T> T runLocked(
      List<String> tables, AdminConnections connections, Function<RunningJob, T> steps) {
    RunningJob job =
        new RunningJob(
            connections,
            new JobRecords(connections.to(map.home())),
            lease.jobPublisher(connections));
    running.addAll(tables);
    try {
      return steps.apply(job);
    } catch (RuntimeException failure) {
      job.failed(failure);
      throw failure;
    } finally {
      tables.forEach(running::remove);
    }
  }

  /** It never waits for a table while it holds the schema lock, which starting gateways need. */
  private void lock(
      List<String> tables,
      AdminConnections connections,
      Future<?> cancelled,
      List<NamedLock.Held> locks) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(JobLocks.WAIT_SECONDS);
    while (!cancelled.isComplete()) {
      AdminConnection home = connections.to(map.home());
      String obstacle = null;
      try (NamedLock.Held schema = Lease.SCHEMA_LOCK.tryAcquire(home, 1)) {
        if (schema != null) {
          obstacle = JobLocks.taken(home, tables).stream().findFirst().orElse(null);
          if (obstacle == null) {
            // Those who wait for a lock take it for a moment.
            tables.forEach(
                table ->
                    locks.add(
                        JobLocks.of(table)
                            .acquire(home, JobLocks.WAIT_SECONDS, () -> busy(home, table))));
            lease.catchUp(connections);
            return;
          }
        }
      }
      if (System.nanoTime() - deadline > 0) {
        throw busy(home, obstacle);
      }
      if (obstacle != null) {
        home.execute("DO " + JobLocks.of(obstacle).awaitFreeSql(1));
      }
    }
    throw Errors.interrupted();
  }

  private static SqlError busy(AdminConnection home, @Nullable String table) {
    if (table == null) {
      return Errors.busy("Another gateway or command is changing the sharded tables");
    }
    String progress =
        new JobRecords(home)
            .latest(table)
            .map(
                job ->
                    ": \"%s\" has done %s of %s steps"
                        .formatted(job.description(), job.stepsDone(), job.steps()))
            .orElse("");
    return Errors.busy("Another gateway is changing the table " + table + progress);
  }
}
