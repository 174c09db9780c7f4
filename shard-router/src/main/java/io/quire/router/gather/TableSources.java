package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.FullTextSearch;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.metadata.OwnNames;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gathers the rows of one table reference, less those that the statement is sure to drop. The
 * statement itself stays as it is, and so tests them again.
 */
record TableSources(Binder binder, Rewrite rewrite) {
  private static final int MOST_KEY_PARTS = 8;

  /** All its rows that may have partners. */
  Source rows(QueryBlock block, From.Table reference, List<Source.Link> links) {
    return of(block, reference, null, Limit.NONE, links);
  }

  /** Some of its rows in an order. */
  Source page(QueryBlock block, From.Table reference, Fragment order, Limit limit) {
    return of(block, reference, order, limit, List.of());
  }

  private Source of(
      QueryBlock block,
      From.Table reference,
      @Nullable Fragment order,
      Limit limit,
      List<Source.Link> links) {
    Tokens tokens = binder.tokens();
    Relation relation = requireNonNull(binder.relation(reference));
    // One MySQL mostly reads a table in this order, which shows in GROUP_CONCAT and among ties.
    List<Column> key =
        relation.schema().primaryKey().stream()
            .map(name -> requireNonNull(relation.schema().column(name)))
            .toList();
    List<Column> kept =
        order == null
                && key.size() <= MOST_KEY_PARTS
                && key.stream().allMatch(column -> TempTable.fitsKey(column, key.size()))
            ? key
            : List.of();
    List<Column> needed = binder.needed(block, reference, List.of(binder.reach(block)));
    boolean mayBeView = key.isEmpty() && !binder.catalog().isMapped(relation.name());
    List<TempTable.Slot> slots =
        relation.schema().columns().stream()
            .filter(column -> needed.contains(column) || kept.contains(column))
            .map(column -> TempTable.Slot.of(tokens, reference, relation, column))
            .map(slot -> mayBeView ? new QuotientPrecisionCheck(binder, block).guarded(slot) : slot)
            .toList();
    TempTable tempTable =
        rewrite.hold(
            reference,
            Stream.concat(slots.stream(), searches(block, reference).stream()).toList(),
            kept,
            links.stream().map(Source.Link::column).distinct().toList());
    rewrite.replace(reference.span(), QueryBlocks.aliased(tempTable.name(), reference));
    return new Source(
        order == null ? Source.Kind.ROWS : Source.Kind.PAGE,
        List.of(tempTable),
        new SqlBuilder(tokens).add("FROM ").add(reference.named()).fragment(),
        filters(block, reference),
        order == null ? Fragment.EMPTY : order,
        limit,
        relation.isUnion() ? "" : rewrite.locking(block, reference),
        binder.isStateful() ? List.of() : links,
        null);
  }

  /** A temporary table has no full-text index, so each row brings what MATCH gives for it. */
  private List<TempTable.Slot> searches(QueryBlock block, From.Table reference) {
    List<TempTable.Slot> slots = new ArrayList<>();
    for (FullTextSearch search : FullTextSearch.in(block.expressions())) {
      Binder.Field field = binder.resolve(block, search.column(), search.span());
      if (field != null
          && field.reference().equals(reference)
          && binder.inside(block).stream().noneMatch(each -> each.span().contains(search.span()))) {
        String name = OwnNames.PREFIX + "_match_" + search.span().from();
        Column relevance = new Column(name, "double", "double", 22, 0, null, true, "invisible");
        slots.add(
            new TempTable.Slot(
                relevance, new Expression(binder.tokens(), search.span()).sql(), null));
        rewrite.replace(
            search.span(),
            " COALESCE(" + SqlBuilder.quoted(reference.alias()) + "." + name + ", 0e0) ");
      }
    }
    return slots;
  }

  /** The conditions that concern this table alone. */
  List<Fragment> filters(QueryBlock block, From.Table reference) {
    return binder.filters(block, reference).stream().map(Expression::sql).toList();
  }

  /**
   * The order in which only a table's first rows can reach the page, or null. That is so when each
   * of its rows gives at least one, as before LEFT JOINs, and it alone is filtered and sorted by.
   */
  static @Nullable Fragment leadingOrder(Binder binder, QueryBlock block, From.Table reference) {
    List<From.Table> tables = block.from().tables();
    Terms terms = new Terms(binder, block);
    boolean leads =
        BlockSources.isPageOfRows(binder, block)
            && !binder.isStateful()
            && !binder.isEntangled(block)
            && block.from().flat()
            && tables.get(0).equals(reference)
            && tables.stream().skip(1).allMatch(From.Table::outer)
            && binder.isAbout(block, reference, block.where())
            && block.orderBy().terms().stream()
                .allMatch(
                    written -> {
                      Terms.Term term = terms.term(written.expression(), true);
                      Binder.Field field = term == null ? null : term.field();
                      return field != null && field.reference().equals(reference);
                    });
    return leads ? terms.orderBy() : null;
  }
}
