package io.quire.router.planner;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.Statement;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.CachedPlan;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import org.jspecify.annotations.Nullable;

/** The plan cache. It holds the queries whose planning is a large part of their cost. */
public final class PlanCache {
  private static final int MOST_PLANS = 500;
  private static final int LONGEST_BYTES = 4096;

  /** A plan holds for one catalog, and must not keep an older one in memory. */
  private record Known(Catalog catalog, Cache<QueryFingerprint, CachedPlan> plans) {}

  private volatile @Nullable Known known;

  /** Null for a statement that is planned each time. */
  public static @Nullable QueryFingerprint fingerprint(Statement statement, Execution execution) {
    Tokens tokens = statement.text();
    return statement instanceof QueryStatement query
            && query.startsWithSelect()
            && tokens.sql().length <= LONGEST_BYTES
            && execution.transactions().isPlainAutocommit(execution.settings())
            && !execution.transactions().hasLockedTables()
            && execution.settings().variables().get("sql_select_limit") == null
        ? new QueryFingerprint(tokens)
        : null;
  }

  public @Nullable CachedPlan find(QueryFingerprint fingerprint, Execution execution) {
    Known now = known;
    CachedPlan cached =
        now != null && now.catalog.equals(execution.catalog())
            ? now.plans.getIfPresent(fingerprint)
            : null;
    return cached != null && cached.suits(execution) ? cached : null;
  }

  /** Takes the plan that was made for a client's own tokens, of this fingerprint. */
  public void learn(Tokens written, QueryFingerprint fingerprint, Operator plan, Catalog catalog) {
    CachedPlan cached = CachedPlan.of(plan, written, fingerprint);
    if (cached == null) {
      return;
    }
    Known now = known;
    if (now == null || !now.catalog.equals(catalog)) {
      // Waking another thread for the cache's upkeep would cost more than the upkeep.
      now =
          new Known(
              catalog,
              Caffeine.newBuilder().maximumSize(MOST_PLANS).executor(Runnable::run).build());
      known = now;
    }
    now.plans.put(fingerprint, cached);
  }
}
