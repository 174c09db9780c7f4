package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.Operator;
import io.quire.router.join.JoinPlan;
import io.quire.router.join.LookupJoinRule;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.QueryRule;
import io.quire.router.planner.Relation;
import io.quire.router.planner.ShardCapabilities;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Spares a join its gather if MySQL has nothing to compute from the joined rows: it selects plain
 * columns, and starts from a look-up or a shallow page.
 */
record LookupJoinPlanner(Binder binder, PlanContext context) {
  /** Null unless the statement, which home has accepted, is such a join. */
  @Nullable Operator plan(Statement query, QueryRule gather) {
    QueryBlock block = binder.tokens().queries().rootBlock();
    if (block == null || !query.text().equals(binder.tokens()) || !isPlain(block)) {
      return null;
    }
    DerivedPage page = DerivedPage.of(binder, block);
    return new LookupJoinPlanner(page == null ? binder : binder.through(page), context)
        .plan(query, block, page, gather);
  }

  private @Nullable Operator plan(
      Statement query, QueryBlock block, @Nullable DerivedPage page, QueryRule gather) {
    JoinConditions conditions = JoinConditions.of(binder, block);
    JoinPlan plan = conditions == null ? null : plan(block, conditions, page);
    if (conditions == null || plan == null) {
      return null;
    }
    List<PhysicalTable> mapped =
        conditions.kinds().keySet().stream()
            .map(table -> relation(table).sharded())
            .filter(Objects::nonNull)
            .flatMap(table -> table.parts().stream())
            .map(TableShard::table)
            .toList();
    LookupJoinRule rule = new LookupJoinRule(plan, mapped, mayFitOneServer(conditions), gather);
    Memo memo = Memo.of(query.text(), context.catalog());
    if (memo != null && survivesAlteredTables(plan, conditions)) {
      memo.keep(QueryRule.class, rule);
    }
    return rule.bind(query, context);
  }

  private boolean isPlain(QueryBlock block) {
    Tokens tokens = binder.tokens();
    Limit limit = block.limit();
    return binder.isWholeStatement(block)
        && block.hasOnly(
            QueryBlock.Clause.FROM,
            QueryBlock.Clause.WHERE,
            QueryBlock.Clause.ORDER,
            QueryBlock.Clause.LIMIT)
        && block.options().size() == (block.isDistinct() ? 1 : 0)
        && (limit == null || limit.count() > 0)
        && tokens.queries().locks().isEmpty()
        && !binder.isStateful()
        && !new Expression(tokens, tokens.all()).hasDeprecatedAnd()
        && !tokens.facts().calls("AGAINST")
        && tokens.facts().variables().isEmpty()
        && !tokens.text(tokens.all()).contains("/*+")
        && ShardCapabilities.firstHomeOnly(tokens, binder.catalog()).isEmpty()
        // A few rows more than it allows would otherwise pass.
        && binder.catalog().map().limits().gatherRows() > JoinPlan.MOST_ROWS;
  }

  /** A table that constants look up is the best start. Only without one is a page tried. */
  private @Nullable JoinPlan plan(
      QueryBlock block, JoinConditions conditions, @Nullable DerivedPage page) {
    List<From.Table> tables = List.copyOf(conditions.kinds().keySet());
    if (tables.size() < 2 || !tables.stream().allMatch(this::isOrdinary)) {
      return null;
    }
    if (page != null) {
      return new JoinSteps(binder, block, conditions, page.reference(), page).plan();
    }
    List<From.Table> lookedUp =
        tables.stream().filter(table -> !table.outer() && binder.isLookedUp(table)).toList();
    // What constants fix in a plain table or a subquery may as well be a flag as a key.
    boolean hasKey =
        lookedUp.stream()
            .anyMatch(
                table ->
                    relation(table).sharded() != null && block.from().tables().contains(table));
    return tables.stream()
        .filter(
            table -> lookedUp.contains(table) || (!hasKey && block.from().tables().contains(table)))
        .sorted(
            Comparator.comparing((From.Table table) -> !lookedUp.contains(table))
                .thenComparing(table -> relation(table).sharded() == null))
        .map(first -> new JoinSteps(binder, block, conditions, first, null).plan())
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  /** A plain table without a key may be a view. */
  private boolean isOrdinary(From.Table table) {
    Relation relation = relation(table);
    return !relation.isUnion()
        && (relation.sharded() != null || !relation.schema().primaryKey().isEmpty());
  }

  /** Whether each sharded table has filters, or is joined by its shard key to another's. */
  private boolean mayFitOneServer(JoinConditions conditions) {
    return conditions.kinds().keySet().stream()
        .filter(table -> isSpread(relation(table)) && conditions.filters(table).isEmpty())
        .allMatch(
            table ->
                conditions.equalities().stream()
                    .anyMatch(
                        each ->
                            (each.left().reference().equals(table)
                                    || each.right().reference().equals(table))
                                && isShardKey(each.left())
                                && isShardKey(each.right())));
  }

  private static boolean isSpread(Relation relation) {
    return relation.sharded() != null && !relation.sharded().isBroadcast();
  }

  private boolean isShardKey(Binder.Field field) {
    ShardedTable table = relation(field.reference()).sharded();
    String key = table == null ? null : table.rule().shardKey();
    return key != null && field.column().isNamed(key);
  }

  /**
   * Anyone may alter a plain table at any time. The steps then get MySQL's own errors and types,
   * but a name without its table might come to mean another column, and a key may cease to be one.
   */
  private boolean survivesAlteredTables(JoinPlan plan, JoinConditions conditions) {
    if (!plan.sort().isEmpty() && plan.sortedBy() == 0 && plan.steps().get(0).table() == null) {
      return false;
    }
    return conditions.kinds().keySet().stream().allMatch(table -> relation(table).sharded() != null)
        || binder.blocks().stream()
            .flatMap(LookupJoinPlanner::expressions)
            .flatMap(each -> each.columns().stream())
            .allMatch(use -> use.column().table() != null);
  }

  /** Those of a block that name columns, without its subqueries. */
  private static Stream<Expression> expressions(QueryBlock block) {
    List<Expression> all = new ArrayList<>();
    block.items().stream()
        .filter(item -> !item.isStar())
        .forEach(item -> all.add(item.expression()));
    block.orderBy().terms().forEach(term -> all.add(term.expression()));
    for (From.Table table : block.from().tables()) {
      for (Expression conjunct : table.conjuncts()) {
        Comparison test = conjunct.unbracketed().comparison();
        if (!conjunct.hasSubquery()) {
          all.add(conjunct);
        } else if (test != null) {
          all.add(test.left());
        }
      }
    }
    return all.stream();
  }

  private Relation relation(From.Table table) {
    return requireNonNull(binder.relation(table));
  }
}
