package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Aggregate;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.CommonTable;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Query;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.schema.Column;
import io.quire.router.sharding.Placement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the names in a statement mean, by the catalog alone. MySQL has not seen the statement yet,
 * so each answer holds only if it is valid. The server that runs it will say so if it is not.
 */
final class Scopes {
  /**
   * A query block, or the tables and clauses of an UPDATE or DELETE.
   *
   * @param block null for the latter
   */
  record Scope(Span span, From from, Expression where, @Nullable QueryBlock block) {}

  /**
   * A column of a table reference.
   *
   * @param keyOf the sharded references whose shard key it shows: its own table, or one for each
   *     arm of a derived table. Empty for any other column.
   * @param splits whether reading only some physical tables of those takes away just the rows with
   *     the other tables' keys, and changes no row
   */
  record Field(From.Table reference, Column column, List<From.Table> keyOf, boolean splits) {}

  private final Tokens tokens;
  private final Catalog catalog;
  private final List<Scope> scopes = new ArrayList<>();
  private final List<From.Table> tables = new ArrayList<>();
  private final IdentityHashMap<From.Table, CommonTable> meanings = new IdentityHashMap<>();
  private final IdentityHashMap<From.Table, List<Field>> fields = new IdentityHashMap<>();

  /** Takes the blocks in a span, whose names are unknown if they mean anything outside it. */
  Scopes(Tokens tokens, Span within, @Nullable Dml dml, Catalog catalog) {
    this.tokens = tokens;
    this.catalog = catalog;
    if (dml != null) {
      scopes.add(new Scope(tokens.all().after(dml.with()), dml.from(), dml.where(), null));
    }
    tokens.queries().blocks().stream()
        .filter(block -> within.contains(block.span()))
        .forEach(block -> scopes.add(of(block)));
    List<CommonTable> commonTables = tokens.queries().commonTables();
    for (Scope scope : scopes) {
      for (From.Table reference : scope.from.tables()) {
        TableName name = reference.name();
        if (name != null) {
          commonTables.stream()
              .filter(each -> name.database() == null && each.scope().contains(reference.named()))
              .filter(each -> isSame(each.name(), name.name()))
              .max(Comparator.comparingInt(each -> each.whole().from()))
              .ifPresentOrElse(each -> meanings.put(reference, each), () -> tables.add(reference));
        }
      }
    }
  }

  private static Scope of(QueryBlock block) {
    return new Scope(block.span(), block.from(), block.where(), block);
  }

  Tokens tokens() {
    return tokens;
  }

  /** Each before those inside it. */
  List<Scope> all() {
    return scopes;
  }

  /** The references to real tables and views. */
  List<From.Table> tables() {
    return tables;
  }

  /** Whether every table that the statement names is among the references, and in its database. */
  boolean isComplete(Span within) {
    String home = catalog.map().home().name();
    return tokens.queries().tableQueries().isEmpty()
        && tokens.facts().tables().stream()
            .filter(name -> within.contains(name.span()))
            .allMatch(
                name ->
                    (name.database() == null || isSame(name.database(), home))
                        && scopes.stream()
                            .flatMap(scope -> scope.from.tables().stream())
                            .anyMatch(each -> each.named().from() == name.span().from()));
  }

  /** Null for a plain table, a derived table or a common table expression. */
  @Nullable ShardedTable mapped(From.Table reference) {
    TableName name = reference.name();
    return name != null && !meanings.containsKey(reference) && catalog.isMapped(name.name())
        ? catalog.table(name.name())
        : null;
  }

  boolean isSharded(From.Table reference) {
    ShardedTable table = mapped(reference);
    return table != null && !table.isBroadcast();
  }

  /**
   * The query of a derived table, or of a common table expression that nothing else reads. Null if
   * there is none, or a list renames its columns.
   */
  @Nullable Query query(From.Table reference) {
    CommonTable common = meanings.get(reference);
    Span body = common == null ? reference.body() : common.body();
    return body.isEmpty()
            || (common != null
                && (common.whole().contains(reference.named())
                    || meanings.values().stream().filter(common::equals).count() > 1))
        ? null
        : tokens.queries().at(body);
  }

  boolean isCommonTable(From.Table reference) {
    return meanings.containsKey(reference);
  }

  /** Its columns, or none if they are not known. */
  List<Field> fields(From.Table reference) {
    List<Field> known = fields.get(reference);
    if (known == null) {
      // Common table expressions that name each other must not lead in a circle.
      fields.put(reference, List.of());
      ShardedTable table = mapped(reference);
      Query query = table == null ? query(reference) : null;
      known =
          table != null
              ? fields(reference, table)
              : query != null ? new DerivedColumns(this, reference).of(query) : List.of();
      fields.put(reference, known);
    }
    return known;
  }

