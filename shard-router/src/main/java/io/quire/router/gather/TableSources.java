package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.router.plan.Colocation;
import io.quire.router.schema.Column;
import io.quire.router.sql.Block;
import io.quire.router.sql.ColumnName;
import io.quire.router.sql.Expressions;
import io.quire.router.sql.Fragment;
import io.quire.router.sql.From;
import io.quire.router.sql.Limit;
import io.quire.router.sql.SelectItem;
import io.quire.router.sql.Span;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Tokens;
import java.util.ArrayList;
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
    List<Source.Link> links = order == null ? links(block, reference) : List.of();
    // One MySQL mostly reads a table in this order, which shows in GROUP_CONCAT and among ties.
    List<Column> key =
        relation.schema().primaryKey().stream()
            .map(name -> requireNonNull(relation.schema().column(name)))
            .toList();
    List<Column> kept =
        order == null && key.size() <= MOST_KEY_PARTS && key.stream().allMatch(column -> Holding.fitsKey(column, key.size()))
            ? key
            : List.of();
    List<Column> needed = scope.needed(block, reference, List.of(scope.reach(block)));
    List<Holding.Slot> slots =
        relation.schema().columns().stream()
            .filter(column -> needed.contains(column) || kept.contains(column))
            .map(column -> Holding.Slot.of(tokens, reference, relation, column))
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
        relation.isUnion() ? "" : rewrite.locking(block),
        scope.isStateful() ? List.of() : links,
        List.of());
  }

  /** The conditions that concern this table alone. */
  List<Fragment> filters(Block block, From.Table reference) {
    return conjuncts(reference)
        .filter(conjunct -> !scope.isStateful() && scope.isAbout(block, reference, conjunct))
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

  private List<Source.Link> links(Block block, From.Table reference) {
    List<List<ColumnName>> pairs = new ArrayList<>();
    conjuncts(reference)
        .map(conjunct -> Expressions.equated(scope.tokens(), conjunct))
        .filter(pair -> !pair.isEmpty())
        .forEach(pairs::add);
    List<From.Table> tables = block.from().tables();
    if (block.from().flat()
        && tables.size() == 2
        && (reference.outer() || !tables.get(1).outer())) {
      for (String name : tables.get(1).using()) {
        pairs.add(tables.stream().map(each -> new ColumnName(each.alias(), name)).toList());
      }
    }
    List<Source.Link> links = new ArrayList<>();
    for (List<ColumnName> pair : pairs) {
      for (int side = 0; side < 2; side++) {
        Scope.Field own = scope.resolve(block, pair.get(side));
        Scope.Field other = origin(block, pair.get(1 - side));
        if (own != null
            && other != null
            && own.reference().equals(reference)
            && !other.reference().equals(reference)
            && Colocation.compareAlike(own.column(), other.column())) {
          String sql =
              SqlBuilder.quoted(reference.alias()) + "." + SqlBuilder.quoted(own.column().name());
          links.add(new Source.Link(sql, own.column(), other));
        }
      }
    }
    return links;
  }

  /** The real column whose values a name gives, also through derived tables and outer blocks. */
  private Scope.@Nullable Field origin(Block block, @Nullable ColumnName name) {
    Scope.Field own = scope.resolve(block, name);
    if (own != null || name == null || name.table() == null) {
      return own;
    }
    for (From.Table reference : block.from().tables()) {
      if (reference.alias().equalsIgnoreCase(name.table())) {
        return name.belongsTo(reference.alias()) ? throughDerived(reference, name.name()) : null;
      }
    }
    // A derived table does not see the tables beside it.
    return scope.blocks().stream()
        .filter(
            outer ->
                outer.span().from() < block.span().from() && outer.span().contains(block.span()))
        .reduce((first, last) -> last)
        .filter(outer -> !outer.from().span().contains(block.span()))
        .map(outer -> origin(outer, name))
        .orElse(null);
  }

  private Scope.@Nullable Field throughDerived(From.Table derived, String label) {
    Tokens tokens = scope.tokens();
    Block body =
        scope.blocks().stream()
            .filter(each -> each.span().equals(derived.body()))
            .findFirst()
            .orElse(null);
    if (body == null) {
      return null;
    }
    for (SelectItem item : body.items()) {
      if (!item.isStar(tokens) && item.label(tokens).equalsIgnoreCase(label)) {
        return scope.resolve(body, ColumnName.parse(tokens, item.expression()));
      }
    }
    boolean onlyStar =
        body.items().size() == 1
            && body.items().get(0).isStar(tokens)
            && body.from().tables().size() == 1;
    return onlyStar ? scope.resolve(body, new ColumnName(null, label)) : null;
  }
}
