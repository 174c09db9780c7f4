package io.quire.gateway.server;

import io.micrometer.core.instrument.MeterRegistry;
import io.quire.control.ddl.DdlListeners;
import io.quire.control.inspect.KeyWeights;
import io.quire.control.lease.ClusterKey;
import io.quire.control.lease.GatewayIdentity;
import io.quire.control.locks.TableLocks;
import io.quire.control.tracker.BroadcastWatch;
import io.quire.control.tracker.LiveCatalog;
import io.quire.control.tracker.SchemaPoller;
import io.quire.control.tracker.Startup;
import io.quire.counter.cache.CacheRule;
import io.quire.counter.cache.QueryCache;
import io.quire.counter.cache.ShowCache;
import io.quire.counter.fold.Folder;
import io.quire.counter.lookup.Lookups;
import io.quire.counter.maintenance.CounterNotices;
import io.quire.counter.maintenance.CounterRebuilder;
import io.quire.counter.maintenance.Counters;
import io.quire.counter.maintenance.DeltaSweeper;
import io.quire.counter.maintenance.Throttle;
import io.quire.counter.query.CountRule;
import io.quire.counter.verify.CounterWatch;
import io.quire.gateway.session.EventLoopServices;
import io.quire.gateway.session.StatementMeters;
import io.quire.pager.PageRule;
import io.quire.pager.advice.SlowLists;
import io.quire.pager.listing.ListingSchedule;
import io.quire.pager.listing.ListingStatements;
import io.quire.pager.listing.StoredListings;
import io.quire.router.backend.Pools;
import io.quire.router.backend.SharedPoolState;
import io.quire.router.catalog.Catalog;
import io.quire.router.config.ShardMap;
import io.quire.router.engine.OwnStatement;
import io.quire.router.gather.GatherRule;
import io.quire.router.jobs.JobOwnership;
import io.quire.router.jobs.Scheduler;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.move.MoveCounters;
import io.quire.router.planner.Planner;
import io.quire.router.slowlog.SlowLog;
import io.quire.router.txn.CommitOrder;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.TransactionMeters;
import io.quire.router.txn.TransactionRuntime;
import io.quire.router.write.WriteRule;
import io.quire.router.write.plan.PipelinePlanner;
import io.quire.router.xa.ParticipantRegistry;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All that a gateway builds from one version of its map. A reload builds another beside it, and
 * closes this one when its last client has moved on. So nothing in here ever sees a map change.
 */
