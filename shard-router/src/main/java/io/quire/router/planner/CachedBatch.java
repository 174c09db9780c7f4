package io.quire.router.planner;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.statement.Statement;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.BatchTemplate;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Visibility;
import java.util.List;
import java.util.Optional;

/** The {@link BatchTemplate} of a fingerprint, with what it takes to find each query's tables. */
record CachedBatch(BatchTemplate template, Condition filter, boolean readsClock)
    implements Memo.Sized {
  /** Keeps the first plan of a fingerprint that can serve others. */
  static void learn(Memo memo, QueryFingerprint query, Operator plan) {
    BatchTemplate template =
        memo.find(CachedBatch.class, CachedBatch.class) == null
            ? BatchTemplate.of(plan, query)
            : null;
    if (template != null) {
      memo.keep(
          CachedBatch.class,
          new CachedBatch(
              template, template.sample().condition(), query.tokens().facts().readsClock()));
    }
  }

  /** The plan for one query. Empty if it needs a plan of another kind. */
  Optional<Operator> bind(Statement statement, QueryFingerprint query, PlanContext context) {
    if (template.hasTotals() && !TotalsRule.serves(context.session())) {
      return Optional.empty();
    }
    Condition own = CachedPlan.bound(filter, query);
    Scan sample = template.sample();
    List<TableShard> parts = context.prune(query.tokens(), own, sample.table());
    Visibility visibility =
        context.session().visibility(sample.over(parts).physicalTables(), RowAccess.CONSISTENT);
    if (readsClock) {
      context.shareClock();
    }
    Planner planner = context.planner();
    return Optional.ofNullable(
        template.bind(
            query,
            own,
            parts,
            visibility,
            execution -> PlanInputFetcher.plan(planner, statement, execution)));
  }

  @Override
  public long bytes() {
    return template.bytes();
  }
}
