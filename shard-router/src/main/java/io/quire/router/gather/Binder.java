package io.quire.router.gather;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.CommonTable;
import io.quire.protocol.sql.Expressions;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Seeds;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.catalog.Catalog;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the names in a statement mean, as far as that is certain. MySQL has accepted the statement,
 * so a name that one table of a block has is that table's column.
 */
final class Binder {
  private static final Set<String> BEYOND_A_ROW = Words.of("SELECT OVER GROUPING VALUES DEFAULT");

  /** A column of one table reference. */
  record Field(From.Table reference, Column column) {}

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
    this.stateful = tokens.any(i -> tokens.is(i, ":=") || Seeds.at(tokens, i));
  }

  Tokens tokens() {
    return tokens;
  }

  List<QueryBlock> blocks() {
    return queryBlocks.blocks();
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
        && tokens.any(i -> tokens.is(i, ":=") || (Seeds.at(tokens, i) && !isSelectedOutermost(i)));
  }

  private boolean isSelectedOutermost(int index) {
    List<QueryBlock> around =
        blocks().stream().filter(block -> block.span().contains(Span.at(index))).toList();
    return around.size() == 1
        && around.get(0).span().to() == tokens.size()
        && around.get(0).items().stream().anyMatch(item -> item.whole().contains(Span.at(index)));
  }

  /** Null for a derived table or a common table expression. */
  @Nullable Relation relation(From.Table reference) {
    return relations.get(reference);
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
  boolean isAbout(QueryBlock block, From.Table reference, Span span) {
    return runsOnShards(span)
        && !isVolatile(span)
        && Expressions.aggregates(tokens, span).isEmpty()
        && Expressions.uses(tokens, span).stream()
            .map(use -> resolve(block, use.column(), span))
            .allMatch(field -> field != null && field.reference.equals(reference));
  }

  /** Whether all columns in an expression are of the block's own tables. */
  boolean isLocal(QueryBlock block, Span span) {
    return Expressions.uses(tokens, span).stream()
        .allMatch(use -> has(block.from().seenFrom(span), use.column()));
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
  boolean runsOnShards(Span span) {
    return IntStream.range(span.from(), span.to())
        .noneMatch(
            i ->
                BEYOND_A_ROW.contains(tokens.keyword(i))
                    || tokens.is(i, ":=")
                    || catalog().homeObjects().routines().contains(tokens.function(i)));
  }

  boolean isVolatile(Span span) {
    return IntStream.range(span.from(), span.to())
        .anyMatch(i -> Words.VOLATILE.contains(tokens.function(i)));
  }

  List<QueryBlock> inside(QueryBlock block) {
    return blocks().stream()
        .filter(
            each -> block.span().contains(each.span()) && each.span().from() > block.span().from())
        .toList();
  }

  /** The aggregates that stand in a block itself and not in its subqueries. */
  List<Span> aggregates(QueryBlock block) {
    List<QueryBlock> nested = inside(block);
    return Expressions.aggregates(tokens, block.span()).stream()
        .filter(call -> nested.stream().noneMatch(each -> each.span().contains(call)))
        .toList();
  }

  /** Whether a subquery may aggregate this block's rows, or an ORDER BY outside may sort them. */
  boolean isEntangled(QueryBlock block) {
    return isSortedFromOutside(block) || mayBeAggregatedInside(block);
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
                                    .stretch(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE)
                                    .contains(call)
                                || columns(call).anyMatch(name -> mayMean(block, nested, name))));
  }

  /** Whether a subquery outside FROM and WHERE has an aggregate of only this block's columns. */
  boolean mayAggregateFromResults(QueryBlock block) {
    Span filters = block.stretch(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE);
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

  private Stream<ColumnName> columns(Span span) {
    return Expressions.uses(tokens, span).stream().map(Expressions.Use::column);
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
                                item.isStar(tokens)
                                    ? item.whole().size() == 1
                                        && has(body, new ColumnName(null, name.name()))
                                    : item.label(tokens).equalsIgnoreCase(name.name())));
  }

  /** The block that names a derived table's or common table expression's columns, if one does. */
  @Nullable QueryBlock firstBlock(From.Table reference) {
    CommonTable common = queryBlocks.meanings().get(reference);
    int start =
        common == null
            ? (reference.body().isEmpty() ? -1 : reference.body().from())
            : (tokens.is(common.whole().from() + 1, "AS") ? common.whole().from() + 3 : -1);
    return blockFrom(start);
  }

  @Nullable QueryBlock blockFrom(int select) {
    return blocks().stream().filter(each -> each.span().from() == select).findFirst().orElse(null);
  }

  /** Whether a block's rows go to the client, with nothing around it. */
  boolean isWholeStatement(QueryBlock block) {
    return block.span().equals(new Span(0, tokens.size())) && !block.has(QueryBlock.Clause.INTO);
  }

  /** The columns of a table that some parts of a block may read: those named, and a star's. */
  List<Column> needed(QueryBlock block, From.Table reference, List<Span> parts) {
    boolean star =
        block.items().stream()
            .filter(item -> item.isStar(tokens))
            .anyMatch(
                item ->
                    item.whole().size() == 1
                        || tokens.name(item.whole().to() - 3).equalsIgnoreCase(reference.alias()));
    Set<String> names = new HashSet<>();
    for (Span part : parts) {
      for (int i = part.from(); i < part.to(); i++) {
        if (tokens.isName(i) && !tokens.is(i + 1, ".") && isOf(reference, i, block)) {
          names.add(tokens.name(i).toLowerCase(Locale.ROOT));
        }
      }
    }
    return requireNonNull(relations.get(reference)).schema().columns().stream()
        .filter(
            column ->
                names.contains(column.name().toLowerCase(Locale.ROOT))
                    || ((star || block.from().natural()) && !column.isInvisible()))
        .toList();
  }

  /** The part of the statement in which a block's columns can be named. */
  Span reach(QueryBlock block) {
    return isSortedFromOutside(block) ? new Span(block.span().from(), tokens.size()) : block.span();
  }

  /** A bare name in USING means the earlier table's column, but the list itself needs both. */
  private boolean isOf(From.Table reference, int index, QueryBlock block) {
    return tokens.is(index - 1, ".")
        ? !tokens.isName(index - 2) || tokens.name(index - 2).equalsIgnoreCase(reference.alias())
        : block.from().span().contains(Span.at(index))
            || reference.using().stream().noneMatch(tokens.name(index)::equalsIgnoreCase);
  }

  private boolean isSortedFromOutside(QueryBlock block) {
    int before = block.span().from() - 1;
    int after = block.span().to();
    while (tokens.is(before, "(") && tokens.is(after, ")")) {
      before--;
      after++;
    }
    boolean startsQuery = before < 0 || tokens.is(before, "(") || tokens.is(before, ")");
    return startsQuery && after > block.span().to() && tokens.is(after, "ORDER");
  }
}
