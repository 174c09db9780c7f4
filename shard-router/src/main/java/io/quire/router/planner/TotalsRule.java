package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.WindowPartitions;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.Statement;
import io.quire.router.engine.BatchedRead;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.lookup.LookupSearch;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Spares simple totals the temporary tables of a gather.
 *
 * <pre>
 * SELECT columns, aggregates FROM t [GROUP BY columns] [HAVING bounds]  becomes  ScanTotals
 * </pre>
 */
final class TotalsRule implements QueryRule {
  private static final int MOST_SHAPES = 1_000;
  private static final Duration REMEMBERED = Duration.ofMinutes(10);

  private final QueryRule gather;

  /** Hashes of queries that were gathered after all, lest each run read its tables twice. */
  private final Cache<Integer, Boolean> gathered =
      Caffeine.newBuilder()
          .maximumSize(MOST_SHAPES)
          .expireAfterWrite(REMEMBERED)
          .executor(Runnable::run)
          .build();

  TotalsRule(QueryRule gather) {
    this.gather = gather;
  }

  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    QueryBlock block = query.text().queries().rootBlock();
    if (!(query instanceof QueryStatement)
        || block == null
        || !block.hasOnly(
            QueryBlock.Clause.FROM,
            QueryBlock.Clause.WHERE,
            QueryBlock.Clause.GROUP,
            QueryBlock.Clause.HAVING,
            QueryBlock.Clause.ORDER,
            QueryBlock.Clause.LIMIT)
        || !block.options().isEmpty()
        || block.rollsUp()
        || (block.expressions().aggregates().isEmpty() && !block.has(QueryBlock.Clause.GROUP))
        || !WindowPartitions.of(block).isEmpty()
        || !serves(context.session())) {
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
    int shape = shapeOf(scan);
    if (gathered.getIfPresent(shape) != null) {
      return null;
    }
    Planner planner = context.planner();
    Operator totals =
        new TotalsPlanner(scan, block, context.catalog())
            .plan(
                execution -> {
                  gathered.put(shape, true);
                  return PlanInputFetcher.run(
                      planner, execution, later -> requireNonNull(gather.plan(query, later)));
                });
    if (totals != null && query.facts().readsClock()) {
      context.shareClock();
    }
    return totals;
  }

  /** MAX gives NULL for the 31st of February, and such a date cannot be grouped by. */
  static boolean serves(SessionView session) {
    return session.selectLimit().equals(Limit.NONE) && !session.hasMode("ALLOW_INVALID_DATES");
  }

  /** The same for queries that differ only in their filters' constants. */
  private static int shapeOf(Scan scan) {
    Select select = scan.select();
    return Objects.hash(
        scan.table().name(),
        select.items().stream().map(item -> item.expression().text()).toList(),
        new Expression(select.tokens(), select.grouping())
            .columns().stream().map(Expression.Use::column).toList(),
        select.where().columns().stream().map(Expression.Use::column).toList());
  }
}
