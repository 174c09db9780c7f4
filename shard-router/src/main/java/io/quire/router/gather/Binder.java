package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.CommonTable;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.Catalog;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the names in a statement mean, as far as that is certain. MySQL has accepted the statement,
 * so a name that one table of a block has is that table's column.
 */
final class Binder {

  /** A column of one table reference. */
  record Field(From.Table reference, Column column) {
    String sql() {
      return SqlBuilder.quoted(reference.alias()) + "." + SqlBuilder.quoted(column.name());
    }
  }

  private final QueryBlocks queryBlocks;
  private final Tokens tokens;
  private final Map<From.Table, Relation> relations = new HashMap<>();
  private final boolean stateful;

  Binder(QueryBlocks queryBlocks, Map<String, Relation> byName) {
    this.queryBlocks = queryBlocks;
    this.tokens = queryBlocks.tokens();
    queryBlocks
        .tables()
        .forEach(
            each ->
                relations.put(
                    each, requireNonNull(byName.get(requireNonNull(each.name()).name()))));
    this.stateful = tokens.facts().assigns() || tokens.facts().hasCall(Call::isSeededRandom);
  }

  private Binder(Binder other) {
    this.queryBlocks = other.queryBlocks;
    this.tokens = other.tokens;
    this.stateful = other.stateful;
    relations.putAll(other.relations);
  }

  /** One for which a derived table has the columns of the table that it is a page of. */
  Binder through(DerivedPage page) {
    Binder wider = new Binder(this);
    wider.relations.put(page.reference(), requireNonNull(relations.get(page.table())));
    return wider;
  }

  Tokens tokens() {
    return tokens;
  }

  List<QueryBlock> blocks() {
    return queryBlocks.blocks();
  }

  List<CommonTable> commonTables() {
    return queryBlocks.commonTables();
  }

  Catalog catalog() {
    return queryBlocks.catalog();
  }

  /** Whether a value may depend on the rows before its own, which only MySQL may then skip. */
  boolean isStateful() {
    return stateful;
  }

  /**
   * Whether rows that a WHERE or ON clause drops can affect such a value. They cannot if it is only
   * the outermost select list that calls RAND(seed).
   */
  boolean isStatefulBeforeFilters() {
    return stateful
        && (tokens.facts().assigns()
            || tokens
                .facts()
                .hasCall(call -> call.isSeededRandom() && !isSelectedOutermost(call.span())));
  }

  private boolean isSelectedOutermost(Span call) {
    List<QueryBlock> around =
        blocks().stream().filter(block -> block.span().contains(call)).toList();
    return around.size() == 1
        && tokens.all().after(around.get(0).span()).isEmpty()
        && around.get(0).items().stream().anyMatch(item -> item.whole().contains(call));
  }

  /** Null for a derived table or a common table expression. */
  @Nullable Relation relation(From.Table reference) {
    return relations.get(reference);
  }

  List<Relation> relations() {
    return List.copyOf(relations.values());
  }

  /** The column of this block's own tables that a name means, or null. */
  @Nullable Field resolve(QueryBlock block, @Nullable ColumnName name) {
    return resolve(block, name, block.span());
  }

  /** The same for a name at a place that may be in an ON clause. */
  @Nullable Field resolve(QueryBlock block, @Nullable ColumnName name, Span place) {
    if (name == null || (name.table() == null && block.from().natural())) {
      return null;
    }
    List<Field> found = new ArrayList<>();
    for (From.Table reference : block.from().seenFrom(place)) {
      Relation relation = relations.get(reference);
      Column column =
          relation == null || !name.belongsTo(reference.alias())
              ? null
              : relation.schema().column(name.name());
      if (column != null) {
        found.add(new Field(reference, column));
      }
    }
    return found.size() == 1 && (name.table() != null || !block.from().merges(name.name()))
        ? found.get(0)
        : null;
  }

