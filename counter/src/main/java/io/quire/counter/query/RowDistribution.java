package io.quire.counter.query;

import static java.util.stream.Collectors.groupingBy;

import io.quire.counter.store.Buckets;
import io.quire.counter.store.CounterTables;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.UntrustedCounters;
import io.quire.router.config.Database;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.schema.Column;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How a table's rows are spread, read from its counters and never from the rows. Each shard is read
 * at its own moment, so this is for looking at, and answers no query.
 *
 * @param sizes in the map's order
 * @param timeline null unless every physical table is counted by the table's time column
 */
public record RowDistribution(List<Size> sizes, @Nullable Timeline timeline) {
  /**
   * The rows of one physical table.
   *
   * @param exact false if it has no counter, and the figure is InnoDB's estimate
   */
  public record Size(TableShard part, long rows, boolean exact) {}

  /** Blocks. */
  public static RowDistribution of(Vertx vertx, ShardedTable table, UntrustedCounters untrusted) {
    Map<Database, List<TableShard>> byShard =
        table.parts().stream().collect(groupingBy(part -> part.table().database()));
    List<Size> sizes = new ArrayList<>();
    AdminConnection.visit(
        vertx,
        byShard.keySet(),
        shard ->
            sizes.addAll(
                sizes(shard, byShard.getOrDefault(shard.database(), List.of()), untrusted)));
    sizes.sort(Comparator.comparingInt(size -> size.part.position()));
    Column time = table.timeColumn();
    return new RowDistribution(
        sizes,
        time != null && sizes.stream().allMatch(Size::exact)
            ? Timeline.read(vertx, byShard, time, untrusted)
            : null);
  }

  /** The condition for the ready and trusted counters of these tables, as {@code r}. */
  static String readyAmong(List<TableShard> parts, UntrustedCounters untrusted) {
    return "r.format_version = %s AND r.table_name IN %s%s"
        .formatted(
            CounterTables.FORMAT, Dictionary.among(names(parts).stream()), untrusted.sql(parts));
  }

  private static List<Size> sizes(
      AdminConnection shard, List<TableShard> parts, UntrustedCounters untrusted) {
    String sum = "COALESCE((SELECT SUM(%s) FROM %s AS x WHERE x.table_name = r.table_name%s), 0)";
    String top = " AND level = " + Buckets.TOP_LEVEL + " AND combination = X''";
    Map<String, Long> counted = new HashMap<>();
    new MetadataStore(shard)
        .rows(
            MetadataTable.COUNTERS,
            "SELECT table_name, CAST(%s + %s AS SIGNED) FROM %s AS r WHERE %s"
                .formatted(
                    sum.formatted("row_count", CounterTables.COUNTS, top),
                    sum.formatted("delta", CounterTables.DELTAS, ""),
                    CounterTables.READY,
                    readyAmong(parts, untrusted)))
        .forEach(row -> counted.put(row.text(0), row.number(1)));
    Map<String, Long> estimated =
        counted.size() == parts.size()
            ? Map.of()
            : new Dictionary(shard).estimatedRows(names(parts));
    return parts.stream()
        .map(
            part -> {
              String name = part.table().name();
              long rows = counted.getOrDefault(name, estimated.getOrDefault(name, 0L));
              return new Size(part, rows, counted.containsKey(name));
            })
        .toList();
  }

  private static List<String> names(List<TableShard> parts) {
    return parts.stream().map(part -> part.table().name()).toList();
  }
}
