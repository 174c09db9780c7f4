package io.quire.router.write.foreignkey;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.copy.RowCopier;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.Execution;
import io.quire.router.engine.MoveWatch;
import io.quire.router.planner.Planner;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.quire.router.write.HomeWrite;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.ShardWrites;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Finds and locks the rows of a table that have given values in a foreign key's columns, in the
 * writer's transaction. Each query names its index, so that it locks no other rows, and so that a
 * reader and a writer of one row meet in the same index.
 *
 * <p>A value is a list of constants, one for each column, none of them NULL.
 */
record KeySearch(ShardedTable table, List<String> key, Planner planner, Execution execution) {
  /** Longer lists of alternatives cost MySQL's optimizer more than they save. */
  static final int MOST_VALUES = 200;

  /** Over all physical tables, in one round of queries. */
  private static final int MOST_ROWS = 10_000;

  private static final String SHARED = " LOCK IN SHARE MODE";
  private static final String EXCLUSIVE = " FOR UPDATE";

  KeySearch {
    if (table.placement() == null) {
      HomeWrite.requireReachable(table, execution);
    }
  }

  /** Locks the rows of these values for sharing, and gives the values that have none. */
  Future<Set<List<String>>> missing(Collection<List<String>> values) {
    Set<List<String>> missing = new LinkedHashSet<>(values);
    int size = Math.max(1, Math.min(MOST_VALUES, MOST_ROWS / table.parts().size()));
    return Steps.inTurn(chunks(List.copyOf(missing), size), some -> lockShared(some, missing))
        .map(missing);
  }

  /**
   * A locking read of a table that lacks a value locks a gap, and so stops inserts of other values.
   * So where the value does not tell its table, a read that locks nothing goes first.
   */
  private Future<?> lockShared(List<List<String>> values, Set<List<String>> missing) {
    return place(values)
        .compose(
            placed -> {
              boolean spread = isSpread(placed, values);
              return (spread
                      ? locate(placed).compose(likely -> lockFound(likely, missing))
                      : Future.succeededFuture())
                  .compose(
                      ignored ->
                          spread && !missing.isEmpty()
                              ? MoveWatch.locking(
                                  table,
                                  table.parts(),
                                  execution,
                                  () -> lockFound(placed, missing).mapEmpty())
                              : lockFound(placed, missing).mapEmpty());
            });
  }

  private static boolean isSpread(
      Map<Integer, List<List<String>>> placed, List<List<String>> values) {
    return placed.values().stream().mapToInt(List::size).sum() > values.size();
  }

  /** For each value that has or may have a row, the lock on that row. The values must differ. */
  Future<List<ParentLocks.Lock>> locksOn(List<List<String>> values) {
    return place(values)
        .compose(
            placed -> isSpread(placed, values) ? locate(placed) : Future.succeededFuture(placed))
        .map(
            likely -> {
              Map<List<String>, ParentLocks.Lock> locks = new LinkedHashMap<>();
              likely.forEach(
                  (position, some) ->
                      some.forEach(
                          value -> locks.put(value, lockOn(table.parts().get(position), value))));
              return List.copyOf(locks.values());
            });
  }

  private ParentLocks.Lock lockOn(TableShard part, List<String> value) {
    return new ParentLocks.Lock(
        part, "EXISTS (SELECT 1" + from(part, List.of(value)) + SHARED + ")");
  }

  private Future<?> lockFound(Map<Integer, List<List<String>>> placed, Set<List<String>> missing) {
    Map<Integer, List<List<String>>> open = new TreeMap<>();
    placed.forEach(
        (part, values) -> {
          List<List<String>> left = values.stream().filter(missing::contains).toList();
          if (!left.isEmpty()) {
            open.put(part, left);
          }
        });
    return locking(open.keySet(), part -> matches(part, valuesOf(part, open)) + SHARED)
        .onSuccess(rows -> rows.forEach(row -> missing.removeAll(matched(row, open))));
  }

