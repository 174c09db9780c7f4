package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.FullTextSearch;
import io.quire.protocol.sql.OrderBy;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.engine.Scan;
import io.quire.router.planner.Relation;
import io.quire.router.planner.ShardCapabilities;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A table of a limited block, of which only the first rows for each value of its link can be on the
 * page. Rows with one value meet the same rows of all other tables, so the order alone decides
 * among them.
 *
 * @param order the block's ORDER BY clause as far as it is about this table, and what decides its
 *     ties. It may be empty.
 * @param rows how many of them reach to the end of the page
 */
record FirstPartners(Fragment order, long rows) {
  private static final int MOST_QUERIES = 4_000;

  /** Of the filters, which each of those queries repeats. */
  private static final int MOST_BYTES = 1 << 20;

  /** The same links, of which an only one says so if that holds. */
  static List<Source.Link> mark(
      Binder binder, QueryBlock block, From.Table reference, List<Source.Link> links) {
    FirstPartners first = links.size() == 1 ? of(binder, block, reference, links.get(0)) : null;
    return first == null ? links : List.of(links.get(0).needing(first));
  }

  private static @Nullable FirstPartners of(
      Binder binder, QueryBlock block, From.Table reference, Source.Link link) {
    Relation relation = requireNonNull(binder.relation(reference));
    // Unlike texts may be equal, and would then bring the same rows twice.
    if (link.column().kind() != TypeKind.INTEGER
        || !BlockSources.isPageOfRows(binder, block)
        || !block.from().flat()
        || binder.isEntangled(block)
        || block.expressions().isVolatile()
        || !FullTextSearch.in(block.expressions()).isEmpty()
        || ShardCapabilities.firstStoredFunction(binder.tokens(), binder.catalog()).isPresent()
        || Source.mayBeView(relation)
        || relation.isUnion()
        || relation.schema().isUnique(List.of(link.column()))
        || !binder.mayBeIndexed(reference, link.column())
        || !isChosenOnlyBy(binder, block, reference, link)) {
      return null;
    }
    Terms terms = new Terms(binder, block);
    List<OrderBy.Term> own = new ArrayList<>();
    List<Column> sorted = new ArrayList<>(List.of(link.column()));
    for (OrderBy.Term written : block.orderBy().terms()) {
      Terms.Term term = terms.term(written.expression(), true);
      Binder.Field field = term == null ? null : term.field();
      if (field == null) {
        return null;
      }
      if (field.reference().equals(reference)) {
        own.add(written);
        sorted.add(field.column());
      }
    }
    Fragment order = terms.orderBy(own, relation.sharded() != null);
    if (order == null) {
      return null;
    }
    SqlBuilder sql = new SqlBuilder(binder.tokens()).add(order);
    // Home has ties in the order of the primary key, so a longer page must only add later ones.
    // After a descending term that would keep the shards from using an index.
    if (own.stream().noneMatch(OrderBy.Term::descending) && !relation.schema().isUnique(sorted)) {
      String separator = own.isEmpty() ? " ORDER BY " : ", ";
      for (String name : relation.schema().primaryKey()) {
        Column column = relation.column(name);
        if (!sorted.contains(column)) {
          sql.add(separator + new Binder.Field(reference, column).sql());
          separator = ", ";
        }
      }
    }
    return new FirstPartners(sql.fragment(), requireNonNull(block.limit()).end());
  }

  /** Whether nothing in FROM and WHERE reads its columns but its own filters and the link. */
  private static boolean isChosenOnlyBy(
      Binder binder, QueryBlock block, From.Table reference, Source.Link link) {
    Binder.Field linked = new Binder.Field(reference, link.column());
    Set<Span> known = new HashSet<>();
    binder.filters(block, reference).forEach(filter -> known.add(filter.span()));
    List<Expression> equalities =
        reference.conjuncts().stream()
            .filter(
                each ->
                    each.equatedColumns().stream()
                        .map(name -> binder.resolve(block, name, each.span()))
                        .filter(field -> field != null && field.reference().equals(reference))
                        .toList()
                        .equals(List.of(linked)))
            .toList();
    equalities.forEach(each -> known.add(each.span()));
    Span conditions = block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE);
    return equalities.size() == 1
        && binder.named(block, reference, conditions.without(known)).isEmpty();
  }

  /** Whether a query for each value and table is within reason. */
  static boolean canAskEach(GatherInput input, Collection<String> keys) {
    Scan scan = input.scan();
    long queries = (long) keys.size() * (scan == null ? 1 : scan.parts().size());
    long bytes = input.source().filters().stream().mapToLong(each -> each.toBytes().length).sum();
    return queries <= MOST_QUERIES && queries * bytes <= MOST_BYTES;
  }

  /** A page for each of these distinct values. */
  List<Source> pages(Source source, Source.Link link, Collection<String> keys, Tokens tokens) {
    return keys.stream()
        .map(key -> source.filtered(List.of(link.among(List.of(key), tokens))).page(order, rows))
        .toList();
  }
}
