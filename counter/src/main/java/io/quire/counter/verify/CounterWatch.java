package io.quire.counter.verify;

import io.quire.control.tracker.LiveCatalog;
import io.quire.router.catalog.Catalog;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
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
    Workers lookupWatchers = scheduler.serverWorkers("lookup watch");
    Workers repairers = scheduler.serverWorkers("lookup repair");
    List<Job<Void>> checks = new ArrayList<>();
    for (List<Database> shards :
        map.shards().values().stream().collect(Collectors.groupingBy(Database::server)).values()) {
      ServerWatch watch = new ServerWatch(scheduler, auditors, shards, !map.readOnly());
      checks.add(scheduler.job(() -> watch.check(catalog.current(), watchers)));
      if (map.tables().values().stream().anyMatch(rule -> !rule.lookup().isEmpty())) {
        LookupWatch lookups = new LookupWatch(scheduler, map, shards, repairers);
        checks.add(scheduler.job(() -> lookups.check(catalog.current(), lookupWatchers)));
      }
    }
    AtomicReference<Catalog> seen = new AtomicReference<>(catalog.current());
    Scheduler.await(Future.join(checks.stream().map(Job::runSoon).toList()).otherwiseEmpty());
    checks.forEach(check -> check.every(map.timeouts().counterCheck()));
    // A table that has just been made or emptied is cheapest to audit before it fills.
    scheduler
        .job(
            () -> {
              Catalog now = catalog.current();
              if (!catalog.isChanging() && !now.equals(seen.getAndSet(now))) {
                checks.forEach(Job::runSoon);
              }
              return Future.succeededFuture();
            })
        .every(TICK);
  }
}
