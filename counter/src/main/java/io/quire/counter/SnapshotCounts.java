package io.quire.counter;

import io.quire.router.catalog.Part;
import io.quire.router.error.SqlError;
import io.quire.router.exec.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.quire.router.wire.TextRow;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Reads the counters of a query's tables through the query's own connections, and so in its
 * snapshot.
 */
final class SnapshotCounts {
  /** No counter tables, tables newer than the snapshot, or no right to read them. */
  private static final int[] NOT_INSTALLED = {SqlError.NO_SUCH_TABLE, 1412, 1142};

  /**
   * A counter that is ready in this snapshot.
   *
   * @param byTime whether its buckets follow the logical table's time column
   */
  record Ready(long rows, boolean byTime, int bucketSeconds) {}

  private final Scan scan;
  private final Connections connections;
  private final Collection<List<Part>> shards;

  SnapshotCounts(Scan scan, Connections connections) {
    this.scan = scan;
    this.connections = connections;
    this.shards =
        scan.parts().stream()
            .collect(Collectors.groupingBy(part -> part.table().database()))
            .values();
  }

  /** Whether counters can stand for the rows that this query would see. */
  static boolean applyTo(Scan scan) {
    return scan.table().rule().counter()
        && !scan.isFiltered()
        && scan.visibility() == Visibility.SNAPSHOT;
  }

  /** By position, the tables whose counters are ready. */
  Future<Map<Integer, Ready>> ready() {
    Column time = scan.table().timeColumn();
    String byTime =
        time == null
            ? "0"
            : "time_column = "
                + SqlBuilder.literal(time.name())
                + " AND time_is_utc = "
                + (time.kind() == TypeKind.TIMESTAMP);
    String sum = "COALESCE((SELECT SUM(%s) FROM %s AS x WHERE x.table_name = r.table_name%s), 0)";
    Map<Integer, Ready> found = new HashMap<>();
    return onEachShard(
            parts ->
                "SELECT FIELD(table_name, "
                    + names(parts)
                    + "), "
                    + sum.formatted(
                        "row_count",
                        in(parts, CounterTables.COUNTS),
                        " AND level = " + Buckets.TOP_LEVEL)
                    + " + "
                    + sum.formatted("delta", in(parts, CounterTables.DELTAS), "")
                    + ", "
                    + byTime
                    + ", bucket_seconds FROM "
                    + in(parts, CounterTables.READY)
                    + " AS r"
                    + where(parts)
                    + " AND format_version = "
                    + CounterTables.FORMAT,
            (parts, row) ->
                found.put(
                    parts.get((int) row.number(0) - 1).position(),
                    new Ready(row.number(1), row.number(2) == 1, (int) row.number(3))))
        .map(found)
        .recover(
            failure ->
                SqlError.is(failure, NOT_INSTALLED)
                    ? Future.succeededFuture(found)
                    : Future.failedFuture(failure));
  }

  /** The rows of all tables together in each bucket of a level, from one number to another. */
  Future<NavigableMap<Long, Long>> level(int level, long first, long last) {
    String coarse = "(bucket >> " + level * Buckets.LEVEL_BITS + ")";
    String range = " BETWEEN " + first + " AND " + last;
    NavigableMap<Long, Long> counts = new TreeMap<>();
    return onEachShard(
            parts ->
                "SELECT bucket, row_count FROM "
                    + in(parts, CounterTables.COUNTS)
                    + where(parts)
                    + " AND level = "
                    + level
                    + " AND bucket"
                    + range
                    + " UNION ALL SELECT "
                    + coarse
                    + ", SUM(delta) FROM "
                    + in(parts, CounterTables.DELTAS)
                    + where(parts)
                    + " AND "
                    + coarse
                    + range
                    + " GROUP BY 1",
            (parts, row) -> counts.merge(row.number(0), row.number(1), Long::sum))
        .map(counts);
  }

  private Future<?> onEachShard(
      Function<List<Part>, String> query, BiConsumer<List<Part>, TextRow> reader) {
    return Steps.together(
        shards,
        parts ->
            connections
                .to(parts.get(0).server())
                .query(
                    new SqlBuilder(scan.select().tokens()).add(query.apply(parts)).build(),
                    row -> reader.accept(parts, new TextRow(row))));
  }

  private static String in(List<Part> parts, String counterTable) {
    return SqlBuilder.quoted(parts.get(0).table().database().name()) + "." + counterTable;
  }

  private static String where(List<Part> parts) {
    return " WHERE table_name IN (" + names(parts) + ")";
  }

  private static String names(List<Part> parts) {
    return parts.stream()
        .map(part -> SqlBuilder.literal(part.table().name()))
        .collect(Collectors.joining(", "));
  }
}
