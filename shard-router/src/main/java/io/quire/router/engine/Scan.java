package io.quire.router.engine;

import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.From;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Select;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Visibility;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A query over some physical tables of one logical table, and the SQL for each of them.
 *
 * @param order completed with the page key where it starts like it
 */
public record Scan(
    Select select,
    ShardedTable table,
    List<TableShard> parts,
    List<SortKey> order,
    Limit limit,
    Visibility visibility,
    Joins joins) {
  /** A query of one table. */
  public Scan(
      Select select,
      ShardedTable table,
      List<TableShard> parts,
      List<SortKey> order,
      Limit limit,
      Visibility visibility) {
    this(select, table, parts, order, limit, visibility, Joins.NONE);
  }

  /** One statement, and the tables that it reads, in the order in which their rows come. */
  record Statement(List<TableShard> parts, SqlBuilder text) {
    byte[] sql() {
      return text.build();
    }

    Server server() {
      return parts.get(0).server();
    }
  }

  /** The sort key for a column as this query names it, or null if it cannot be merged. */
  public static @Nullable SortKey sortKey(
      Select select, ShardedTable table, Column column, boolean descending) {
    String prefix = SqlBuilder.quoted(select.alias()) + ".";
    String sql = prefix + SqlBuilder.quoted(column.name());
    return SortKey.of(
        column,
        descending,
        sql,
        table.isUnion() ? prefix + epochName(table, column) : SortKey.epochOf(sql));
  }

  /** Whether it may find other rows than all those of its table. */
  public boolean isFiltered() {
    return !select.where().isAlwaysTrue() || joins.effect() != Joins.Effect.KEEPS_ROWS;
  }

  /** All that a row must meet to count. What cannot be followed is an opaque part of it. */
  public Condition condition() {
    if (joins.isEmpty()) {
      return select.where().condition();
    }
    if (joins.isDerived(select.alias())) {
      return Condition.OPAQUE;
    }
    List<Condition> parts = new ArrayList<>();
    for (Expression conjunct : select.where().conjuncts()) {
      boolean own =
          conjunct.columns().stream().allMatch(use -> use.column().belongsTo(select.alias()));
      if (!conjunct.isAlwaysTrue()) {
        parts.add(own ? conjunct.condition() : Condition.OPAQUE);
      }
    }
    if (joins.effect() != Joins.Effect.KEEPS_ROWS) {
      parts.add(Condition.OPAQUE);
    }
    return new Condition.All(parts);
  }

  public Scan over(List<TableShard> fewer) {
    return new Scan(select, table, fewer, order, limit, visibility, joins);
  }

  public Scan sortedBy(List<SortKey> keys) {
    return new Scan(select, table, parts, keys, limit, visibility, joins);
  }

  /** Over those of its tables that are among these, and at least one of them. */
  public Scan within(List<TableShard> allowed) {
    List<TableShard> both = parts.stream().filter(allowed::contains).toList();
    return over(both.isEmpty() ? allowed.subList(0, 1) : both);
  }

  /** All that it reads, with those that are joined. */
  public List<PhysicalTable> physicalTables() {
    List<PhysicalTable> tables = new ArrayList<>();
    for (TableShard part : parts) {
      tables.add(part.table());
      joins.members().forEach(member -> tables.add(member.beside(part).table()));
      joins.nested().forEach(member -> tables.add(member.beside(part).table()));
    }
    return tables;
  }

  /** What {@code *} stands for, or with an alias {@code alias.*}. */
  public List<Joins.Field> star(@Nullable String alias) {
    return joins.isEmpty()
        ? table.schema().visibleColumns().stream()
            .map(column -> new Joins.Field(select.alias(), column))
            .toList()
        : joins.star(alias);
  }

  /** What a star of the select list stands for. */
  public List<Joins.Field> starOf(SelectItem item) {
    return star(item.starTable());
  }

  /** The columns that its filter sets equal to one constant. Only speed may depend on this. */
  public List<Column> fixedColumns() {
    List<Column> fixed = new ArrayList<>();
    for (Condition part : Condition.conjuncts(condition())) {
      if (part instanceof Condition.Test test
          && test.column().belongsTo(select.alias())
          && (test.comparison() == Condition.Comparison.IS_NULL
              || (test.comparison() == Condition.Comparison.IN && test.values().size() == 1))) {
        Column column = table.schema().column(test.column().name());
        if (column != null) {
          fixed.add(column);
        }
      }
    }
    return fixed;
  }

  /** The table, order and limit, for EXPLAIN. */
  public String summary() {
    String keys =
        order.stream()
            .map(key -> key.column().name() + (key.descending() ? " DESC" : ""))
            .collect(Collectors.joining(", "));
    return table.name() + (keys.isEmpty() ? "" : " ORDER BY " + keys) + limit.sql();
  }

  /** Whether the select list is stars and columns, with no expression. */
  public boolean selectsOnlyColumns() {
    return select.items().stream()
        .allMatch(item -> item.isStar() || item.expression().column() != null);
  }

  /** How many columns the client's select list gives. */
  int visibleColumns() {

    return select.items().stream().mapToInt(item -> item.isStar() ? starOf(item).size() : 1).sum();
  }

  /** The client's SELECT and select list, with which a statement starts. */
  public SqlBuilder selectList() {
    Tokens tokens = select.tokens();
    SqlBuilder sql = new SqlBuilder(tokens).addAllBefore(select.items().get(0).whole().from());
    String separator = "";
    for (SelectItem item : select.items()) {
      sql.add(separator);
      separator = ", ";
      // A star must show neither a union's helper columns nor those that only some tables have.
      Span span = item.whole();
      if ((table.isUnion() || table.change() != null)
          && item.isStar()
          && (item.starTable() == null || select.alias().equals(item.starTable()))) {
        sql.add(
            table.schema().visibleColumns().stream()
                .map(column -> SqlBuilder.quoted(column.name()))
                .collect(Collectors.joining(", ")));
      } else {
        sql.add(span).add(joins.labels().getOrDefault(span.end(), ""));
      }
    }
    return sql;
  }

  /** A statement's start that selects the gateway's own expressions. */
  public SqlBuilder selecting(String expressions) {
    return new SqlBuilder(select.tokens()).add("SELECT " + expressions);
  }

  /**
   * Adds FROM and WHERE.
   *
   * @param condition the gateway's own, beside the client's; may be empty
   * @param inKeyOrder whether to insist on the index that gives the sort order, if no filter could
   *     use a better one; left alone, MySQL may scan and sort instead
   */
  public SqlBuilder from(SqlBuilder sql, TableShard part, String condition, boolean inKeyOrder) {
    Index index =
        inKeyOrder
                && select.where().isAlwaysTrue()
                && joins.effect() != Joins.Effect.REPEATS_ROWS
                && select.hints().isEmpty()
            ? part.indexFor(order, List.of())
            : null;
    return from(sql, part, condition, index);
  }

  /**
   * The same, with the index to insist on. That takes the place of the client's hints, except in a
   * join, which keeps those.
   */
  SqlBuilder from(SqlBuilder sql, TableShard part, String condition, @Nullable Index forced) {
    Index index = joins.isEmpty() || select.hints().isEmpty() ? forced : null;
    String hint = index == null ? " " : " FORCE INDEX (" + SqlBuilder.quoted(index.name()) + ")";
    String alias = " AS " + SqlBuilder.quoted(select.alias());
    if (!joins.isEmpty()) {
      sql.replacing(joined(part, hint)).add(" FROM ").add(select.from().span());
    } else {
      sql.add(
              " FROM "
                  + (table.isUnion()
                      ? "(" + projection(part) + hint + ")" + alias
                      : part.sql() + alias + hint))
          .add(index == null ? select.hints() : Span.EMPTY);
    }
    boolean where = !select.where().isEmpty();
    if (where) {
      sql.add(" WHERE (").add(select.where()).add(")");
    }
    if (!condition.isEmpty()) {
      sql.add((where ? " AND " : " WHERE ") + condition);
    }
    return joins.wholeGroups() ? sql.add(" ").add(select.grouping()) : sql;
  }

  private Map<Span, String> joined(TableShard part, String hint) {
    Map<Span, String> names = new HashMap<>(joins.labels());
    // The select list has its own already, and a part of it that is used elsewhere must get none.
    select.items().forEach(item -> names.remove(item.whole().end()));
    for (Joins.Member member : joins.members()) {
      From.Table reference = member.reference();
      if (!member.derived()) {
        names.put(
            reference.named(),
            Joins.aliased(member.beside(part).sql(), reference).stripTrailing()
                + (reference.alias().equals(select.alias()) ? hint : " "));
      }
    }
    for (Joins.Member member : joins.nested()) {
      names.put(
          member.reference().named(), Joins.aliased(member.beside(part).sql(), member.reference()));
    }
    return names;
  }

  public String orderSql() {
    return order.isEmpty()
        ? ""
        : order.stream().map(SortKey::orderSql).collect(Collectors.joining(", ", " ORDER BY ", ""));
  }

  /** The ORDER BY clause as one physical table needs it. */
  public String orderSql(TableShard part) {
    return orderSql() + part.endOfOrder(order);
  }

  /** The sort key's values, as a select list. */
  public String orderValuesSql() {
    return order.stream().map(SortKey::valueSql).collect(Collectors.joining(", "));
  }

  /**
   * A statement for each table, or one for each server where its statements would not share a
   * snapshot.
   */
  List<Statement> statements(Function<TableShard, SqlBuilder> written) {
    KeyList keys = KeyList.of(this);
    Function<TableShard, SqlBuilder> query =
        keys == null ? written : keys.narrowing(written, select.tokens());
    if (visibility != Visibility.PER_STATEMENT) {
      return parts.stream()
          .map(
              part ->
                  new Statement(List.of(part), query.apply(part).add(" ").add(select.locking())))
          .toList();
    }
    List<Statement> statements = new ArrayList<>();
    for (List<TableShard> together :
        parts.stream()
            .collect(
                Collectors.groupingBy(TableShard::server, LinkedHashMap::new, Collectors.toList()))
            .values()) {
      SqlBuilder sql = new SqlBuilder(select.tokens());
      together.forEach(
          part ->
              sql.add(part.equals(together.get(0)) ? "(" : " UNION ALL (")
                  .add(query.apply(part).build())
                  .add(")"));
      statements.add(new Statement(together, sql));
    }
    return statements;
  }

  /** The table with the union's columns and types. MySQL merges it into the query around it. */
  private String projection(TableShard part) {
    StringJoiner columns = new StringJoiner(", ", "SELECT ", " FROM " + part.sql());
    for (Column column : table.schema().columns()) {
      String name = SqlBuilder.quoted(column.name());
      columns.add(part.casts().getOrDefault(column.name(), name) + " AS " + name);
      if (column.kind() == TypeKind.TIMESTAMP) {
        // From outside a derived table, UNIX_TIMESTAMP sees only the ambiguous local time.
        columns.add(SortKey.epochOf(name) + " AS " + epochName(table, column));
      }
    }
    return columns.toString();
  }

  /** The column of a union that holds a TIMESTAMP's seconds since 1970. */
  public static String epochName(ShardedTable table, Column column) {
    return OwnNames.PREFIX + "_epoch_" + table.schema().columns().indexOf(column);
  }
}
