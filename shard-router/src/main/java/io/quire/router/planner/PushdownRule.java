package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.SingleTable;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Visibility;
import org.jspecify.annotations.Nullable;

/** Takes a query of one block that each shard can run on its own tables. */
final class PushdownRule implements QueryRule {
  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    QueryBlock block = query.text().queries().rootBlock();
    Scan scan =
        block == null || !block.calcFoundRows().isEmpty()
            ? null
            : scan(block, context.session().selectLimit(), context);
    return scan == null ? null : choose(scan, context);
  }

  /** A whole statement as a read of physical tables. Null if it needs more than each shard has. */
  static @Nullable Scan scan(QueryBlock block, Limit selectLimit, PlanContext context) {
    Tokens tokens = block.tokens();
    boolean local =
        !block.has(QueryBlock.Clause.INTO)
            && !tokens.facts().hasSubquery()
            && ShardCapabilities.firstHomeOnly(tokens, context.catalog()).isEmpty();
    Colocation.Split split = local ? Colocation.of(tokens, block.from(), context.catalog()) : null;
    return split == null ? null : ScanPlanner.scan(block, split, selectLimit, context);
  }

  /** The same for a query that the gateway has put together. */
  static @Nullable Scan scan(SqlBuilder sql, Dialect dialect, PlanContext context) {
    return scan(
        requireNonNull(Lexer.lex(sql.build(), dialect).queries().rootBlock()), Limit.NONE, context);
  }

  /** Null if the physical tables' answers must be gathered. */
  static @Nullable Operator choose(Scan scan, PlanContext context) {
    SessionView session = context.session();
    // Each server would read the tables that it does not lock in a snapshot of its own.
    if (scan.visibility() == Visibility.PARTLY_LOCKED
        && !scan.joins().isEmpty()
        && scan.parts().size() > 1
        && session.isolation() == Isolation.READ_COMMITTED) {
      return null;
    }
    ScanPlanner selects = context.planner().selects();
    Operator chosen = selects.choose(scan, context.catalog());
    if (scan.select().tokens().facts().readsClock()
        && !(chosen instanceof SingleTable && session.clocksAgree())) {
      context.shareClock();
    }
    return chosen != null && session.acceptsStaleCounts() && scan.select().isOnlyCounts()
        ? selects.recentCount(scan, chosen)
        : chosen;
  }
}
