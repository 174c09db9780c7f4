package io.quire.counter.verify;

import io.quire.control.tracker.LiveCatalog;
import io.quire.router.catalog.Catalog;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.ServerCheck;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * Keeps readers from believing the counter or lookup index of a table that was changed behind the
 * gateway. Every gateway runs one, since none can rely on another's being able to record what it
 * has found.
 */
public final class CounterWatch {

  private static final Duration TICK = Duration.ofMillis(100);

  private CounterWatch() {}

  /** Blocks for a first check of every server. The later ones end with the scheduler. */
  public static void start(Scheduler scheduler, ShardMap map, LiveCatalog catalog) {
    Workers watchers = scheduler.serverWorkers("counter watch");
    Workers auditors = scheduler.serverWorkers("audit");
    Workers rollers = scheduler.serverWorkers("rolling audit");
    Workers lookupWatchers = scheduler.serverWorkers("lookup watch");
    Workers repairers = scheduler.serverWorkers("lookup repair");
    boolean mariaDb = catalog.current().facts().isMariaDb();
    List<ServerWatch> watches = new ArrayList<>();
    for (List<Database> shards :
        map.shards().values().stream().collect(Collectors.groupingBy(Database::server)).values()) {
      ServerCheck answers = AdminConnection.answering(scheduler.vertx(), shards);
      Supplier<Verifier> verifiers =
          () ->
              new Verifier(
                  mariaDb ? new TableIdDetector() : new ProbingDetector(),
                  () -> new Auditor(scheduler.vertx(), auditors, answers));
      CounterChecks counters =
          new CounterChecks(scheduler.vertx(), shards, verifiers.get(), !map.readOnly());
      ServerWatch watch = new ServerWatch(scheduler, watchers, catalog, shards.get(0), counters);
      watches.add(watch);
      RollingAudit audit = new RollingAudit(scheduler, rollers, catalog, shards.get(0), counters);
      scheduler
          .job(
              () ->
                  audit
                      .runOnce()
                      .compose(differs -> differs ? watch.runPeriodic() : Future.succeededFuture()))
          .every(map.timeouts().audit());
      if (map.tables().values().stream().anyMatch(rule -> !rule.lookup().isEmpty())) {
        LookupChecks lookups =
            new LookupChecks(scheduler.vertx(), map, shards, verifiers.get(), repairers);
        watches.add(new ServerWatch(scheduler, lookupWatchers, catalog, shards.get(0), lookups));
      }
    }
    AtomicReference<Catalog> seen = new AtomicReference<>(catalog.current());
    Scheduler.await(
        Future.join(watches.stream().map(ServerWatch::runPeriodic).toList()).otherwiseEmpty());
    watches.forEach(
        watch -> scheduler.job(watch::runPeriodic).every(map.timeouts().counterCheck()));
    // A table that has just been made or emptied is cheapest to audit before it fills.
    scheduler
        .job(
            () -> {
              Catalog now = catalog.current();
              if (!catalog.isChanging() && !now.equals(seen.getAndSet(now))) {
                watches.forEach(ServerWatch::runPeriodic);
              }
              return Future.succeededFuture();
            })
        .every(TICK);
  }
}
