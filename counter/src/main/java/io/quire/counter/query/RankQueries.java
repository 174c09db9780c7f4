package io.quire.counter.query;

import static io.quire.counter.query.CounterStatements.ALL_ROWS;
import static io.quire.counter.query.CounterStatements.MOST_PREPARED_TABLES;
import static io.quire.counter.store.CounterTable.COMBINATION;
import static io.quire.counter.store.CounterTable.DATA;
import static io.quire.counter.store.CounterTable.HEADER;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.MOST_DELTAS;
import static io.quire.counter.store.CounterTable.NODE;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.SCOPE;
import static java.util.stream.Collectors.joining;

import io.quire.counter.rank.RankOrder;
import io.quire.counter.store.Header;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.StatementTemplate;
import io.quire.router.backend.Values;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * The statements that read rank trees, each for the tables of one server. A row of their results
 * has its table's position, a kind, an id, a number and bytes.
 */
record RankQueries(Scan scan, Coverage coverage, RankOrder order) {
  /** The kind of a group of family 0. It has its scope, its combination, and 1 if it is wanted. */
  static final int FIRST_GROUP = 1_000;

  /** The most nodes of one table that are read on a guess. */
  static final int GUESSED_NODES = 10;

  /**
   * Reads each table's header, the groups that the filter may ask for, and some nodes.
   *
   * @param nodes at least one for each table
   */
  Future<List<TextRow>> open(
      Map<TableShard, List<Long>> nodes, boolean deltas, Connections connections) {
    boolean prepared = coverage.groupColumns().isEmpty() && nodes.size() <= MOST_PREPARED_TABLES;
    List<byte[]> pieces = new ArrayList<>();
    long[] values = new long[prepared ? nodes.size() * GUESSED_NODES : 0];
    SqlBuilder sql = builder();
    String data =
        ", IF(" + KIND + " > " + HEADER + ", " + order.keySql(prefix()) + ", " + DATA + ")";
    String separator = "";
    for (Map.Entry<TableShard, List<Long>> table : nodes.entrySet()) {
      TableShard part = table.getKey();
      List<Long> ids = table.getValue();
      sql.add(separator + "(SELECT " + part.position() + ", " + KIND + ", " + ID + ", " + ROWS)
          .add(data)
          .add(fromNodes(part));
      for (int i = 0; prepared && i < GUESSED_NODES; i++) {
        values[pieces.size()] = ids.get(Math.min(i, ids.size() - 1));
        pieces.add(sql.add(i == 0 ? "" : ", ").build());
        sql = builder();
      }
      sql.add((prepared ? "" : listed(ids)) + ") OR " + KIND + " = " + HEADER);
      if (deltas) {
        coverage.addGroups(sql.add(" OR " + KIND + " > " + HEADER + " AND " + ROWS + " <> 0 AND "));
      }
      sql.add(" LIMIT " + (GUESSED_NODES + MOST_DELTAS + 2) + ")");
      separator = " UNION ALL ";
      addGroups(sql, part);
    }
    pieces.add(sql.add(nodes.size() > 1 || !prepared ? ALL_ROWS : "").build());
    Connection connection = connections.to(nodes.keySet().iterator().next().server());
    List<TextRow> rows = new ArrayList<>();
    RowSink sink = row -> rows.add(new TextRow(row));
    return (prepared
            ? connection.query(new StatementTemplate(pieces), new Values(values), sink)
            : connection.query(pieces.get(0), sink))
        .map(rows);
  }

  /** A scoped column's groups are read only for one value, since two would have two trees. */
  private void addGroups(SqlBuilder sql, TableShard part) {
    if (coverage.groupColumns().isEmpty()) {
      return;
    }
    addFamily(sql, part, Header.WHOLE_TABLE);
    for (Column column : coverage.groupColumns()) {
      if (coverage.pinnedValues(column) == 1) {
        addFamily(sql, part, 1 + scan.table().countBy().indexOf(column));
        coverage.addPinned(sql.add(" AND "), column);
      }
    }
  }

  private void addFamily(SqlBuilder sql, TableShard part, int family) {
    sql.add(" UNION ALL SELECT " + part.position() + ", " + (FIRST_GROUP + family) + ", ")
        .add(SCOPE + ", " + COMBINATION + ", IF(");
    coverage
        .addGroups(sql)
        .add(", X'31', X'30')" + CounterStatements.fromGroups(scan, part, family));
  }

  byte[] nodes(Map<TableShard, List<Long>> nodes) {
    return union(
        nodes.keySet(),
        (sql, part) ->
            sql.add("SELECT %s, %s, %s, 0, %s".formatted(part.position(), KIND, ID, DATA))
                .add(fromNodes(part) + listed(nodes.getOrDefault(part, List.of())) + ")"));
  }

  /**
   * Counts rows with the client's own filter. Each row has a table's position, the place of a
   * condition in its list, and the count.
   *
   * @param conditions an empty one stands for all rows
   */
  byte[] counts(Map<TableShard, List<String>> conditions) {
    String implied = coverage.impliedRangeSql();
    return union(
        conditions.keySet(),
        (sql, part) -> {
          List<String> own = conditions.getOrDefault(part, List.of());
          for (int i = 0; i < own.size(); i++) {
            sql.add(i == 0 ? "" : " UNION ALL ")
                .add("SELECT " + part.position() + ", " + i + ", COUNT(*)");
            String both = own.get(i).isEmpty() || implied.isEmpty() ? "" : " AND ";
            scan.from(sql, part, own.get(i) + both + implied, false);
          }
        });
  }

  private byte[] union(Collection<TableShard> parts, BiConsumer<SqlBuilder, TableShard> arm) {
    return new CounterStatements(scan, arm, false).sql(parts);
  }

  private String fromNodes(TableShard part) {
    return CounterStatements.fromCounter(scan, part)
        + " WHERE "
        + KIND
        + " = "
        + NODE
        + " AND "
        + ID
        + " IN (";
  }

  private static String listed(List<Long> ids) {
    return ids.stream().map(String::valueOf).collect(joining(", "));
  }

  private String prefix() {
    return SqlBuilder.quoted(scan.select().alias()) + ".";
  }

  private SqlBuilder builder() {
    return new SqlBuilder(scan.select().tokens());
  }
}
