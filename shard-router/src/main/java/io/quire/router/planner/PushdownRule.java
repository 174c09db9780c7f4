package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Query;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.SingleTable;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Visibility;
import java.util.BitSet;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Takes a query that each shard can run on its own tables, with any subqueries that it has. */
final class PushdownRule implements QueryRule {
  @Override
  public @Nullable Operator plan(Statement query, PlanContext context) {
    QueryBlock block = root(query.text());
    Scan scan =
        block == null || !block.calcFoundRows().isEmpty()
            ? null
            : scan(block, context.session().selectLimit(), context);
    if (block == null || scan == null) {
      return null;
    }
    Operator chosen = choose(scan, context);
    return chosen != null ? chosen : WholeGroups.plan(block, scan, context);
  }

  /** The statement, if it is one SELECT, perhaps after its common table expressions. */
  private static @Nullable QueryBlock root(Tokens tokens) {
    QueryBlock block = tokens.queries().rootBlock();
    try {
      return block == null
              && tokens.queries().root() instanceof Query.With with
              && with.body() instanceof QueryBlock body
          ? body
          : block;
    } catch (SqlError notFollowed) {
      // A later rule first has MySQL say whether it is valid.
      return null;
    }
  }

  /** A whole statement as a read of physical tables. Null if it needs more than each shard has. */
  static @Nullable Scan scan(QueryBlock block, Limit selectLimit, PlanContext context) {
    Tokens tokens = block.tokens();
    boolean local =
        !block.has(QueryBlock.Clause.INTO)
            && ShardCapabilities.firstHomeOnly(tokens, context.catalog()).isEmpty();
    Colocation.Split split = local ? Colocation.ofStatement(block, context.catalog()) : null;
    if (split == null) {
      return null;
    }
    Scan scan = ScanPlanner.scan(block, split, selectLimit, context);
    if (scan.joins().isEmpty()) {
      return scan;
    }
    Visibility seen = scan.visibility();
    // Locking a page takes rounds that know no subquery, and a UNION would convert its columns.
    boolean unfit =
        seen == Visibility.LOCKED
            || seen == Visibility.PARTLY_LOCKED
            || (seen == Visibility.PER_STATEMENT && scan.joins().hasDerived());
    return tokens.facts().hasSubquery() && unfit
        ? null
        : scan.parts().size() > 1 ? pruned(block, scan, context) : scan;
  }

  /** Without the physical tables that the conditions on other tables' keys rule out. */
  private static Scan pruned(QueryBlock block, Scan scan, PlanContext context) {
    Scopes scopes = new Scopes(block.tokens(), block.tokens().all(), null, context.catalog());
    Map<From.Table, BitSet> positions = new KeyLinks(scopes).positions(context);
    BitSet needed = new BitSet();
    Colocation.leaders(scopes, Colocation.anchor(scopes, block.from()))
        .forEach(leader -> needed.or(requireNonNull(positions.get(leader))));
    return scan.within(needed.stream().mapToObj(scan.table().parts()::get).toList());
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
