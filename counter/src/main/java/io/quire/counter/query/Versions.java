package io.quire.counter.query;

import static java.util.stream.Collectors.joining;

import io.quire.counter.store.CounterTable;
import io.quire.counter.store.CounterTables;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * The versions of a query's tables in its snapshot. Two reads that find the same text for a table
 * see the same rows in it.
 */
public final class Versions {
  /**
   * Tells a server from its replicas and its copies. MariaDB has no UUID, and skips the comment.
   */
  public static final String SERVER_SQL =
      "@@server_id, @@hostname, @@port /*!50700 , @@server_uuid */";

  /**
   * Variables that change what a filter means, and that a session may have from its server alone.
   */
  private static final String DEFAULTS_SQL =
      "@@sql_mode, @@time_zone, @@div_precision_increment, @@default_week_format, @@lc_time_names";

  private Versions() {}

  /** One round. By position, for the tables whose counters are ready and count writes. */
  public static Future<Map<Integer, String>> read(
      Scan scan, Connections connections, Catalog catalog) {
    return new CounterStatements(scan, (sql, part) -> sql.add(sql(scan, part)), false)
        .readTrusted(connections, catalog)
        .map(
            tables -> {
              Map<Integer, String> versions = new HashMap<>();
              for (TableShard part : scan.parts()) {
                List<TextRow> rows = tables.get(part.position());
                if (rows != null) {
                  long salt = catalog.untrustedCounters().salt(part.table());
                  versions.put(part.position(), text(rows.get(0)) + " " + salt);
                }
              }
              return versions;
            });
  }

  /**
   * All that tells the state of a table's rows. Beside the incarnation and the sum of its writes
   * that is the server and its run, since UUID_SHORT() starts from the second in which the server
   * did. The date is there since a TIME that is compared with a date is taken for today's.
   */
  private static String sql(Scan scan, TableShard part) {
    String writes =
        "SELECT SUM(IF(%1$s = %2$s, %3$s, CRC32(%4$s)))%5$s WHERE %1$s = %2$s OR %1$s > %6$s"
            .formatted(
                CounterTable.KIND,
                CounterTable.WRITES,
                CounterTable.ROWS,
                CounterTable.ID,
                CounterStatements.fromCounter(scan, part),
                CounterTable.HEADER);
    return """
    SELECT %s, incarnation, (%s) MOD %s, UUID_SHORT() >> 24, CURDATE(), %s, %s \
    FROM %s.%s WHERE table_name = %s AND counts_writes = 1\
    """
        .formatted(
            part.position(),
            writes,
            CounterTables.VERSIONS,
            SERVER_SQL,
            DEFAULTS_SQL,
            SqlBuilder.quoted(part.table().database().name()),
            CounterTables.READY,
            SqlBuilder.literal(part.table().name()));
  }

  private static String text(TextRow row) {
    return IntStream.range(1, row.size()).mapToObj(row::textOrNull).collect(joining(" "));
  }
}
