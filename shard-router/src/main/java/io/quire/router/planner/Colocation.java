package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Query;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.config.Server;
import io.quire.router.engine.Joins;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.sharding.Placement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Decides whether a query can run inside each shard, and what it does to the rows there. */
public final class Colocation {
  private final Scopes scopes;
  private final QueryBlock block;
  private final Span within;

  private Colocation(Scopes scopes, QueryBlock block, Span within) {
    this.scopes = scopes;
    this.block = block;
    this.within = within;
  }

  /** The sharded table by whose physical tables a query is split, and what is joined to it. */
  public record Split(From.Table reference, ShardedTable table, Joins joins) {}

  /**
   * Null unless the rows of every physical table can be joined and filtered without those of
   * another shard. That includes the subqueries of ON and WHERE, but no derived table.
   */
  public static @Nullable Split of(Tokens tokens, From from, Catalog catalog) {
    QueryBlock block =
        tokens.queries().blocks().stream()
            .filter(each -> each.from().span().equals(from.span()))
            .findFirst()
            .orElse(null);
    if (block == null || from.tables().stream().anyMatch(each -> each.name() == null)) {
      return null;
    }
    Span filters = block.span(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE);
    if (tokens.facts().tables().stream().filter(name -> filters.contains(name.span())).count()
        == 1) {
      return alone(from, catalog);
    }
    Split split =
        new Colocation(new Scopes(tokens, block.span(), null, catalog), block, filters).split();
    return split == null || split.joins.hasDerived() ? null : split;
  }

  /** The same for all of a statement, with its derived tables and the subqueries of any clause. */
  static @Nullable Split ofStatement(QueryBlock root, Catalog catalog) {
    Tokens tokens = root.tokens();
    if (!tokens.facts().hasSubquery() && root.from().tables().size() == 1) {
      return alone(root.from(), catalog);
    }
    try {
      Scopes scopes = new Scopes(tokens, tokens.all(), null, catalog);
      Subqueries subqueries = new Subqueries(scopes, root, tokens.all());
      return !tokens.facts().hasSubquery()
              || (subqueries.runAlike() && !subqueries.mayFailBeyondPage())
          ? new Colocation(scopes, root, tokens.all()).split()
          : null;
    } catch (SqlError notFollowed) {
      // A later rule first has MySQL say whether it is valid.
      return null;
    }
  }

  private static @Nullable Split alone(From from, Catalog catalog) {
    TableName name = from.tables().size() == 1 ? from.tables().get(0).name() : null;
    return name == null
            || !from.flat()
            || !catalog.isMapped(name.name())
            || catalog.table(name.name()).isBroadcast()
        ? null
        : new Split(from.tables().get(0), catalog.table(name.name()), Joins.NONE);
  }

  /** Whether each shard key lies at the same position, and on the same server, in both. */
  static boolean liesAlike(ShardedTable table, ShardedTable other) {
    Placement own = table.placement();
    Placement theirs = other.placement();
    return own != null
        && theirs != null
        && compareAlike(own.keyType().column(), theirs.keyType().column())
        && own.method() == theirs.method()
        && table.rule().bounds().equals(other.rule().bounds())
        && servers(table).equals(servers(other));
  }

  /** Whether each of its physical tables can stand for it as it is. */
  static boolean isUniform(ShardedTable table) {
    return !table.isUnion() && table.change() == null;
  }

  /** Whether MySQL compares the two as it does two values of either. */
  public static boolean compareAlike(Column left, Column right) {
    return left.kind() == right.kind()
        && Objects.equals(collation(left), collation(right))
        && switch (left.kind()) {
          case INTEGER, TEXT, BYTES, DATE, DATETIME, DECIMAL -> true;
          default -> false;
        };
  }

  private static @Nullable String collation(Column column) {
    Collation collation = column.collation();
    return collation == null ? null : collation.name();
  }

  private static List<Server> servers(ShardedTable table) {
    return table.parts().stream().map(TableShard::server).toList();
  }

  private @Nullable Split split() {
    From from = block.from();
    From.Table anchor = anchor(scopes, from);
    List<From.Table> leaders = anchor == null ? List.of() : leaders(scopes, anchor);
    List<From.Table> tables =
        scopes.tables().stream().filter(each -> within.contains(each.named())).toList();
    if (anchor == null
        || leaders.isEmpty()
        || !from.flat()
        || (!anchor.equals(from.tables().get(0))
            && from.tables().stream().anyMatch(each -> !each.using().isEmpty()))
        || !tables.stream().map(scopes::mapped).allMatch(table -> table != null && isUniform(table))
        || !scopes.isComplete(within)) {
      return null;
    }
    KeyLinks links = new KeyLinks(scopes);
    if (!links.liesAlike(leaders)
        || !links
            .following(leaders)
            .containsAll(tables.stream().filter(scopes::isSharded).toList())) {
      return null;
    }
    ShardedTable leading = requireNonNull(scopes.mapped(leaders.get(0)));
    List<Joins.Member> members = from.tables().stream().map(each -> member(each, leading)).toList();
    List<Joins.Member> nested =
        tables.stream()
            .filter(each -> !from.tables().contains(each))
            .map(each -> member(each, leading))
            .toList();
    if (members.stream().anyMatch(each -> each.table().schema().columns().isEmpty())
        || (!nested.isEmpty() && !new Subqueries(scopes, block, within).runAlike())) {
      return null;
    }
    Map<Span, String> renamed = new HashMap<>();
    nested.forEach(each -> renamed.put(each.reference().named(), ""));
    Map<Span, String> labels =
        new HashMap<>(
            renamed.isEmpty() ? renamed : Substitution.keepingLabels(scopes.tokens(), renamed));
    labels.keySet().removeAll(renamed.keySet());
    Joins joins = new Joins(members, effect(members, anchor), nested, Map.copyOf(labels), false);
    From.Table named =
        anchor.name() != null
            ? anchor
            : new From.Table(
                leaders.get(0).name(),
                anchor.alias(),
                anchor.named(),
                anchor.hints(),
                anchor.body(),
                anchor.conditions(),
                false,
                anchor.using());
    return new Split(named, members.get(from.tables().indexOf(anchor)).table(), joins);
  }

