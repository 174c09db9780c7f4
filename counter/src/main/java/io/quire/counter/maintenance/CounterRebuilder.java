package io.quire.counter.maintenance;

import io.quire.control.tracker.LiveCatalog;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.FingerprintRecords;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Builds a counter again whose counts were found wrong while its triggers are intact. It runs no
 * DDL, and leaves any counter that would need some to install. Any number of gateways may run one.
 */
public final class CounterRebuilder {
  private static final Logger LOG = LoggerFactory.getLogger(CounterRebuilder.class);

  private final Vertx vertx;
  private final ShardMap map;
  private final LiveCatalog catalog;

  private CounterRebuilder(Vertx vertx, ShardMap map, LiveCatalog catalog) {
    this.vertx = vertx;
    this.map = map;
    this.catalog = catalog;
  }

  /** Each shard has a job, and they take turns on one thread. They end with the scheduler. */
  public static void start(Scheduler scheduler, ShardMap map, LiveCatalog catalog) {
    Duration period = map.rankRebuild();
    if (period == null) {
      return;
    }
    CounterRebuilder rebuilder = new CounterRebuilder(scheduler.vertx(), map, catalog);
    Workers thread = scheduler.workers("rank rebuild", 1, map.shards().size());
    for (Database shard : map.shards().values()) {
      scheduler
          .job(
              () ->
                  thread
                      .run(
                          AdminConnection.answering(scheduler.vertx(), List.of(shard)),
                          () -> rebuilder.rebuildAll(shard))
                      .onFailure(
                          failure -> {
                            if (!scheduler.isClosed()) {
                              LOG.warn(
                                  "Any rebuilding of counters in {} is left for later. {}",
                                  shard.label(),
                                  failure.getMessage());
                            }
                          }))
          .every(period);
    }
  }

  private void rebuildAll(Database database) {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      AdminConnection shard = connections.to(database);
      for (String name : FingerprintRecords.awaitingRebuild(shard)) {
        PhysicalTable table = new PhysicalTable(database, name);
        TableCounter counter = new TableCounter(table, connections);
        if (!ServerState.isReadOnly(shard) && counter.tryLock()) {
          boolean built = counter.awaitsRebuild() && rebuild(table, counter, shard);
          counter.release();
          if (built) {
            LOG.info("Rebuilt the counter of {}", table);
          }
        }
      }
    }
  }

  private boolean rebuild(PhysicalTable table, TableCounter counter, AdminConnection shard) {
    List<CounterLayout> mapped = layoutsOf(table);
    if (mapped.isEmpty() || Replication.of(shard).feeds(table)) {
      return false;
    }
    String obstacle = counter.obstacle();
    CounterLayout made = mapped.stream().filter(counter::isMade).findFirst().orElse(null);
    if (obstacle != null || made == null) {
      counter.condemn(obstacle == null ? "it cannot be rebuilt without new triggers" : obstacle);
      return false;
    }
    LOG.info("Rebuilding the counter of {} from its rows", table);
    counter.reconcile(made);
    return true;
  }

  /** One for each table that is served from it, and is not being altered. */
  private List<CounterLayout> layoutsOf(PhysicalTable physical) {
    return catalog.current().tables().stream()
        .filter(table -> table.rule().counter() && table.change() == null)
        .flatMap(
            table ->
                table.parts().stream()
                    .filter(part -> part.table().equals(physical))
                    .map(part -> CounterLayout.of(map, table, part)))
        .toList();
  }
}
