package io.quire.counter.maintenance;

import io.quire.control.tracker.LiveCatalog;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.Triggers;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.ServerCheck;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives a table's rank index buckets of another width when they have become far too full or too
 * empty. It goes one physical table at a time, as install does, and never puts back a counter that
 * someone else took away. Any number of gateways may run one.
 */
public final class RankRebuilder {
  private static final Logger LOG = LoggerFactory.getLogger(RankRebuilder.class);
  private static final Throttle GENTLE = new Throttle(1);

  private final Vertx vertx;
  private final ShardMap map;

  /** Each table's rows when its buckets were last counted, which is too dear for every look. */
  private final Map<String, Long> rowsWhenJudged = new HashMap<>();

  private RankRebuilder(Vertx vertx, ShardMap map) {
    this.vertx = vertx;
    this.map = map;
  }

  /** Each table has a job, and they take turns on one thread. They end with the scheduler. */
  public static void start(
      Scheduler scheduler, ShardMap map, LiveCatalog catalog, Duration period) {
    RankRebuilder rebuilder = new RankRebuilder(scheduler.vertx(), map);
    Workers thread = scheduler.workers("rank rebuild", 1, map.tables().size());
    for (TableRule rule : map.tables().values()) {
      ServerCheck servers =
          AdminConnection.answering(
              scheduler.vertx(), rule.physical().stream().map(PhysicalTable::database).toList());
      Supplier<Optional<ShardedTable>> eligible =
          () ->
              catalog.current().tables().stream()
                  .filter(table -> table.name().equals(rule.name()) && rebuilder.isEligible(table))
                  .findAny();
      scheduler
          .job(
              () ->
                  eligible.get().isEmpty()
                      ? Future.<Void>succeededFuture()
                      : thread
                          .run(servers, () -> eligible.get().ifPresent(rebuilder::check))
                          .onFailure(
                              failure -> {
                                if (!scheduler.isClosed()) {
                                  LOG.warn(
                                      "The rank index of {} is left for the next look. {}",
                                      rule.name(),
                                      failure.getMessage());
                                }
                              }))
          .every(period);
    }
  }

  private void check(ShardedTable table) {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      NamedLock lock = NamedLock.inDatabase("rank index of " + table.name());
      if (lock.tryAcquire(connections.to(map.home()), 0) != null) {
        rebuildIfUnfit(table, connections);
      }
    } catch (RuntimeException failure) {
      rowsWhenJudged.remove(table.name());
      throw failure;
    }
  }

  /** A union needs one width in all its tables, so tables that it shares are left to install. */
  private boolean isEligible(ShardedTable table) {
    return table.rule().counter()
        && table.timeColumn() != null
        && table.change() == null
        && map.sharing(table.rule()).size() == 1;
  }

  private void rebuildIfUnfit(ShardedTable table, AdminConnections connections) {
    Set<Integer> widths = new HashSet<>();
    boolean interrupted = false;
    for (TableShard part : table.parts()) {
      TableCounter counter = new TableCounter(part.table(), connections);
      CounterLayout ready = counter.ready();
      if (ready != null) {
        widths.add(ready.buckets().seconds());
      } else if (counter.awaitsRebuild()) {
        interrupted = true;
      } else {
        leaveToInstall(table, connections);
        return;
      }
    }
    if (interrupted
        || widths.size() > 1
        || isFarOff(table, widths.iterator().next(), connections)) {
      rebuild(table, widths, interrupted, connections);
    }
  }

  private boolean isFarOff(ShardedTable table, int width, AdminConnections connections) {
    long rows = BucketWidths.countedRows(table, connections);
    Long before = rowsWhenJudged.get(table.name());
    if (before != null && Math.abs(rows - before) <= before / 4) {
      return false;
    }
    rowsWhenJudged.put(table.name(), rows);
    return BucketWidths.isFarOff(table, width, rows, connections);
  }

  private void rebuild(
      ShardedTable table, Set<Integer> widths, boolean interrupted, AdminConnections connections) {
    if (!table.parts().stream().allMatch(part -> mayReplaceTriggers(part, connections))) {
      LOG.warn(
          "The rank index of {} no longer fits its rows, which slows deep pages, and this account may not replace its triggers. Run install with the account that made them.",
          table.name());
      leaveToInstall(table, connections);
      return;
    }
    // Before the scans, which would otherwise be repeated in vain at every look.
    if (!table.parts().stream()
        .allMatch(part -> isSound(table, part, new TableCounter(part.table(), connections)))) {
      leaveToInstall(table, connections);
      return;
    }
    int width = BucketWidths.fitting(table, connections, GENTLE);
    if (!interrupted && widths.equals(Set.of(width))) {
      return;
    }
    LOG.info("Rebuilding the rank index of {} with buckets of {} s", table.name(), width);
    for (TableShard part : table.parts()) {
      if (!GENTLE.run(() -> rebuild(table, part, width, connections))) {
        LOG.info(
            "Stopped rebuilding the rank index of {}, since {} has changed", table.name(), part);
        return;
      }
    }
    LOG.info("Rebuilt the rank index of {}", table.name());
  }

  /** False if the counter is no longer as it was found. */
  private boolean rebuild(
      ShardedTable table, TableShard part, int width, AdminConnections connections) {
    TableCounter counter = new TableCounter(part.table(), connections).locked();
    boolean asFound = isSound(table, part, counter);
    CounterLayout wanted = CounterLayout.of(map, table, part, width);
    if (asFound && !wanted.equals(counter.ready())) {
      counter.rebuild(wanted);
    }
    counter.release();
    return asFound;
  }

  /** Whether other buckets are all that this counter may need. */
  private boolean isSound(ShardedTable table, TableShard part, TableCounter counter) {
    CounterLayout ready = counter.ready();
    return ready == null
        ? counter.awaitsRebuild() && counter.obstacle() == null
        : !counter.isBroken()
            && ready.equals(CounterLayout.of(map, table, part, ready.buckets().seconds()));
  }

  /** A rebuild that cannot be finished gets the warning and the metric of any broken counter. */
  private static void leaveToInstall(ShardedTable table, AdminConnections connections) {
    for (TableShard part : table.parts()) {
      TableCounter counter = new TableCounter(part.table(), connections);
      if (counter.awaitsRebuild()
          && !ServerState.isReadOnly(connections.to(part.table().database()))
          && counter.tryLock()) {
        if (counter.awaitsRebuild()) {
          counter.condemn(
              Objects.requireNonNullElse(
                  counter.obstacle(), "a rebuild of its rank index could not be finished"));
        }
        counter.release();
      }
    }
  }

  private static boolean mayReplaceTriggers(TableShard part, AdminConnections connections) {
    AdminConnection shard = connections.to(part.table().database());
    return !ServerState.isReadOnly(shard)
        && new Triggers(shard, part.table().name()).areReplaceable();
  }
}