  /** The first reference that may read a sharded table. */
  static From.@Nullable Table anchor(Scopes scopes, From from) {
    return from.tables().stream()
        .filter(
            reference ->
                scopes.isCommonTable(reference)
                    || scopes.tables().stream()
                        .anyMatch(
                            each ->
                                reference.named().contains(each.named()) && scopes.isSharded(each)))
        .findFirst()
        .orElse(null);
  }

  /**
   * The sharded references by whose physical tables the rows of a reference can be split, so that
   * each row comes from one position. Empty if they cannot.
   */
  static List<From.Table> leaders(Scopes scopes, From.@Nullable Table reference) {
    if (reference == null || reference.outer()) {
      return List.of();
    }
    Query query = scopes.query(reference);
    return scopes.isSharded(reference)
        ? List.of(reference)
        : query == null || scopes.fields(reference).isEmpty()
            ? List.of()
            : leaders(scopes, reference, query);
  }

  private static List<From.Table> leaders(Scopes scopes, From.Table reference, Query query) {
    if (query.limit() != null) {
      return List.of();
    }
    if (query instanceof QueryBlock inner && new KeyGroups(scopes, inner).splitsByTable()) {
      return leaders(scopes, anchor(scopes, inner.from()));
    }
    if (query instanceof Query.Bracketed bracketed) {
      return leaders(scopes, reference, bracketed.inner());
    }
    if (query instanceof Query.SetOperation operation
        && (operation.unionAll()
            || new DerivedColumns(scopes, reference)
                .of(query).stream().anyMatch(Scopes.Field::splits))) {
      List<List<From.Table>> arms =
          operation.operands().stream().map(arm -> leaders(scopes, reference, arm)).toList();
      return arms.stream().anyMatch(List::isEmpty)
          ? List.of()
          : arms.stream().flatMap(List::stream).toList();
    }
    return List.of();
  }

  private Joins.Member member(From.Table reference, ShardedTable leading) {
    ShardedTable table = scopes.mapped(reference);
    if (table != null) {
      return new Joins.Member(reference, table);
    }
    List<Column> columns = scopes.fields(reference).stream().map(Scopes.Field::column).toList();
    TableSchema schema =
        new TableSchema(
            leading.schema().engine(), leading.schema().collation(), columns, List.of());
    return new Joins.Member(
        reference,
        new ShardedTable(
            leading.rule(),
            schema,
            leading.parts(),
            null,
            List.of(),
            leading.adopted(),
            null,
            List.of(),
            TableTriggers.NONE,
            List.of()),
        true);
  }

  private Joins.Effect effect(List<Joins.Member> members, From.Table anchor) {
    boolean unique =
        anchor.equals(members.get(0).reference())
            && members.stream().noneMatch(Joins.Member::derived)
            && !scopes.tokens().facts().hasCall(Call::isVolatile);
    for (int i = 1; unique && i < members.size(); i++) {
      List<From.Table> earlier = block.from().tables().subList(0, i);
      unique = findsOneRow(scopes, block.from(), members.get(i).reference(), earlier::contains);
    }
    boolean outer = members.stream().skip(1).allMatch(each -> each.reference().outer());
    return !unique
        ? Joins.Effect.REPEATS_ROWS
        : outer ? Joins.Effect.KEEPS_ROWS : Joins.Effect.DROPS_ROWS;
  }

  /** Whether a unique key of a reference must equal columns of some other references. */
  static boolean findsOneRow(
      Scopes scopes, From from, From.Table reference, Predicate<From.Table> given) {
    List<List<Scopes.Field>> pairs = new ArrayList<>();
    reference.conjuncts().forEach(each -> pairs.add(KeyLinks.equated(scopes, each)));
    reference.using().forEach(name -> pairs.add(KeyLinks.using(scopes, from, reference, name)));
    List<String> fixed = new ArrayList<>();
    for (List<Scopes.Field> pair : pairs) {
      for (int i = 0; i < pair.size(); i++) {
        Scopes.Field own = pair.get(i);
        Scopes.Field other = pair.get(1 - i);
        if (own.reference().equals(reference)
            && given.test(other.reference())
            && compareAlike(own.column(), other.column())) {
          fixed.add(own.column().name().toLowerCase(Locale.ROOT));
        }
      }
    }
    ShardedTable table = scopes.mapped(reference);
    return table != null
        && table.parts().stream()
            .allMatch(
                part ->
                    part.schema().indexes().stream()
                        .anyMatch(index -> index.unique() && fixed.containsAll(index.columns())));
  }
}
