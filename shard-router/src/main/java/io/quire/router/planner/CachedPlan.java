package io.quire.router.planner;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Concatenate;
import io.quire.router.engine.Joins;
import io.quire.router.engine.Merge;
import io.quire.router.engine.Operator;
import io.quire.router.engine.RouteTemplate;
import io.quire.router.engine.Scan;
import io.quire.router.engine.SingleTable;
import io.quire.router.txn.Visibility;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What planning has found for all queries of one fingerprint. Whatever depends on the values in the
 * slots, or on the session, is done again for each query: finding its tables, what it may see of
 * them, and the operator. So an operator need not know that it may come from here.
 *
 * @param sample the scan of the query that was planned, whose values must not be used
 * @param route what to send if the values lead to one physical table
 */
record CachedPlan(Scan sample, Condition filter, RowAccess access, @Nullable RouteTemplate route) {
  /** Takes the plan that was made for a query. Empty unless it can serve others. */
  static Optional<CachedPlan> of(QueryFingerprint query, Operator plan, PlanContext context) {
    Tokens tokens = query.tokens();
    Scan planned = scanOf(plan);
    // Other tokens mean that a rule has rewritten the query.
    QueryBlock block =
        planned != null && planned.select().tokens().equals(tokens)
            ? tokens.queries().rootBlock()
            : null;
    if (planned == null
        || block == null
        || planned.table().placement() == null
        || tokens.facts().calculatesFoundRows()
        || tokens.facts().calls("AGAINST")) {
      return Optional.empty();
    }
    RouteTemplate route =
        plan instanceof SingleTable single ? RouteTemplate.of(single, query) : null;
    Scan scan =
        route != null
            ? planned
            : readsOneTable(planned) ? PushdownRule.scan(block, Limit.NONE, context) : null;
    return Optional.ofNullable(scan)
        .map(sample -> new CachedPlan(sample, sample.condition(), RowAccess.of(tokens), route));
  }

  private static @Nullable Scan scanOf(Operator plan) {
    if (plan instanceof SingleTable single) {
      return single.scan();
    }
    if (plan instanceof Merge merge) {
      return merge.scan();
    }
    return plan instanceof Concatenate all ? all.scan() : null;
  }

  private static boolean readsOneTable(Scan scan) {
    return scan.joins().equals(Joins.NONE)
        && scan.select().from().tables().size() == 1
        && !scan.select().tokens().facts().hasSubquery();
  }

  /** The plan for one query. Empty if it has to be planned from the start. */
  Optional<Operator> bind(QueryFingerprint query, PlanContext context) {
    List<TableShard> parts = context.prune(query.tokens(), bound(filter, query), sample.table());
    Visibility visibility =
        context.session().visibility(sample.over(parts).physicalTables(), access);
    if (route != null && parts.size() == 1) {
      return routeSuits(visibility, context.session())
          ? Optional.of(route.bind(query, parts.get(0), visibility, context.catalog()))
          : Optional.empty();
    }
    if (!readsOneTable(sample)) {
      return Optional.empty();
    }
    Select select = query.slots() == 0 ? sample.select() : Select.parse(query.tokens());
    return Optional.ofNullable(
        PushdownRule.choose(
            new Scan(select, sample.table(), parts, sample.order(), sample.limit(), visibility),
            context));
  }

  /** Every faster way was open to a sample that had a snapshot, and none applied. */
  private boolean routeSuits(Visibility visibility, SessionView session) {
    StatementFacts facts = sample.select().tokens().facts();
    return (visibility == sample.visibility()
            || (sample.visibility() == Visibility.SNAPSHOT
                && (visibility.allowsRounds() || !facts.hasSubquery())))
        && (session.clocksAgree() || !facts.readsClock());
  }

  /** The parts of a condition that tables are pruned by, with a query's own values. */
  static Condition bound(Condition condition, QueryFingerprint query) {
    if (condition instanceof Condition.Test test) {
      List<Literal> values = new ArrayList<>(test.values());
      values.replaceAll(query::inPlaceOf);
      return new Condition.Test(test.column(), test.comparison(), values);
    }
    List<Condition> parts = new ArrayList<>(condition.parts());
    parts.replaceAll(part -> bound(part, query));
    return condition instanceof Condition.Any ? new Condition.Any(parts) : new Condition.All(parts);
  }
}
