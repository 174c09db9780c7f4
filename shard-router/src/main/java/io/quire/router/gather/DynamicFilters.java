package io.quire.router.gather;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Comparison;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.router.planner.Colocation;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Finds the columns of other tables among whose values a table's column must be. */
record DynamicFilters(Binder binder) {
  List<Source.Link> of(QueryBlock block, From.Table reference) {

    List<Source.Link> links = new ArrayList<>();
    BiConsumer<Binder.@Nullable Field, Binder.@Nullable Field> link =
        (own, other) -> {
          if (own != null
              && other != null
              && own.reference().equals(reference)
              && !other.reference().equals(reference)
              && Colocation.compareAlike(own.column(), other.column())) {
            links.add(link(own, other));
          }
        };
    BiConsumer<List<ColumnName>, Span> either =
        (pair, place) -> {
          for (int side = 0; side < pair.size(); side++) {
            link.accept(
                binder.resolve(block, pair.get(side), place),
                origin(block, pair.get(1 - side), place));
          }
        };
    for (Expression conjunct : reference.conjuncts()) {
      either.accept(conjunct.equatedColumns(), conjunct.span());
      Comparison test = conjunct.comparison();
      if (test != null
          && (test.operator() == Comparison.Operator.IN
              || test.operator() == Comparison.Operator.EQUAL)) {
        link.accept(
            binder.resolve(block, test.left().column(), conjunct.span()),
            selected(test.right().subquery()));
      }
    }
    List<From.Table> tables = block.from().tables();
    if (block.from().flat()
        && tables.size() == 2
        && (reference.outer() || !tables.get(1).outer())) {
      for (String name : tables.get(1).using()) {
        either.accept(
            tables.stream().map(each -> new ColumnName(each.alias(), name)).toList(), block.span());
      }
    }
    return links;
  }

  /** The columns that a table's rows must equal for an EXISTS among its conditions to hold. */
  List<Source.Link> fromExists(QueryBlock block, From.Table reference) {
    List<Source.Link> links = new ArrayList<>();
    for (Expression conjunct : reference.conjuncts()) {
      QueryBlock tested = conjunct.unbracketed().existing();
      if (tested == null || !BlockSources.onlyShowsExistence(binder, tested)) {
        continue;
      }
      for (From.Table inner : tested.from().tables()) {
        for (Source.Link link : inner.outer() ? List.<Source.Link>of() : of(tested, inner)) {
          if (link.other().reference().equals(reference)
              && block.where().span().contains(conjunct.span())) {
            links.add(link(link.other(), new Binder.Field(inner, link.column())));
          }
        }
      }
    }
    return links;
  }

  /**
   * For a table of a subquery of IN, the column that is sought in it. Under NOT, it would also
   * matter whether either side has NULLs.
   */
  List<Source.Link> toSought(QueryBlock block, From.Table reference) {
    Binder.Field own =
        BlockSources.onlyGivesSet(binder, block)
            ? binder.resolve(block, block.items().get(0).expression().column())
            : null;
    if (own == null || !own.reference().equals(reference) || reference.outer()) {
      return List.of();
    }
    for (QueryBlock outer : binder.blocks()) {
      for (Expression conjunct : outer.where().conjuncts()) {
        Binder.Field sought = binder.resolve(outer, conjunct.soughtIn(block));
        if (sought != null
            && Colocation.compareAlike(own.column(), sought.column())
            && (conjunct.comparison() != null
                || !(own.column().nullable()
                    || sought.column().nullable()
                    || sought.reference().outer()))) {
          return List.of(link(own, sought));
        }
      }
    }
    return List.of();
  }

  private static Source.Link link(Binder.Field own, Binder.Field other) {
    return new Source.Link(own.sql(), own.column(), other, null);
  }

  /** The real column whose values a name gives, also through derived tables and outer blocks. */
  private Binder.@Nullable Field origin(QueryBlock block, @Nullable ColumnName name, Span place) {
    Binder.Field own = binder.resolve(block, name, place);
    if (own != null || name == null) {
      return own;
    }
    List<From.Table> seen = block.from().seenFrom(place);
    if (name.table() == null) {
      return seen.size() == 1 ? throughDerived(seen.get(0), name.name()) : null;
    }
    for (From.Table reference : seen) {
      if (reference.alias().equalsIgnoreCase(name.table())) {
        return name.belongsTo(reference.alias()) ? throughDerived(reference, name.name()) : null;
      }
    }
    // A derived table does not see the tables beside it.
    return binder.blocks().stream()
        .filter(
            outer ->
                outer.span().from() < block.span().from() && outer.span().contains(block.span()))
        .reduce((first, last) -> last)
        .filter(outer -> !outer.from().span().contains(block.span()))
        .map(outer -> origin(outer, name, outer.span()))
        .orElse(null);
  }

  /** The real column whose values a subquery gives: all of them, or their MIN or MAX. */
  private Binder.@Nullable Field selected(@Nullable QueryBlock body) {
    if (body == null || body.items().size() != 1) {
      return null;
    }
    Expression item = body.items().get(0).expression();
    Aggregate call = item.aggregate();
    return call != null && Set.of("MIN", "MAX").contains(call.function())
        ? binder.resolve(body, call.argument().column())
        : origin(body, item.column(), body.span());
  }

  private Binder.@Nullable Field throughDerived(From.Table derived, String label) {

    QueryBlock body = binder.tokens().queries().blockAt(derived.body());
    if (body == null) {
      return null;
    }
    for (SelectItem item : body.items()) {
      if (!item.isStar() && item.label().equalsIgnoreCase(label)) {
        return binder.resolve(body, item.expression().column());
      }
    }
    boolean onlyStar =
        body.items().size() == 1
            && body.items().get(0).isStar()
            && body.from().tables().size() == 1;
    Binder.Field starred = onlyStar ? binder.resolve(body, new ColumnName(null, label)) : null;
    return starred == null || starred.column().isInvisible() ? null : starred;
  }
}
