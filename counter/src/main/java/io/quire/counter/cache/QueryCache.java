package io.quire.counter.cache;

import io.micrometer.core.instrument.MeterRegistry;
import io.quire.counter.query.Versions;
import io.quire.counter.redis.RedisSlowStore;
import io.quire.counter.redis.RedisStore;
import io.quire.router.config.RedisServers;
import io.quire.router.config.ShardMap;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Scan;
import io.quire.router.slowlog.SlowStore;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A gateway's cache of counts and cuts, for one version of its map. All event loops share it. */
public final class QueryCache implements AutoCloseable {
  private final Identity identity;
  private final CacheKeys subjects;
  private final CacheTiers tiers;
  private final SingleFlight singleFlight;

  /**
   * Blocks. It asks MySQL nothing unless the map has a Redis, and starts whether or not that
   * answers.
   */
  public QueryCache(Vertx vertx, ShardMap map, MeterRegistry registry) {
    RedisServers servers = map.redis();
    this.identity = servers == null ? Identity.PRIVATE : Identity.read(vertx, map);
    this.subjects = new CacheKeys(identity);
    this.tiers =
        new CacheTiers(
            servers == null ? null : RedisStore.open(vertx, servers, registry),
            identity.signer(),
            registry);
    this.singleFlight = new SingleFlight(tiers);
  }

  /** Where the slow log is kept: in Redis too, if the map has one. */
  public SlowStore slowStore(SlowStore local) {
    RedisStore redis = redis();
    return redis == null
        ? local
        : new RedisSlowStore(
            redis, "quire:{" + identity.deployment().text() + "}:slow", identity.signer(), local);
  }

  /** Whether the map and the query's form allow its cuts to be kept. */
  public static boolean mayKeepCuts(Scan scan) {
    return mayKeep(CacheKey.Kind.CUTS, scan) && scan.limit().offset() < BookmarkSets.MOST_ROWS;
  }

  /** Null if this page must be located from the start. */
  public @Nullable Bookmarks cuts(Scan scan, Execution execution) {
    CacheKey subject = mayKeepCuts(scan) ? subjects.of(CacheKey.Kind.CUTS, scan, execution) : null;
    return subject == null ? null : new Bookmarks(this, subject, scan, execution);
  }

  /** How many rows a page's whole list has in this snapshot, if a count has left that here. */
  public Future<OptionalLong> total(Scan scan, Connections connections, Execution execution) {
    CacheKey subject =
        mayKeep(CacheKey.Kind.CUTS, scan)
            ? subjects.of(CacheKey.Kind.COUNTS, scan, execution)
            : null;
    return subject == null
        ? Future.succeededFuture(OptionalLong.empty())
        : Versions.read(scan, connections, execution.catalog())
            .compose(new TableCounts(tiers, subject, scan, execution)::known);
  }

  /** Whether a run would now look for cuts and leave its own. */
  public Future<Boolean> keepsCuts(Scan scan, Execution execution) {
    return mayKeepCuts(scan)
        ? versionedTables(CacheKey.Kind.CUTS, scan, execution)
            .map(tables -> tables == scan.parts().size())
        : Future.succeededFuture(false);
  }

  @Override
  public void close() {
    RedisStore redis = redis();
    if (redis != null) {
      redis.close();
    }
  }

  static boolean mayKeep(CacheKey.Kind kind, Scan scan) {
    return scan.table().rule().cache()
        && scan.table().rule().counter()
        && CacheKeys.canName(kind, scan);
  }

  /** For how many of its tables a run would now use the cache. */
  Future<Integer> versionedTables(CacheKey.Kind kind, Scan scan, Execution execution) {
    return subjects.of(kind, scan, execution) == null
        ? Future.succeededFuture(0)
        : execution
            .read(scan, connections -> Versions.read(scan, connections, execution.catalog()))
            .map(Map::size);
  }

  @Nullable RedisStore redis() {
    return tiers.redis();
  }

  CacheKeys subjects() {
    return subjects;
  }

  CacheTiers tiers() {
    return tiers;
  }

  SingleFlight singleFlight() {
    return singleFlight;
  }
}