  /** Whether an expression reads only this table's row, and always gives the same for it. */
  boolean isAbout(QueryBlock block, From.Table reference, Expression expression) {
    return runsOnShards(expression)
        && !expression.isVolatile()
        && expression.aggregates().isEmpty()
        && expression.columns().stream()
            .map(use -> resolve(block, use.column(), expression.span()))
            .allMatch(field -> field != null && field.reference.equals(reference));
  }

  /** The conditions that concern this table alone. */
  List<Expression> filters(QueryBlock block, From.Table reference) {
    return reference.conjuncts().stream()
        .filter(conjunct -> !isStatefulBeforeFilters() && isAbout(block, reference, conjunct))
        .toList();
  }

  /** Whether constants fix a column that {@link #mayBeIndexed}. */
  boolean isLookedUp(From.Table reference) {
    Relation relation = requireNonNull(relations.get(reference));
    return filters(blockOf(reference), reference).stream()
        .anyMatch(
            filter ->
                filter.condition() instanceof Condition.Test test
                    && test.comparison() == Condition.Comparison.IN
                    && mayBeIndexed(reference, relation.column(test.column().name())));
  }

  /** Whether a column starts an index. Those of a plain table are unknown. */
  boolean mayBeIndexed(From.Table reference, Column column) {
    Relation relation = requireNonNull(relations.get(reference));
    return relation.sharded() == null || relation.schema().indexOrderedBy(List.of(column)) != null;
  }

  QueryBlock blockOf(From.Table reference) {
    return blocks().stream()
        .filter(block -> block.from().tables().contains(reference))
        .findFirst()
        .orElseThrow();
  }

  /** Whether all columns in an expression are of the block's own tables. */
  boolean isLocal(QueryBlock block, Expression expression) {
    return expression.columns().stream()
        .allMatch(use -> has(block.from().seenFrom(expression.span()), use.column()));
  }

  boolean has(QueryBlock block, ColumnName name) {
    return has(block.from().tables(), name);
  }

  private boolean has(List<From.Table> tables, ColumnName name) {
    return tables.stream()
        .filter(reference -> name.belongsTo(reference.alias()))
        .map(relations::get)
        .anyMatch(relation -> relation != null && relation.schema().column(name.name()) != null);
  }

  /** Whether a shard can compute it from its rows. Stored functions exist only in home. */
  boolean runsOnShards(Expression expression) {
    return !expression.readsBeyondItsRows()
        && !expression.assigns()
        && expression.calls().stream()
            .noneMatch(call -> catalog().homeObjects().routines().contains(call.name()));
  }

  List<QueryBlock> inside(QueryBlock block) {
    return blocks().stream()
        .filter(
            each -> block.span().contains(each.span()) && each.span().from() > block.span().from())
        .toList();
  }

  /** The aggregates that stand in a block itself and not in its subqueries. */
  List<Aggregate> aggregates(QueryBlock block) {
    List<QueryBlock> nested = inside(block);
    return block.expressions().aggregates().stream()
        .filter(call -> nested.stream().noneMatch(each -> each.span().contains(call.span())))
        .toList();
  }

  /** Whether a subquery may aggregate this block's rows, or an ORDER BY outside may sort them. */
  boolean isEntangled(QueryBlock block) {
    return block.isSortedFromOutside() || mayBeAggregatedInside(block);
  }