  /** Uncommitted rows count, since they may be the writer's own. */
  private Future<Map<Integer, List<List<String>>>> locate(Map<Integer, List<List<String>>> placed) {
    Settings uncommitted =
        settings()
            .with(
                settings()
                    .variables()
                    .with(
                        execution.catalog().facts().isolationVariable(),
                        Isolation.READ_UNCOMMITTED.variableValue()));
    Map<Integer, List<List<String>>> found = new TreeMap<>();
    return Steps.inTurn(
            byServer(placed.keySet()).entrySet(),
            server ->
                execution
                    .transactions()
                    .aside(
                        server.getKey(),
                        uncommitted,
                        connection ->
                            union(
                                connection,
                                server.getValue(),
                                part -> matches(part, valuesOf(part, placed))))
                    .onSuccess(
                        rows ->
                            rows.forEach(
                                row ->
                                    found
                                        .computeIfAbsent(partOf(row), part -> new ArrayList<>())
                                        .addAll(matched(row, placed)))))
        .map(found);
  }

  /** One row may match several texts, so each row has a digit for each value. */
  private String matches(TableShard part, List<List<String>> values) {
    return "SELECT DISTINCT %s, CAST(CONCAT(%s) AS BINARY)%s"
        .formatted(
            part.position(),
            values.stream().map(this::condition).collect(joining(", ")),
            from(part, values));
  }

  private static List<List<String>> matched(TextRow row, Map<Integer, List<List<String>>> asked) {
    List<List<String>> values = requireNonNull(asked.get(partOf(row)));
    String digits = row.text(1);
    return IntStream.range(0, values.size())
        .filter(i -> digits.charAt(i) == '1')
        .mapToObj(values::get)
        .toList();
  }

  /** Whether any row has one of these values. */
  Future<Boolean> findsAny(List<List<String>> values) {
    return place(values)
        .compose(
            placed ->
                locking(
                    placed.keySet(),
                    part -> "SELECT 1" + from(part, valuesOf(part, placed)) + " LIMIT 1" + SHARED))
        .map(rows -> !rows.isEmpty());
  }

  /**
   * For rows that are locked already, and about to lose these values. {@link #missing} locks only
   * the entry of a secondary index, which their own locks leave free.
   */
  Future<?> lockIndexEntries(List<RowChange> rows) {
    Map<Integer, List<List<String>>> placed = new TreeMap<>();
    for (RowChange row : rows) {
      Index index = KeyedTables.indexOn(row.part().schema(), key);
      List<String> value = valueOf(requireNonNull(row.before()));
      if (index != null && !index.isPrimary() && value != null) {
        placed.computeIfAbsent(row.part().position(), part -> new ArrayList<>()).add(value);
      }
    }
    return locking(
        placed.keySet(),
        part -> "SELECT COUNT(*)" + from(part, valuesOf(part, placed)) + EXCLUSIVE);
  }

  /**
   * Locks the rows of these values for writing, and hands them on a page at a time, as deletes.
   *
   * @param columns what to read of them, with all of the table's {@link KeyedTables#identity}
   */
  Future<Void> forEachPage(
      List<List<String>> values, List<Column> columns, Function<List<RowChange>, Future<?>> page) {
    return place(values)
        .compose(
            placed ->
                Steps.attempt(
                    () -> {
                      Map<Integer, Row> last = new HashMap<>();
                      return Steps.repeat(
                          () -> !placed.isEmpty(),
                          () ->
                              nextPage(placed, last, columns)
                                  .compose(rows -> page.apply(rows).mapEmpty()));
                    }));
  }

  /** Notes each table's last row, and drops the tables that have no more. */
  private Future<List<RowChange>> nextPage(
      Map<Integer, List<List<String>>> placed, Map<Integer, Row> last, List<Column> columns) {
    int limit = Math.max(1, MOST_ROWS / placed.size());
    List<Column> order = KeyedTables.identity(table);
    Function<TableShard, String> query =
        part ->
            "SELECT %s, %s%s%s ORDER BY %s LIMIT %s%s"
                .formatted(
                    part.position(),
                    RowCopier.selectList(columns),
                    from(part, valuesOf(part, placed)),
                    after(last.get(part.position()), order),
                    sortKeys(order),
                    limit,
                    EXCLUSIVE);
    return locking(placed.keySet(), query)
        .map(
            found -> {
              List<RowChange> rows = new ArrayList<>();
              Map<Integer, Integer> counts = new HashMap<>();
              for (TextRow each : found) {
                Row row = row(each, columns);
                rows.add(new RowChange(table.parts().get(partOf(each)), row, null));
                last.put(partOf(each), row);
                counts.merge(partOf(each), 1, Integer::sum);
              }
              placed.keySet().removeIf(part -> counts.getOrDefault(part, 0) < limit);
              return rows;
            });
  }

