package io.quire.counter.query;

import static java.util.stream.Collectors.groupingBy;

import io.quire.counter.rank.RankOrder;
import io.quire.counter.store.CounterTable;
import io.quire.counter.store.CounterTables;
import io.quire.protocol.sql.SqlBuilder;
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
 * How a table's rows are spread, read from its counters. Each shard is read at its own moment, so
 * this is for looking at, and answers no query.
 *
 * @param sizes in the map's order
 * @param timeline null unless every physical table is ranked by a time, and has an index on it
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
    RankOrder byTime = orderByTime(table);
    return new RowDistribution(
        sizes,
        byTime != null && sizes.stream().allMatch(Size::exact)
            ? Timeline.read(vertx, byShard, byTime)
            : null);
  }

  private static @Nullable RankOrder orderByTime(ShardedTable table) {
    for (List<Column> order : table.rankedOrders()) {
      List<Column> time = order.subList(0, 1);
      if (time.get(0).kind().isDated()
          && table.parts().stream().allMatch(part -> part.indexOrderedBy(time) != null)) {
        return RankOrder.of(order);
      }
    }
    return null;
  }

  private static List<Size> sizes(
      AdminConnection shard, List<TableShard> parts, UntrustedCounters untrusted) {
    Map<String, Long> counted = new HashMap<>();
    for (AdminConnection.Row ready :
        new MetadataStore(shard)
            .rows(
                MetadataTable.COUNTERS,
                "SELECT table_name FROM %s WHERE format_version = %s AND table_name IN %s%s"
                    .formatted(
                        CounterTables.READY,
                        CounterTables.FORMAT,
                        Dictionary.among(names(parts).stream()),
                        untrusted.sql(parts)))) {
      String rows =
          shard.value(
              "SELECT CAST(COALESCE(SUM(%s), 0) AS SIGNED) FROM %s WHERE %s >= %s"
                  .formatted(
                      CounterTable.ROWS,
                      SqlBuilder.quoted(CounterTable.name(ready.text(0))),
                      CounterTable.KIND,
                      CounterTable.HEADER));
      counted.put(ready.text(0), Long.parseLong(rows));
    }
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
