package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.router.plan.Colocation;
import io.quire.router.schema.Column;
import io.quire.router.sql.Block;
import io.quire.router.sql.Expressions;
import io.quire.router.sql.Fragment;
import io.quire.router.sql.From;
import io.quire.router.sql.Limit;
import io.quire.router.sql.Span;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Tokens;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Has the shards join, filter and page a whole block, whose tables lie together. */
record BlockSources(Scope scope, Rewrite rewrite, Block block) {
  /** Whether each shard can run the block's FROM and WHERE, which home then leaves out. */
  boolean isPossible() {
    List<From.Table> references = block.from().tables();
    boolean bareStar =
        block.items().stream()
            .anyMatch(item -> item.isStar(scope.tokens()) && item.whole().size() == 1);
    return !scope.isStateful()
        && !scope.isEntangled(block)
        && references.stream().allMatch(each -> scope.relation(each) != null)
        && Colocation.of(scope.tokens(), block.from(), scope.catalog()) != null
        && references.stream()
            .flatMap(each -> each.conditions().stream())
            .allMatch(
                condition ->
                    scope.runsOnShards(condition)
                        && scope.isLocal(block, condition)
                        && Expressions.aggregates(scope.tokens(), condition).isEmpty())
        // Without USING, a column that both tables have would be there twice.
        && references.stream()
            .allMatch(
                each ->
                    each.using().isEmpty()
                        || (!bareStar
                            && scope.needed(block, each, results()).stream()
                                .noneMatch(
                                    column -> each.using().stream().anyMatch(column::isNamed))));
  }

  /** Whether the block gives a limited number of rows, each from one row of its FROM clause. */
  static boolean isPageOfRows(Scope scope, Block block) {
    return block.limit() != null && isRowByRow(scope, block);
  }

  private static boolean isRowByRow(Scope scope, Block block) {
    Tokens tokens = scope.tokens();
    return !block.isDistinct()
        && block.stretch(Block.Clause.GROUP, Block.Clause.WINDOW).isEmpty()
        && scope.aggregates(block).isEmpty()
        && IntStream.range(block.span().from(), block.span().to())
            .noneMatch(i -> tokens.is(i, "OVER"));
  }

  /** The block's rows or its page of them. Null if that is no better than its one table's rows. */
  @Nullable Source rows(boolean mayPage) {
    Tokens tokens = scope.tokens();
    if (tokens.is(block.span().from() - 2, "EXISTS")
        && tokens.is(block.span().to(), ")")
        && block.limit() == null
        && isRowByRow(scope, block)) {
      return source(
          Source.Kind.PAGE, results(), List.of(), Fragment.EMPTY, new Limit(0, 1), List.of());
    }
    Fragment order =
        mayPage && isPageOfRows(scope, block) ? new Terms(scope, block).orderBy() : null;
    if (order == null && block.from().tables().size() == 1) {
      return null;
    }
    if (order != null) {
      rewrite.breakTies(block);
    }
    return order == null
        ? source(Source.Kind.ROWS, results(), List.of(), Fragment.EMPTY, Limit.NONE, List.of())
        : source(
            Source.Kind.PAGE,
            results(),
            List.of(),
            order,
            requireNonNull(block.limit()),
            List.of());
  }

  /** The parts of the block that home still computes. */
  List<Span> results() {
    List<Span> parts = new ArrayList<>();
    block.items().forEach(item -> parts.add(item.expression()));
    parts.add(block.stretch(Block.Clause.GROUP, Block.Clause.ORDER));
    return parts;
  }

  /** Holds the columns that these parts read, and after them some values of the gateway's own. */
  Source source(
      Source.Kind kind,
      List<Span> parts,
      List<Holding.Slot> more,
      Fragment rest,
      Limit limit,
      List<Column> counted) {
    Tokens tokens = scope.tokens();
    List<Holding> holdings = new ArrayList<>();
    for (From.Table reference : block.from().tables()) {
      Relation relation = requireNonNull(scope.relation(reference));
      List<Holding.Slot> slots = new ArrayList<>();
      for (Column column : scope.needed(block, reference, parts)) {
        Fragment sql = Holding.Slot.of(tokens, reference, relation, column).sql();
        slots.add(
            new Holding.Slot(reference.outer() ? Holding.nullable(column) : column, sql, column));
      }
      slots.addAll(holdings.isEmpty() ? more : List.of());
      holdings.add(rewrite.hold(reference, slots, List.of(), List.of()));
    }
    rewrite.replaceTables(block);
    Span where = block.body(Block.Clause.WHERE);
    return new Source(
        kind,
        holdings,
        new SqlBuilder(tokens).add(block.clause(Block.Clause.FROM)).fragment(),
        where.isEmpty() ? List.of() : List.of(new SqlBuilder(tokens).add(where).fragment()),
        rest,
        limit,
        holdings.get(0).relation().isUnion() ? "" : rewrite.jointLocking(block),
        List.of(),
        counted);
  }
}
