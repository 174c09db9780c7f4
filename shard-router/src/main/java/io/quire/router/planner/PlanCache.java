package io.quire.router.planner;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.CachedPlan;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import org.jspecify.annotations.Nullable;

/** The plan cache. It holds the queries whose planning is a large part of their cost. */
public final class PlanCache {
  private static final int MOST_SHAPES = 500;
  private static final int LONGEST_BYTES = 4096;

  /** A plan holds for one catalog, and must not keep an older one in memory. */
  private record Known(Catalog catalog, Cache<QueryFingerprint, CachedPlan> plans) {}

  private volatile @Nullable Known known;

  /** Null for a statement that is planned each time. */
  public static @Nullable QueryFingerprint shapeOf(Tokens tokens, Execution execution) {
    return tokens.is(0, "SELECT")
            && tokens.sql().length <= LONGEST_BYTES
            && execution.transactions().isPlainAutocommit(execution.settings())
            && !execution.transactions().hasLockedTables()
            && execution.settings().variables().get("sql_select_limit") == null
        ? new QueryFingerprint(tokens)
        : null;
  }

  public @Nullable CachedPlan find(QueryFingerprint shape, Execution execution) {
    Known now = known;
    CachedPlan kept =
        now != null && now.catalog.equals(execution.catalog())
            ? now.plans.getIfPresent(shape)
            : null;
    return kept != null && kept.suits(execution) ? kept : null;
  }

  /** Takes the plan that was made for a client's own tokens, of this shape. */
  public void learn(Tokens written, QueryFingerprint shape, Operator plan, Catalog catalog) {
    CachedPlan kept = CachedPlan.of(plan, written, shape);
    if (kept == null) {
      return;
    }
    Known now = known;
    if (now == null || !now.catalog.equals(catalog)) {
      // Waking another thread for the cache's upkeep would cost more than the upkeep.
      now =
          new Known(
              catalog,
              Caffeine.newBuilder().maximumSize(MOST_SHAPES).executor(Runnable::run).build());
      known = now;
    }
    now.plans.put(shape, kept);
  }
}