  private Row row(TextRow found, List<Column> columns) {
    ServerFacts facts = execution.catalog().facts();
    return new Row(
        columns,
        IntStream.range(0, columns.size())
            .mapToObj(i -> ValueCodec.constant(columns.get(i), found.bytes(i + 1), facts))
            .toList());
  }

  /** Local time does not tell all instants apart. */
  private static String sortKeys(List<Column> order) {
    return order.stream()
        .map(
            column ->
                column.kind() == TypeKind.TIMESTAMP || column.kind() == TypeKind.ORDINAL
                    ? ValueCodec.selectSql(column)
                    : SqlBuilder.quoted(column.name()))
        .collect(joining(", "));
  }

  private static String after(@Nullable Row last, List<Column> order) {
    return last == null
        ? ""
        : order.stream()
            .map(
                column ->
                    column.kind() == TypeKind.TIMESTAMP
                        ? ValueCodec.epoch(last.constant(column))
                        : last.constant(column))
            .collect(joining(", ", " AND (" + sortKeys(order) + ") > (", ")"));
  }

  /** A row's value in the key's columns. Null if any is NULL, which matches nothing. */
  @Nullable List<String> valueOf(Row row) {
    return valueOf(row, KeyedTables.columns(table, key));
  }

  static @Nullable List<String> valueOf(Row row, List<Column> columns) {
    return columns.stream().anyMatch(row::isNull)
        ? null
        : columns.stream().map(row::constant).toList();
  }

  String conditionOfAny(List<List<String>> values) {
    return values.stream().map(this::condition).collect(joining(" OR ", "(", ")"));
  }

  private String condition(List<String> value) {
    List<Column> columns = KeyedTables.columns(table, key);
    return new Row(columns, value).condition(columns);
  }

  /** Without a visible index on the key, it is the primary key in which all must meet. */
  private String from(TableShard part, List<List<String>> values) {
    Index index = KeyedTables.indexOn(part.schema(), key);
    String hint =
        index != null ? " FORCE INDEX (" + SqlBuilder.quoted(index.name()) + ")" : " USE INDEX ()";
    return " FROM " + part.sql() + hint + " WHERE " + conditionOfAny(values);
  }

  private Future<Map<Integer, List<List<String>>>> place(List<List<String>> values) {
    return new KeyPlacement(table, key, planner, execution).place(values);
  }

  /** Server by server in the map's order, so that two writers take their locks alike. */
  private Future<List<TextRow>> locking(Set<Integer> parts, Function<TableShard, String> query) {
    List<TextRow> rows = new ArrayList<>();
    return Steps.inTurn(
            byServer(parts).entrySet(),
            server ->
                execution
                    .transactions()
                    .reads()
                    .readOne(
                        server.getKey(),
                        settings(),
                        Visibility.LOCKED,
                        connection -> union(connection, server.getValue(), query))
                    .onSuccess(rows::addAll))
        .map(rows);
  }

  private static Future<List<TextRow>> union(
      Connection connection, List<TableShard> parts, Function<TableShard, String> query) {
    return connection.rows(
        connection.encode(parts.stream().map(query).collect(joining(") UNION ALL (", "(", ")"))));
  }

  private Settings settings() {
    Settings settings = execution.settings();
    return settings.with(settings.variables().withExactFloats(false).without("sql_select_limit"));
  }

  private Map<Server, List<TableShard>> byServer(Set<Integer> parts) {
    return parts.stream()
        .map(table.parts()::get)
        .sorted(ShardWrites.byServer(execution))
        .collect(groupingBy(TableShard::server, LinkedHashMap::new, Collectors.toList()));
  }

  private static List<List<String>> valuesOf(
      TableShard part, Map<Integer, List<List<String>>> placed) {
    return requireNonNull(placed.get(part.position()));
  }

  private static int partOf(TextRow row) {
    return (int) row.number(0);
  }

  static <T> List<List<T>> chunks(List<T> all, int size) {
    return IntStream.iterate(0, from -> from < all.size(), from -> from + size)
        .mapToObj(from -> all.subList(from, Math.min(all.size(), from + size)))
        .toList();
  }
}
