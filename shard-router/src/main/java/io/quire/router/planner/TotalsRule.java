package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.WindowPartitions;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.Statement;
import io.quire.router.engine.BatchedRead;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.lookup.LookupSearch;
import org.jspecify.annotations.Nullable;

/**
 * Spares simple totals the temporary tables of a gather.
 *
 * <pre>
 * SELECT columns, aggregates FROM t [GROUP BY columns]  becomes  ScanTotals
 * </pre>
 */
record TotalsRule(QueryRule gather) implements QueryRule {
  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    QueryBlock block = query.text().queries().rootBlock();
    if (!(query instanceof QueryStatement)
        || block == null
        || !block.hasOnly(
            QueryBlock.Clause.FROM,
            QueryBlock.Clause.WHERE,
            QueryBlock.Clause.GROUP,
            QueryBlock.Clause.ORDER,
            QueryBlock.Clause.LIMIT)
        || !block.options().isEmpty()
        || block.rollsUp()
        || (block.expressions().aggregates().isEmpty() && !block.has(QueryBlock.Clause.GROUP))
        || !WindowPartitions.of(block).isEmpty()
        || !context.session().selectLimit().equals(Limit.NONE)
        // MAX gives NULL for the 31st of February, and such a date cannot be grouped by.
        || context.session().hasMode("ALLOW_INVALID_DATES")) {
      return null;
    }
    Scan scan = PushdownRule.scan(block, Limit.NONE, context);
    if (scan == null || scan.limit().count() == 0 || !BatchedRead.suits(scan)) {
      return null;
    }
    // A gather reads only the tables that the index names.
    if (!scan.table().rule().lookup().isEmpty()
        && LookupSearch.of(scan, context.catalog()) != null) {
      return null;
    }
    Planner planner = context.planner();
    Operator totals =
        new TotalsPlanner(scan, block)
            .plan(
                execution ->
                    PlanInputFetcher.run(
                        planner, execution, later -> requireNonNull(gather.plan(query, later))));
    if (totals != null && query.facts().readsClock()) {
      context.shareClock();
    }
    return totals;
  }
}
