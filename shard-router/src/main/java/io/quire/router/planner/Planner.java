package io.quire.router.planner;

import io.quire.protocol.sql.Memo;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Operator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The one entry to planning. A plan is a function of the statement, the catalog, the session and
 * the inputs that have been fetched for it: nothing here waits or changes anything. {@link
 * PlanInputFetcher} fetches what is still missing.
 */
public final class Planner {
  private final List<QueryRule> queryRules;
  private final ScanPlanner selects;
  private final WritePlanner writes;

  private final TextWeights weights = new TextWeights();
  private final HomeAnswers answers = new HomeAnswers();
  private final PlanCache cache = new PlanCache(this);

  /**
   * Takes the parts that other packages supply.
   *
   * @param selectRules faster ways to run what the shards can run alone, tried in order
   * @param gather the last rule, which takes every query
   */
  public Planner(List<SelectRule> selectRules, QueryRule gather, WritePlanner writes) {
    this.queryRules =
        List.of(
            new FullTextRule(),
            new DerivedTableMerge(),
            new PageWithTotalRule(),
            new PushdownRule(),
            new SingleServerRule(),
            new TotalsRule(gather),
            new UnionRule(gather),
            gather);
    this.selects = new ScanPlanner(selectRules);
    this.writes = writes;
  }

  /** Plans a query, a write, or a SET that reads tables. It names a sharded table or a listing. */
  public PlanResult<Operator> plan(
      Statement statement, Catalog catalog, SessionView session, Inputs inputs) {
    return new PlanContext(this, catalog, session, inputs)
        .attempt(context -> plan(statement, context));
  }

  private Operator plan(Statement statement, PlanContext context) {
    ShardCapabilities.require(statement);
    if (statement instanceof WriteStatement) {
      FullTextRule.check(statement, context);
    }
    return statement instanceof WriteStatement write
        ? writes.plan(write, context)
        : query(statement, context);
  }

  Operator query(Statement query, PlanContext context) {
    Memo memo = Memo.of(query.text(), context.catalog());
    Operator ready = memo == null ? null : known(query, memo, context);
    if (ready != null) {
      return ready;
    }
    for (QueryRule rule : queryRules) {
      Operator plan = rule.plan(query, context);
      if (plan != null) {
        return plan;
      }
    }
    throw query.unsupported();
  }

  /** By what a late rule has left for this fingerprint's queries, which spares them the others. */
  private static @Nullable Operator known(Statement query, Memo memo, PlanContext context) {
    Operator routed = SingleServerRule.known(query.text(), memo, context);
    QueryRule left = routed == null ? memo.find(QueryRule.class, QueryRule.class) : null;
    return left == null ? routed : left.plan(query, context);
  }

  public WritePlanner writes() {
    return writes;
  }

  public ScanPlanner selects() {
    return selects;
  }

  public PlanCache cache() {
    return cache;
  }

  HomeAnswers answers() {
    return answers;
  }

  TextWeights weights() {
    return weights;
  }
}
