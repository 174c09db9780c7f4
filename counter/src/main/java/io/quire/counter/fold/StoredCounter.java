package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.COMBINATION;
import static io.quire.counter.store.CounterTable.DATA;
import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.HEADER;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.NODE;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.SCOPE;
import static java.util.stream.Collectors.joining;

import io.quire.counter.rank.RankOrder;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTable;
import io.quire.counter.store.Header;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** One physical table's counter, with the SQL that folding and building have in common. */
record StoredCounter(
    PhysicalTable table,
    List<RankOrder> orders,
    List<CountedColumn> countBy,
    boolean countsWrites) {
  /** A scoped column with more values than this is partial. */
  static final int MOST_COMPLETE_SCOPES = 1_000;

  /** A partial column's value gets a scope when it has this many rows. */
  static final int LARGE_VALUE_ROWS = 512;

  /** Any value that a table holds must be comparable, and storable in a group. */
  static final String MODE_SQL =
      "SET SESSION sql_mode = 'NO_ENGINE_SUBSTITUTION,ALLOW_INVALID_DATES'";

  static final String AT_HEADER = KIND + " = " + HEADER + " AND " + ID + " = 0";

  private static final int MOST_ROWS_AT_ONCE = 10_000;
  private static final int LEAST_ROWS_AT_ONCE = 200;
  private static final int MOST_VALUE_BYTES = 16 << 20;

  static StoredCounter of(PhysicalTable table, CounterLayout layout) {
    return new StoredCounter(
        table,
        layout.orders(),
        IntStream.range(0, layout.countBy().size())
            .mapToObj(place -> new CountedColumn(layout.countBy().get(place), 1 + place))
            .toList(),
        layout.countsWrites());
  }

  String tableSql() {
    return SqlBuilder.quoted(table.name());
  }

  String counterSql() {
    return SqlBuilder.quoted(CounterTable.name(table.name()));
  }

  String groupsSql() {
    return SqlBuilder.quoted(CounterTable.groupsName(table.name()));
  }

  boolean hasGroups() {
    return !countBy.isEmpty();
  }

  /** Its own one or two tables, for a FROM clause. */
  String ownTablesSql() {
    return counterSql() + (hasGroups() ? ", " + groupsSql() : "");
  }

  List<String> signatures() {
    return orders.stream().map(RankOrder::signature).toList();
  }

  List<String> countByNames() {
    return countBy.stream().map(CountedColumn::name).toList();
  }

  /** Whether the stored counts were made for these orders and columns. */
  boolean fits(Header header) {
    return header.orders().equals(signatures()) && header.countBy().equals(countByNames());
  }

  List<CountedColumn> columnsNamed(Collection<String> names) {
    return countBy.stream().filter(column -> names.contains(column.name())).toList();
  }

  /** How many ids a scope takes: one for the root of each tree, and at least its own. */
  int scopeIds() {
    return Math.max(1, orders.size());
  }

  /** How many rows with values may be held in memory together. */
  int rowsAtOnce() {
    long bytes = 1 + countBy.stream().mapToLong(CountedColumn::longestValue).sum();
    return (int)
        Math.max(LEAST_ROWS_AT_ONCE, Math.min(MOST_ROWS_AT_ONCE, MOST_VALUE_BYTES / bytes));
  }

  /** The greatest id of a node. It may be above the header's, after a build that was cut short. */
  String lastIdSql() {
    return "IFNULL((SELECT MAX(%s) FROM %s WHERE %s = %s), 0)"
        .formatted(ID, counterSql(), KIND, NODE);
  }

  Map<Long, byte[]> readNodes(AdminConnection shard, List<Long> ids) {
    Map<Long, byte[]> nodes = new HashMap<>();
    for (Row row :
        shard.rows(
            "SELECT %s, HEX(%s) FROM %s WHERE %s = %s AND %1$s IN (%s)"
                .formatted(ID, DATA, counterSql(), KIND, NODE, listed(ids)))) {
      nodes.put(row.number(0), HexFormat.of().parseHex(row.text(1)));
    }
    return nodes;
  }

  /** To be followed by rows from {@link #row}. */
  String insertSql() {
    return "INSERT INTO %s (%s, %s, %s, %s) VALUES ".formatted(counterSql(), KIND, ID, ROWS, DATA);
  }

  static String row(int kind, long id, long rows, byte[] data) {
    return "(" + kind + "," + id + "," + rows + "," + literal(data) + ")";
  }

  /** To be followed by rows from {@link Combinations}. */
  String insertGroupsSql() {
    return "INSERT INTO %s (%s, %s, %s, %s, %s, %s) VALUES "
        .formatted(
            groupsSql(),
            FAMILY,
            ID,
            SCOPE,
            COMBINATION,
            ROWS,
            countBy.stream().map(column -> column.sql("")).collect(joining(", ")));
  }

  static String literal(byte[] data) {
    return "X'" + HexFormat.of().formatHex(data) + "'";
  }

  static String listed(Collection<Long> numbers) {
    return numbers.stream().map(String::valueOf).collect(joining(","));
  }
}
