package io.quire.counter.fold;

import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTable;
import io.quire.counter.store.CounterTables;
import io.quire.router.config.PhysicalTable;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the builds that folding asks for, on threads of their own so that other tables are folded
 * meanwhile. A request that is lost comes again with the table's next deltas.
 */
final class BackgroundBuilds {
  private static final Logger LOG = LoggerFactory.getLogger(BackgroundBuilds.class);
  private static final int THREADS = 2;
  private static final int LOCK_SECONDS = 2;
  private static final int MOST_WAITING_VALUES = 500;
  private static final Duration AFTER_FAILURE = Duration.ofMinutes(1);

  /** What one table has asked for. */
  private static final class Requests {
    @Nullable String toScope;
    final Map<String, Set<String>> toPromote = new HashMap<>();
  }

  private final Scheduler scheduler;
  private final Workers workers;

  // Guarded by this object. A table has at most one task, which bounds the queue.
  private final Map<PhysicalTable, Requests> waiting = new HashMap<>();
  private final Set<PhysicalTable> running = new HashSet<>();
  private final Map<PhysicalTable, Long> failedAt = new HashMap<>();

  BackgroundBuilds(Scheduler scheduler) {
    this.scheduler = scheduler;
    this.workers = scheduler.workers("counter build", THREADS, Integer.MAX_VALUE);
  }

  /** Has the counter built again, with this column scoped. */
  void scope(PhysicalTable table, String column) {
    request(table, requests -> requests.toScope = column);
  }

  /** Has these values of a partial column given scopes. */
  void promote(PhysicalTable table, String column, Collection<String> values) {
    request(
        table,
        requests -> {
          Set<String> wanted = requests.toPromote.computeIfAbsent(column, name -> new HashSet<>());
          values.stream().limit(MOST_WAITING_VALUES - wanted.size()).forEach(wanted::add);
        });
  }

  private synchronized void request(PhysicalTable table, Consumer<Requests> request) {
    Long failed = failedAt.get(table);
    if (failed == null || System.nanoTime() - failed > AFTER_FAILURE.toNanos()) {
      failedAt.remove(table);
      request.accept(waiting.computeIfAbsent(table, each -> new Requests()));
      startIfIdle(table);
    }
  }

  private synchronized void startIfIdle(PhysicalTable table) {
    if (waiting.containsKey(table) && running.add(table)) {
      workers
          .run(
              AdminConnection.answering(scheduler.vertx(), List.of(table.database())),
              () -> build(table))
          .onComplete(ended -> end(table, ended.cause()));
    }
  }

  private synchronized void end(PhysicalTable table, @Nullable Throwable failure) {
    running.remove(table);
    if (failure == null) {
      startIfIdle(table);
      return;
    }
    waiting.remove(table);
    failedAt.put(table, System.nanoTime());
    if (!scheduler.isClosed()) {
      LOG.warn(
          "Cannot rearrange the counter of {}; counts stay exact but may grow slower. {}",
          table,
          failure.getMessage());
    }
  }

  private synchronized @Nullable Requests take(PhysicalTable table) {
    return waiting.remove(table);
  }

  private void build(PhysicalTable table) {
    try (AdminConnections connections = new AdminConnections(scheduler.vertx())) {
      AdminConnection shard = connections.to(table.database());
      boolean locked =
          CounterTable.upkeepLock(table.name()).tryAcquire(shard, LOCK_SECONDS) != null;
      Requests requests = take(table);
      CounterLayout layout = locked ? new CounterTables(shard).ready(table.name()) : null;
      if (requests == null || layout == null) {
        return;
      }
      CounterBuilder builder =
          new CounterBuilder(table, layout, connections)
              .reporting(
                  progress -> LOG.info("The build of the counter of {} {}", table, progress));
      try {
        if (requests.toScope == null) {
          requests.toPromote.forEach(builder::promote);
        } else {
          builder.scope(requests.toScope);
        }
      } catch (Combinations.TooMany overflow) {
        builder.scope(overflow.widest());
      }
    }
  }
}
