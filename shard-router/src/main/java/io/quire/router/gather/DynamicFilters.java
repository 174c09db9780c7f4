package io.quire.router.gather;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Expressions;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.planner.Colocation;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Finds the columns of other tables among whose values a table's column must be. */
record DynamicFilters(Binder binder) {
  List<Source.Link> of(QueryBlock block, From.Table reference) {
    Tokens tokens = binder.tokens();
    List<Source.Link> links = new ArrayList<>();
    BiConsumer<Binder.@Nullable Field, Binder.@Nullable Field> link =
        (own, other) -> {
          if (own != null
              && other != null
              && own.reference().equals(reference)
              && !other.reference().equals(reference)
              && Colocation.compareAlike(own.column(), other.column())) {
            String sql =
                SqlBuilder.quoted(reference.alias()) + "." + SqlBuilder.quoted(own.column().name());
            links.add(new Source.Link(sql, own.column(), other));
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
    for (Span condition : reference.conditions()) {
      for (Span conjunct : Expressions.conjuncts(tokens, condition)) {
        either.accept(Expressions.equated(tokens, conjunct), conjunct);
        int operator = conjunct.from() + (tokens.is(conjunct.from() + 1, ".") ? 3 : 1);
        if ((tokens.is(operator, "IN") || tokens.is(operator, "="))
            && tokens.is(operator + 1, "(")
            && tokens.after(operator + 1) == conjunct.to()) {
          link.accept(
              binder.resolve(
                  block, ColumnName.parse(tokens, new Span(conjunct.from(), operator)), conjunct),
              selected(tokens.inside(operator + 1)));
        }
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
  private Binder.@Nullable Field selected(Span query) {
    Tokens tokens = binder.tokens();
    QueryBlock body = blockAt(query);
    if (body == null || body.items().size() != 1) {
      return null;
    }
    Span item = body.items().get(0).expression();
    boolean extreme =
        Set.of("MIN", "MAX").contains(tokens.function(item.from()))
            && tokens.after(item.from() + 1) == item.to();
    ColumnName name = ColumnName.parse(tokens, extreme ? tokens.inside(item.from() + 1) : item);
    return extreme ? binder.resolve(body, name) : origin(body, name, body.span());
  }

  private Binder.@Nullable Field throughDerived(From.Table derived, String label) {
    Tokens tokens = binder.tokens();
    QueryBlock body = blockAt(derived.body());
    if (body == null) {
      return null;
    }
    for (SelectItem item : body.items()) {
      if (!item.isStar(tokens) && item.label(tokens).equalsIgnoreCase(label)) {
        return binder.resolve(body, ColumnName.parse(tokens, item.expression()));
      }
    }
    boolean onlyStar =
        body.items().size() == 1
            && body.items().get(0).isStar(tokens)
            && body.from().tables().size() == 1;
    Binder.Field starred = onlyStar ? binder.resolve(body, new ColumnName(null, label)) : null;
    return starred == null || starred.column().isInvisible() ? null : starred;
  }

  private @Nullable QueryBlock blockAt(Span span) {
    return binder.blocks().stream()
        .filter(each -> each.span().equals(span))
        .findFirst()
        .orElse(null);
  }
}
