package io.quire.counter.query;

import static java.util.stream.Collectors.joining;

import io.quire.counter.store.CounterTable;
import io.quire.counter.verify.CounterGuard;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Asks one query of many tables' counters, as a UNION ALL for each server. Each row starts with its
 * table's position.
 *
 * @param steady whether the text has none of the client's constants, and is worth keeping prepared
 */
record CounterStatements(Scan scan, BiConsumer<SqlBuilder, TableShard> query, boolean steady) {
  /** A statement that is kept prepared takes memory on its server for each of its tables. */
  static final int MOST_PREPARED_TABLES = 32;

  /** A client's sql_select_limit would cut the result short. */
  static final String ALL_ROWS = " LIMIT " + Long.MAX_VALUE;

  /**
   * No counter table, one newer than the snapshot or with other columns, or no right to read it. Or
   * a constant that does not go with its column's collation, which the real statement must say. Or
   * more rows than the client's max_join_size allows.
   */
  static final int[] UNUSABLE = {
    SqlError.NO_SUCH_TABLE, 1412, 1054, 1142, 1267, 1270, 1271, 3854, 3988, 1104
  };

  /** A far longer UNION could overrun the stack of MySQL's parser. */
  private static final int MOST_TABLES = 128;

  /** A counter's table under the client's alias. On stale statistics MySQL would scan it. */
  static String fromCounter(Scan scan, TableShard part) {
    return " FROM " + CounterTable.sql(part.table()) + as(scan) + " FORCE INDEX (PRIMARY)";
  }

  /** One family of its groups, up to the WHERE clause's first condition. */
  static String fromGroups(Scan scan, TableShard part, int family) {
    return " FROM %s%s WHERE %s = %s"
        .formatted(CounterTable.groupsSql(part.table()), as(scan), CounterTable.FAMILY, family);
  }

  private static String as(Scan scan) {
    return " AS " + SqlBuilder.quoted(scan.select().alias());
  }

  /** One round. By position, the rows of those tables whose counters may be believed. */
  Future<Map<Integer, List<TextRow>>> readTrusted(Connections connections, Catalog catalog) {
    Future<List<TableShard>> trusted = CounterGuard.trusted(scan, connections, catalog);
    Future<List<List<TextRow>>> read =
        Steps.together(
            batches(scan.parts()),
            batch -> readUsable(batch, trusted, some -> read(some, connections)));
    return Future.join(trusted, read)
        .map(
            ignored -> {
              Map<Integer, List<TextRow>> rows =
                  read.result().stream()
                      .flatMap(List::stream)
                      .collect(
                          Collectors.groupingBy(
                              row -> (int) row.number(0), HashMap::new, Collectors.toList()));
              rows.keySet().retainAll(positions(trusted.result()));
              return rows;
            });
  }

  private Future<List<TextRow>> read(List<TableShard> batch, Connections connections) {
    Connection connection = connections.to(batch.get(0).server());
    return steady && batch.size() <= MOST_PREPARED_TABLES
        ? connection.rowsAgain(sql(batch), true)
        : connection.rows(sql(batch));
  }

  /**
   * One table without a counter fails a statement for all, so the trusted ones are asked again.
   * Gives no rows if none can be read.
   */
  static Future<List<TextRow>> readUsable(
      List<TableShard> batch,
      Future<List<TableShard>> trusted,
      Function<List<TableShard>, Future<List<TextRow>>> read) {
    return read.apply(batch)
        .recover(
            failure -> {
              if (!SqlError.is(failure, UNUSABLE)) {
                return Future.failedFuture(failure);
              }
              return trusted.compose(
                  ready -> {
                    Set<Integer> positions = positions(ready);
                    List<TableShard> fewer =
                        batch.stream().filter(part -> positions.contains(part.position())).toList();
                    return fewer.isEmpty() || fewer.size() == batch.size()
                        ? Future.succeededFuture(List.of())
                        : readUsable(fewer, trusted, read);
                  });
            });
  }

  /** For tables whose counters have answered in this snapshot already. */
  Future<?> send(List<TableShard> parts, Connections connections, Consumer<TextRow> reader) {
    return Steps.together(
        batches(parts),
        batch ->
            connections
                .to(batch.get(0).server())
                .query(sql(batch), row -> reader.accept(new TextRow(row))));
  }

  List<ExplainNode> describe(List<TableShard> parts) {
    return batches(parts).stream()
        .map(
            batch ->
                ExplainNode.sql(
                    batch.stream().map(TableShard::toString).collect(joining(", ", "", ": ")),
                    sql(batch),
                    scan.select().tokens().dialect().charset()))
        .toList();
  }

  byte[] sql(Collection<TableShard> batch) {
    SqlBuilder sql = new SqlBuilder(scan.select().tokens());
    String separator = "";
    for (TableShard part : batch) {
      query.accept(sql.add(separator), part);
      separator = " UNION ALL ";
    }
    return sql.add(ALL_ROWS).build();
  }

  /** The tables of each are on one server, and few enough for one statement. */
  static List<List<TableShard>> batches(Collection<TableShard> parts) {
    List<List<TableShard>> batches = new ArrayList<>();
    Map<Server, List<TableShard>> open = new HashMap<>();
    for (TableShard part : parts) {
      List<TableShard> batch = open.get(part.server());
      if (batch == null || batch.size() == MOST_TABLES) {
        batch = new ArrayList<>();
        batches.add(batch);
        open.put(part.server(), batch);
      }
      batch.add(part);
    }
    return batches;
  }

  static Set<Integer> positions(Collection<TableShard> parts) {
    return parts.stream().map(TableShard::position).collect(Collectors.toSet());
  }
}