  private static List<Field> fields(From.Table reference, ShardedTable table) {
    Placement placement = table.placement();
    List<Field> found = new ArrayList<>();
    for (Column column : table.schema().columns()) {
      boolean key = placement != null && column.isNamed(placement.keyType().column().name());
      found.add(new Field(reference, column, key ? List.of(reference) : List.of(), key));
    }
    return found;
  }

  /** The column that an expression of a select list, ON or WHERE is, if that is certain. */
  @Nullable Field resolve(Expression expression) {
    ColumnName name = expression.column();
    return name == null ? null : resolve(name, expression.span());
  }

  @Nullable Field resolve(ColumnName name, Span place) {
    boolean own = true;
    for (Scope scope : around(place)) {
      // A subquery of a later clause can also name the select list's aliases.
      if (!own
          && name.table() == null
          && seesAliases(scope, place)
          && isAlias(scope, name.name())) {
        return null;
      }
      own = false;
      List<From.Table> seen = seenFrom(scope, place);
      boolean unknown = false;
      List<Field> found = new ArrayList<>();
      for (From.Table reference : seen) {
        if (name.table() == null || isSame(name.table(), reference.alias())) {
          unknown |= fields(reference).isEmpty();
          fields(reference).stream()
              .filter(each -> each.column.isNamed(name.name()))
              .forEach(found::add);
        }
      }
      if (name.table() == null && scope.from.merges(name.name()) && !found.isEmpty()) {
        return scope.from.flat() && !unknown ? found.get(0) : null;
      }
      if (unknown || !found.isEmpty()) {
        return found.size() == 1 ? found.get(0) : null;
      }
    }
    return null;
  }

  /** The scopes that hold a place, from the innermost on. */
  List<Scope> around(Span place) {
    List<Scope> found = new ArrayList<>();
    for (Scope scope : scopes) {
      if (scope.span.contains(place)) {
        found.add(0, scope);
      }
    }
    return found;
  }

  /** A derived table sees none of the tables beside it, unless it is LATERAL. */
  private List<From.Table> seenFrom(Scope scope, Span place) {
    List<From.Table> all = scope.from.tables();
    for (int i = 0; i < all.size(); i++) {
      if (all.get(i).named().contains(place)) {
        return all.get(i).isLateral(tokens) && scope.from.flat()
            ? all.subList(0, i)
            : hidden(scope, i);
      }
    }
    return scope.from.seenFrom(place);
  }

  /** Which tables a LATERAL one sees among other joins is not worked out, so none is certain. */
  private List<From.Table> hidden(Scope scope, int index) {
    From.Table derived = scope.from.tables().get(index);
    return !derived.isLateral(tokens)
        ? List.of()
        : scope.from.tables().stream()
            .map(
                each ->
                    new From.Table(
                        null,
                        each.alias(),
                        Span.EMPTY,
                        Span.EMPTY,
                        Span.EMPTY,
                        List.of(),
                        true,
                        List.of()))
            .toList();
  }

  private static boolean seesAliases(Scope scope, Span place) {
    return !scope.from.span().contains(place) && !scope.where.span().contains(place);
  }

  private static boolean isAlias(Scope scope, String name) {
    return scope.block != null
        && scope.block.items().stream().anyMatch(item -> name.equalsIgnoreCase(item.alias()));
  }

  static boolean has(From from, @Nullable Field field) {
    return field != null && from.tables().contains(field.reference);
  }

  /** The aggregates that stand in a block itself and not in its subqueries. */
  List<Aggregate> aggregates(QueryBlock block) {
    return block.expressions().aggregates().stream()
        .filter(call -> around(call.span()).get(0).span.equals(block.span()))
        .toList();
  }

  /** Whether each aggregate of a subquery in a span surely counts that subquery's own rows. */
  boolean aggregatesInPlace(Span within) {
    for (Scope scope : scopes) {
      if (scope.block != null && within.contains(scope.span) && around(scope.span).size() > 1) {
        for (Aggregate call : aggregates(requireNonNull(scope.block))) {
          List<Expression.Use> uses = call.expression().columns();
          if (!seesAliases(scope, call.span())
              || call.expression().hasQuery()
              || !(uses.isEmpty()
                  || uses.stream()
                      .anyMatch(use -> has(scope.from, resolve(use.column(), use.span()))))) {
            return false;
          }
        }
      }
    }
    return true;
  }

  boolean isSame(String name, String other) {
    return catalog.facts().fold(name).equals(catalog.facts().fold(other));
  }
}
