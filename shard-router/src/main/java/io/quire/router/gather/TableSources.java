package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.router.schema.Column;
import io.quire.router.sql.Block;
import io.quire.router.sql.Expressions;
import io.quire.router.sql.Fragment;
import io.quire.router.sql.From;
import io.quire.router.sql.Limit;
import io.quire.router.sql.Span;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Tokens;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the rows of one table reference, less those that the statement is sure to drop. The
 * statement itself stays as it is, and so tests them again.
 */
record TableSources(Scope scope, Rewrite rewrite) {
  private static final int MOST_KEY_PARTS = 8;

  Source of(Block block, From.Table reference, boolean mayPage) {
    Tokens tokens = scope.tokens();
    Relation relation = requireNonNull(scope.relation(reference));
    Fragment order = mayPage ? leadingOrder(block, reference) : null;
    List<Source.Link> links = order == null ? new Links(scope).of(block, reference) : List.of();
    // One MySQL mostly reads a table in this order, which shows in GROUP_CONCAT and among ties.
    List<Column> key =
        relation.schema().primaryKey().stream()
            .map(name -> requireNonNull(relation.schema().column(name)))
            .toList();
    List<Column> kept =
        order == null
                && key.size() <= MOST_KEY_PARTS
                && key.stream().allMatch(column -> Holding.fitsKey(column, key.size()))
            ? key
            : List.of();
    List<Column> needed = scope.needed(block, reference, List.of(scope.reach(block)));
    boolean mayBeView = key.isEmpty() && !scope.catalog().isMapped(relation.name());
    List<Holding.Slot> slots =
        relation.schema().columns().stream()
            .filter(column -> needed.contains(column) || kept.contains(column))
            .map(column -> Holding.Slot.of(tokens, reference, relation, column))
            .map(slot -> mayBeView ? new HiddenDigits(scope, block).guarded(slot) : slot)
            .toList();
    Holding holding =
        rewrite.hold(
            reference, slots, kept, links.stream().map(Source.Link::column).distinct().toList());
    rewrite.replace(reference.span(), Outline.aliased(holding.name(), reference));
    if (order != null) {
      rewrite.breakTies(block);
    }
    return new Source(
        order == null ? Source.Kind.ROWS : Source.Kind.PAGE,
        List.of(holding),
        new SqlBuilder(tokens).add("FROM ").add(reference.named()).fragment(),
        filters(block, reference),
        order == null ? Fragment.EMPTY : order,
        order == null ? Limit.NONE : new Limit(0, requireNonNull(block.limit()).end()),
        relation.isUnion() ? "" : rewrite.locking(block, reference),
        scope.isStateful() ? List.of() : links,
        List.of());
  }

  /** The conditions that concern this table alone. */
  List<Fragment> filters(Block block, From.Table reference) {
    return conjuncts(reference)
        .filter(
            conjunct ->
                !scope.isStatefulBeforeFilters() && scope.isAbout(block, reference, conjunct))
        .map(conjunct -> new SqlBuilder(scope.tokens()).add(conjunct).fragment())
        .toList();
  }

  private Stream<Span> conjuncts(From.Table reference) {
    return reference.conditions().stream()
        .flatMap(condition -> Expressions.conjuncts(scope.tokens(), condition).stream());
  }

  /**
   * The order in which only a table's first rows can reach the page, or null. That is so when each
   * of its rows gives at least one, as before LEFT JOINs, and it alone is filtered and sorted by.
   */
  private @Nullable Fragment leadingOrder(Block block, From.Table reference) {
    Tokens tokens = scope.tokens();
    List<From.Table> tables = block.from().tables();
    Terms terms = new Terms(scope, block);
    boolean leads =
        BlockSources.isPageOfRows(scope, block)
            && !scope.isStateful()
            && !scope.isEntangled(block)
            && block.from().flat()
            && tables.get(0).equals(reference)
            && tables.stream().skip(1).allMatch(From.Table::outer)
            && scope.isAbout(block, reference, block.body(Block.Clause.WHERE))
            && tokens.split(block.body(Block.Clause.ORDER)).stream()
                .allMatch(
                    written -> {
                      Terms.Term term = terms.term(Expressions.undirected(tokens, written), true);
                      Scope.Field field = term == null ? null : term.field();
                      return field != null && field.reference().equals(reference);
                    });
    return leads ? terms.orderBy() : null;
  }
}