final class Generation implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Generation.class);

  /** What all generations of one gateway share. */
  record Shared(
      SlowLog.Origin origin,
      SharedPoolState pools,
      TransactionMeters transactions,
      StatementMeters statements,
      List<WriteRule> writeRules) {
    Shared(Supplier<String> address, MeterRegistry registry, List<WriteRule> writeRules) {
      this(
          new SlowLog.Origin(address, registry),
          new SharedPoolState(registry),
          new TransactionMeters(registry),
          new StatementMeters(registry),
          writeRules);
    }
  }

  private final Shared shared;
  private final Deque<Runnable> closers = new ArrayDeque<>();
  private final ShardMap map;
  private final LiveCatalog catalog;
  private final CommitOrder order;
  private final TableLocks tableLocks;
  private final JobOwnership ownership;
  private final Planner planner;
  private final SlowLog slowLog;
  private volatile boolean retired;
  private final List<OwnStatement> ownStatements = new ArrayList<>();
  private final ListingSchedule listings;
  private final Scheduler untilRetired;

  /**
   * Validates the map, publishes its topology and starts its jobs. Blocks. All that can fail comes
   * before the topology is published, so a map that is refused changes nothing for other gateways.
   *
   * @param ownChecks what the caller may still refuse, once the map itself has passed
   */
  Generation(
      Scheduler gateway,
      ShardMap wanted,
      Runnable ownChecks,
      GatewayIdentity identity,
      JobOwnership cluster,
      Shared shared) {
    this.shared = shared;
    ownership = job -> !retired && !wanted.readOnly() && cluster.isMine(job);
    Scheduler scheduler = gateway.child();
    closers.push(scheduler::close);
    try {
      Scheduler jobs = scheduler.child();
      untilRetired = jobs.child();
      QueryCache cache;
      try (AdminConnections connections = new AdminConnections(gateway.vertx())) {
        Startup startup = new Startup(wanted, connections);
        map = startup.map();
        catalog =
            new LiveCatalog(
                scheduler,
                startup,
                new DdlListeners(
                    List.of(
                        new Counters(map, LOG::debug),
                        new Lookups(map, LOG::debug, Throttle.FULL))),
                identity);
        closers.push(catalog::close);
        // These use the catalog, so they end before it does.
        closers.push(jobs::close);
        startup.validate(catalog);
        validate(catalog.current(), connections);
        ownChecks.run();

        startup.join(catalog);
        tableLocks = new TableLocks(catalog.lease());
        catalog.lease().tell(tableLocks);
        MoveCounters.createTables(map, jobs.vertx());
        order = new CommitOrder(new ParticipantRegistry(jobs, map), catalog.lease());
        catalog.lease().tell(order::follow);
        cache = new QueryCache(gateway.vertx(), map, shared.pools().registry());
        closers.push(cache::close);
        if (map.cluster() != null) {
          ClusterKey.findOrCreate(startup.home());
        }
        startup.publish(catalog);
      }
      startJobs(jobs);
      ownStatements.add(new ShowCache(cache));
      planner =
          new Planner(
              List.of(new CountRule(), new CacheRule(cache), new PageRule(cache)),
              new GatherRule(),
              new PipelinePlanner(shared.writeRules()));
      ownStatements.add(new ListingStatements(catalog, planner));
      SlowLists advice = new SlowLists();
      ownStatements.add(advice);
      slowLog =
          new SlowLog(map, shared.origin(), cache.slowStore(shared.origin().store()), advice::add);
      ownStatements.add(slowLog);
      listings = new ListingSchedule(catalog, planner, ownership);
      closers.push(listings::close);
    } catch (RuntimeException failure) {
      close();
      throw failure;
    }
  }

  /** What the layers above the catalog refuse, or warn of. */
  private static void validate(Catalog found, AdminConnections connections) {
    new StoredListings(found.map(), connections.to(found.map().home())).check(found.facts());
    found
        .homeObjects()
        .refused()
        .forEach(object -> LOG.warn("Home has {}; statements that use it are refused.", object));
    found
        .tables()
        .forEach(table -> CounterNotices.on(found.map(), table, connections).forEach(LOG::warn));
    found.tables().forEach(table -> Lookups.outdated(table, connections).forEach(LOG::warn));
  }

  private void startJobs(Scheduler jobs) {
    CounterWatch.start(jobs, map, catalog);
    SchemaPoller.start(jobs, map, catalog);
    BroadcastWatch.start(jobs, map, catalog);
    if (!map.readOnly()) {
      Folder.start(jobs, map, ownership);
      CounterRebuilder.start(untilRetired, map, catalog);
      DeltaSweeper.start(untilRetired, map);
    }
  }

  /** Leaves the background jobs to its successor. */
  void retire() {
    retired = true;
    listings.close();
    untilRetired.close();
  }

  ShardMap map() {
    return map;
  }

  SlowLog slowLog() {
    return slowLog;
  }

  LiveCatalog catalog() {
    return catalog;
  }

  /** Must be called on the event loop that it is for. */
  EventLoopServices services(Context context, int connectionsEach, List<OwnStatement> more) {
    Pools pools =
        new Pools(
            context,
            shared.pools(),
            map,
            connectionsEach,
            map.readOnly() ? OptionalLong.empty() : OptionalLong.of(catalog.lease().instance()),
            home -> KeyWeights.verify(home, catalog.current()));
    TransactionRuntime runtime =
        new TransactionRuntime(context, pools, order, ownership, shared.transactions());
    listings.start(context, () -> new SessionTransaction(runtime, false));
    return new EventLoopServices(
        catalog,
        planner,
        Stream.concat(ownStatements.stream(), more.stream()).toList(),
        runtime,
        tableLocks,
        slowLog,
        shared.statements());
  }

  /** Closes what {@link #services} made, on the same event loop. */
  static Future<?> close(EventLoopServices services) {
    return services.runtime().close();
  }

  @Override
  public synchronized void close() {
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
  }
}
