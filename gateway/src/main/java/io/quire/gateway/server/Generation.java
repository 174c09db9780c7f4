package io.quire.gateway.server;

import io.quire.counter.CountRule;
import io.quire.counter.CounterWatch;
import io.quire.counter.Counters;
import io.quire.counter.Folder;
import io.quire.counter.RankRebuilder;
import io.quire.counter.cache.CacheRule;
import io.quire.counter.cache.QueryCache;
import io.quire.counter.cache.ShowCache;
import io.quire.pager.PageRule;
import io.quire.pager.listing.ListingReads;
import io.quire.pager.listing.ListingSchedule;
import io.quire.pager.listing.ListingStatements;
import io.quire.pager.listing.StoredListings;
import io.quire.router.admin.AdminConnections;
import io.quire.router.admin.Duties;
import io.quire.router.backend.Pools;
import io.quire.router.exec.OwnStatement;
import io.quire.router.lease.Presence;
import io.quire.router.locks.TableLocks;
import io.quire.router.map.ShardMap;
import io.quire.router.plan.Planner;
import io.quire.router.session.Footing;
import io.quire.router.slow.SlowLog;
import io.quire.router.txn.CommitOrder;
import io.quire.router.txn.Coordinator;
import io.quire.router.txn.Transactions;
import io.quire.router.upkeep.KeyWeights;
import io.quire.router.upkeep.LiveCatalog;
import io.quire.router.upkeep.SchemaWatch;
import io.quire.router.xa.SiteWatch;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All that a gateway builds from one version of its map. A reload builds another beside it, and
 * closes this one when its last client has moved on. So nothing in here ever sees a map change.
 */
final class Generation implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Generation.class);

  private final Deque<Runnable> closers = new ArrayDeque<>();
  private final ShardMap map;
  private final LiveCatalog catalog;
  private final CommitOrder order;
  private final TableLocks tableLocks;
  private final Duties duties;
  private final Planner planner;
  private final SlowLog slowLog;
  private volatile boolean retired;
  private final List<OwnStatement> ownStatements = new ArrayList<>();
  private final ListingSchedule listings;
  private final @Nullable RankRebuilder rebuilder;

  /** Blocks. A map that disagrees with the servers is refused. */
  Generation(Vertx vertx, ShardMap map, Presence presence, Duties shared, SlowLog.Origin origin) {
    duties = job -> !retired && !map.readOnly() && shared.isMine(job);
    this.map = map;
    try {
      catalog = new LiveCatalog(vertx, map, new Counters(map, LOG::debug), presence);
      closers.push(catalog::close);
      tableLocks = new TableLocks(catalog.lease());
      catalog.lease().tell(tableLocks);
      StoredListings.check(vertx, catalog.current());
      catalog
          .current()
          .homeObjects()
          .misled()
          .forEach(object -> LOG.warn("Home has {}; statements that use it are refused.", object));
      try (AdminConnections connections = new AdminConnections(vertx)) {
        catalog
            .current()
            .tables()
            .forEach(table -> Counters.outdated(table, connections).forEach(LOG::warn));
      }
      closers.push(new CounterWatch(vertx, map, catalog)::close);
      closers.push(new SchemaWatch(vertx, map, catalog)::close);
      if (!map.readOnly()) {
        closers.push(new Folder(vertx, map, duties)::close);
      }
      Duration period = map.readOnly() ? null : map.rankRebuild();
      rebuilder = period == null ? null : new RankRebuilder(vertx, map, catalog, period);
      if (rebuilder != null) {
        closers.push(rebuilder::close);
      }
      order = new CommitOrder(new SiteWatch(vertx, map), catalog.lease().instance());
      catalog.lease().tell(order::follow);
      QueryCache cache = new QueryCache(vertx, map);
      closers.push(cache::close);
      ownStatements.add(new ShowCache(cache));
      planner =
          new Planner(
              List.of(new CountRule(), new CacheRule(cache), new PageRule(cache)),
              new ListingReads());
      ownStatements.add(new ListingStatements(catalog, planner));
      slowLog = new SlowLog(map, origin.address(), cache.slowStore(origin.store()));
      ownStatements.add(slowLog);
      listings = new ListingSchedule(catalog, planner, duties);
      closers.push(listings::close);
    } catch (RuntimeException failure) {
      close();
      throw failure;
    }
  }

  /** Leaves the background jobs to its successor. */
  void retire() {
    retired = true;
    listings.close();
    if (rebuilder != null) {
      rebuilder.close();
    }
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
  Footing footing(Context context, int connectionsEach, List<OwnStatement> more) {
    Pools pools =
        new Pools(
            context, map, connectionsEach, home -> KeyWeights.verify(home, catalog.current()));
    Coordinator coordinator = new Coordinator(context, pools, order, duties);
    listings.start(context, () -> new Transactions(coordinator, false));
    return new Footing(
        catalog,
        planner,
        Stream.concat(ownStatements.stream(), more.stream()).toList(),
        coordinator,
        tableLocks,
        slowLog);
  }

  /** Closes what {@link #footing} made, on the same event loop. */
  static Future<?> close(Footing footing) {
    return footing.coordinator().close();
  }

  @Override
  public synchronized void close() {
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
  }
}
