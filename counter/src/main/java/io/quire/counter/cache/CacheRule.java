package io.quire.counter.cache;

import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.planner.SelectRule;
import org.jspecify.annotations.Nullable;

/**
 * Takes the counts that counters do not cover to the cache.
 *
 * <pre>
 * ScanCount of a table with cache: true        becomes  CachedCount
 * any plan for a count, under quire_staleness  becomes  RecentCount over that plan
 * </pre>
 */
public record CacheRule(QueryCache cache) implements SelectRule {
  @Override
  public @Nullable Operator count(ScanCount plain) {
    return QueryCache.mayKeep(CacheKey.Kind.COUNTS, plain.scan())
        ? new CachedCount(plain, cache)
        : null;
  }

  @Override
  public @Nullable Operator recentCount(Scan scan, Operator exact) {
    return cache.redis() != null
            && scan.limit().offset() == 0
            && scan.limit().count() > 0
            && CacheKeys.canName(CacheKey.Kind.RECENT, scan)
        ? new RecentCount(scan, exact, cache)
        : null;
  }
}
