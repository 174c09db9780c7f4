package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.FullTextSearch;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.engine.Grouping;
import io.quire.router.planner.Colocation;
import io.quire.router.planner.Relation;
import io.quire.router.planner.ShardCapabilities;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Has the shards join, filter and page a whole block, whose tables lie together. */
record BlockSources(Binder binder, Rewrite rewrite, QueryBlock block) {
  /** Whether each shard can run the block's FROM and WHERE, which home then leaves out. */
  boolean isPossible() {
    List<From.Table> references = block.from().tables();
    boolean bareStar = block.items().stream().anyMatch(item -> item.expression().isStar());
    // The shards would number the joined rows, and not each table's.
    boolean readsRowNumbers =
        references.size() > 1
            && block.expressions().names().stream()
                .anyMatch(use -> use.column().name().equals(TempTable.ROW));
    return !binder.isStateful()
        && !readsRowNumbers
        && FullTextSearch.in(block.expressions()).stream()
            .allMatch(search -> block.where().span().contains(search.span()))
        && !binder.isEntangled(block)
        && references.stream().allMatch(each -> binder.relation(each) != null)
        && Colocation.of(binder.tokens(), block.from(), binder.catalog()) != null
        && (takesSubqueries()
            || references.stream()
                .flatMap(each -> each.conditions().stream())
                .allMatch(
                    condition ->
                        binder.runsOnShards(condition)
                            && binder.isLocal(block, condition)
                            && condition.aggregates().isEmpty()))
        // Without USING, a column that both tables have would be there twice.
        && references.stream()
            .allMatch(
                each ->
                    each.using().isEmpty()
                        || (!bareStar
                            && binder.needed(block, each, results()).stream()
                                .noneMatch(
                                    column -> each.using().stream().anyMatch(column::isNamed))));
  }

  /**
   * Whether the shards also run the subqueries of its FROM and WHERE, which then need no sources.
   * Those can name nothing outside the block. A locking clause would not reach them.
   */
  boolean takesSubqueries() {
    Span filters = block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE);
    Tokens tokens = binder.tokens();
    if (rewrite.locks() || !new Expression(tokens, filters).hasSubquery()) {
      return false;
    }
    Colocation.Split split = Colocation.of(tokens, block.from(), binder.catalog());
    return split != null
        && !split.joins().nested().isEmpty()
        && ShardCapabilities.firstHomeOnly(tokens, binder.catalog()).isEmpty()
        && binder.inside(block).stream()
            .flatMap(each -> each.from().tables().stream())
            .allMatch(each -> each.name() == null || binder.relation(each) != null)
        && binder.blocks().stream()
            .filter(outer -> binder.inside(outer).contains(block))
            .allMatch(
                outer ->
                    outer.from().tables().stream()
                        .anyMatch(
                            each ->
                                each.named().contains(block.span()) && !each.isLateral(tokens)));
  }

  /** Whether the block gives a limited number of rows, each from one row of its FROM clause. */
  static boolean isPageOfRows(Binder binder, QueryBlock block) {
    return block.limit() != null && isRowByRow(binder, block);
  }

  /** Whether all that matters of a block is if its FROM and WHERE leave a row. */
  static boolean onlyShowsExistence(Binder binder, QueryBlock block) {
    Limit limit = block.limit();
    return block.isUnderExists()
        && (limit == null || (limit.offset() == 0 && limit.count() > 0))
        && isRowByRow(binder, block);
  }

  /** Whether all that matters is which values its one column has, each from one row. */
  static boolean onlyGivesSet(Binder binder, QueryBlock block) {
    return block.isUnderIn()
        && block.hasOnly(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE)
        && block.items().size() == 1
        && block.items().get(0).expression().column() != null;
  }

  static boolean isRowByRow(Binder binder, QueryBlock block) {
    return !block.isDistinct()
        && block.span(QueryBlock.Clause.GROUP, QueryBlock.Clause.WINDOW).isEmpty()
        && binder.aggregates(block).isEmpty()
        && !block.expressions().hasWindowFunction();
  }

  /** The block's rows or its page of them. Null if that is no better than its one table's rows. */
  @Nullable Source rows(boolean mayPage) {
    if (block.isUnderExists() && block.limit() == null && isRowByRow(binder, block)) {
      return source(Source.Kind.PAGE, results(), List.of(), Fragment.EMPTY, new Limit(0, 1), null);
    }
    Fragment order =
        mayPage && isPageOfRows(binder, block) ? new Terms(binder, block).orderBy() : null;
    if (order == null && block.from().tables().size() == 1 && !takesSubqueries()) {
      return null;
    }
    if (order != null) {
      rewrite.breakTies(block);
    }
    return order == null
        ? source(Source.Kind.ROWS, results(), List.of(), Fragment.EMPTY, Limit.NONE, null)
        : source(
            Source.Kind.PAGE, results(), List.of(), order, requireNonNull(block.limit()), null);
  }

  /** The parts of the block that home still computes. */
  List<Span> results() {
    List<Span> parts = new ArrayList<>();
    block.items().forEach(item -> parts.add(item.expression().span()));
    parts.add(block.span(QueryBlock.Clause.GROUP, QueryBlock.Clause.ORDER));
    return parts;
  }

  /** Holds the columns that these parts read, and after them some values of the gateway's own. */
  Source source(
      Source.Kind kind,
      List<Span> parts,
      List<TempTable.Slot> more,
      Fragment rest,
      Limit limit,
      @Nullable Grouping counted) {
    return source(kind, parts, more, rest, limit, counted, column -> false);
  }

  /** The same, where some columns are sent as text. */
  Source source(
      Source.Kind kind,
      List<Span> parts,
      List<TempTable.Slot> more,
      Fragment rest,
      Limit limit,
      @Nullable Grouping counted,
      Predicate<Column> asText) {
    Tokens tokens = binder.tokens();
    List<TempTable> tempTables = new ArrayList<>();
    for (From.Table reference : block.from().tables()) {
      Relation relation = requireNonNull(binder.relation(reference));
      List<TempTable.Slot> slots = new ArrayList<>();
      for (Column column : binder.needed(block, reference, parts)) {
        Fragment sql = TempTable.Slot.of(tokens, reference, relation, column).sql();
        if (asText.test(column)) {
          sql = new SqlBuilder(tokens).add("CAST(").add(sql).add(" AS BINARY)").fragment();
        }
        slots.add(
            new TempTable.Slot(
                reference.outer() ? TempTable.nullable(column) : column, sql, column));
      }
      slots.addAll(tempTables.isEmpty() ? more : List.of());
      tempTables.add(rewrite.hold(reference, slots, List.of(), List.of()));
    }
    rewrite.replaceTables(block);
    Expression where = block.where();
    return new Source(
        kind,
        tempTables,
        new SqlBuilder(tokens).add(block.clause(QueryBlock.Clause.FROM)).fragment(),
        where.isEmpty() ? List.of() : List.of(where.sql()),
        rest,
        limit,
        tempTables.get(0).relation().isUnion() ? "" : rewrite.jointLocking(block),
        List.of(),
        counted);
  }
}