  /** Whether an aggregate that stands in one of its subqueries may be this block's. */
  private boolean mayBeAggregatedInside(QueryBlock block) {
    return inside(block).stream()
        .anyMatch(
            nested ->
                aggregates(nested).stream()
                    .anyMatch(
                        call ->
                            // Its own block can have none there.
                            nested
                                    .span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE)
                                    .contains(call.span())
                                || columns(call).anyMatch(name -> mayMean(block, nested, name))));
  }

  /** Whether a subquery outside FROM and WHERE has an aggregate of only this block's columns. */
  boolean mayAggregateFromResults(QueryBlock block) {
    Span filters = block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE);
    return inside(block).stream()
        .filter(nested -> !filters.contains(nested.span()))
        .anyMatch(
            nested ->
                aggregates(nested).stream()
                    .anyMatch(
                        call ->
                            columns(call).findAny().isPresent()
                                && columns(call).allMatch(name -> mayMean(block, nested, name))));
  }

  private Stream<ColumnName> columns(Aggregate call) {
    return call.expression().columns().stream().map(Expression.Use::column);
  }

  /**
   * Whether a name in a subquery may be an outer block's column. A derived table may have any,
   * unless it is the one in which the name stands.
   */
  private boolean mayMean(QueryBlock outer, QueryBlock nested, ColumnName name) {
    if (has(nested, name) || isLabelled(nested, name)) {
      return false;
    }
    for (From.Table reference : outer.from().tables()) {
      Relation relation = relations.get(reference);
      if ((name.table() == null || name.table().equalsIgnoreCase(reference.alias()))
          && (relation == null
              ? !reference.named().contains(nested.span())
              : relation.schema().column(name.name()) != null)) {
        return true;
      }
    }
    return false;
  }

  /** Whether a derived table or common table expression of a block surely has a column. */
  private boolean isLabelled(QueryBlock block, ColumnName name) {
    return block.from().tables().stream()
        .filter(reference -> relation(reference) == null && name.belongsTo(reference.alias()))
        .map(this::firstBlock)
        .anyMatch(
            body ->
                body != null
                    && body.items().stream()
                        .anyMatch(
                            item ->
                                item.isStar()
                                    ? item.starTable() == null
                                        && has(body, new ColumnName(null, name.name()))
                                    : item.label().equalsIgnoreCase(name.name())));
  }

  /** The block that names a derived table's or common table expression's columns, if one does. */
  @Nullable QueryBlock firstBlock(From.Table reference) {
    CommonTable common = queryBlocks.meanings().get(reference);
    return tokens.queries().firstBlock(common == null ? reference.body() : common.body());
  }

  /** Whether a block's rows go to the client, with nothing around it. */
  boolean isWholeStatement(QueryBlock block) {
    return block.span().equals(tokens.all()) && !block.has(QueryBlock.Clause.INTO);
  }

  /** The columns of a table that some parts of a block may read: those named, and a star's. */
  List<Column> needed(QueryBlock block, From.Table reference, List<Span> parts) {
    boolean star =
        block.items().stream()
            .filter(SelectItem::isStar)
            .anyMatch(
                item ->
                    item.starTable() == null
                        || reference.alias().equalsIgnoreCase(item.starTable()));
    return columns(block, reference, parts, star);
  }

  /** The same without a star's. */
  List<Column> named(QueryBlock block, From.Table reference, List<Span> parts) {
    return columns(block, reference, parts, false);
  }

  private List<Column> columns(
      QueryBlock block, From.Table reference, List<Span> parts, boolean star) {
    Set<String> names =
        parts.stream()
            .flatMap(part -> new Expression(tokens, part).names().stream())
            .filter(use -> isOf(reference, use, block))
            .map(use -> use.column().name().toLowerCase(Locale.ROOT))
            .collect(Collectors.toSet());
    return requireNonNull(relations.get(reference)).schema().columns().stream()
        .filter(
            column ->
                names.contains(column.name().toLowerCase(Locale.ROOT))
                    || ((star || block.from().natural()) && !column.isInvisible()))
        .toList();
  }

  /** The part of the statement in which a block's columns can be named. */
  Span reach(QueryBlock block) {
    return block.isSortedFromOutside() ? block.span().through(tokens.all()) : block.span();
  }

  /** A bare name in USING means the earlier table's column, but the list itself needs both. */
  private static boolean isOf(From.Table reference, Expression.Use use, QueryBlock block) {
    ColumnName name = use.column();
    return name.table() != null
        ? name.table().equalsIgnoreCase(reference.alias())
        : block.from().span().contains(use.span())
            || reference.using().stream().noneMatch(name.name()::equalsIgnoreCase);
  }
}
