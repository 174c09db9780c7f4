package io.quire.counter.maintenance;

import io.quire.counter.store.Buckets;
import io.quire.counter.store.CounterTables;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.TableShard;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.schema.Column;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Holds a counter against its table's rows, in one snapshot. TRUNCATE leaves too many in every
 * bucket that had rows, whatever is inserted afterwards. So the oldest bucket can answer for all.
 *
 * @param whole whether all rows must be counted, since only some may be gone
 */
public record Audit(TableShard part, long incarnation, boolean whole) {
  /** Null if the counter is no longer this incarnation. */
  public @Nullable Boolean agrees(AdminConnection shard) {
    try {
      new CounterTables(shard).beginReading(part.table().name());
      List<AdminConnection.Row> ready =
          shard.rows(
              "SELECT time_column, time_is_utc, bucket_seconds, COALESCE((SELECT bucket FROM %s AND combination = X'' AND level = 0 ORDER BY bucket LIMIT 1), (SELECT MIN(bucket) FROM %s), 0) FROM %s AND incarnation = %s"
                  .formatted(
                      of(CounterTables.COUNTS),
                      of(CounterTables.DELTAS),
                      of(CounterTables.READY),
                      incarnation));
      if (ready.isEmpty()) {
        return null;
      }
      AdminConnection.Row row = ready.get(0);
      Column time = part.schema().column(row.text(0));
      boolean ordered = time != null && part.schema().indexOrderedBy(List.of(time)) != null;
      return (whole || !ordered)
          ? counted(shard, Buckets.TOP_LEVEL, "")
              == rows(shard, "SELECT COUNT(*) FROM " + part.sql())
          : agreesUpTo(
              shard,
              new Buckets(row.text(0), row.number(1) != 0, (int) row.number(2)),
              row.number(3));
    } finally {
      shard.execute("ROLLBACK");
    }
  }

  private boolean agreesUpTo(AdminConnection shard, Buckets buckets, long last) {
    long counted = counted(shard, 0, " AND bucket <= " + last);
    return counted >= 0
        && counted
            == rows(
                shard,
                "SELECT COUNT(*) FROM (SELECT %s AS bucket FROM %s ORDER BY %s LIMIT %s) AS oldest WHERE bucket <= %s"
                    .formatted(
                        buckets.sql(""),
                        part.sql(),
                        SqlBuilder.quoted(buckets.column()),
                        counted + 1,
                        last));
  }

  private long counted(AdminConnection shard, int level, String buckets) {
    return rows(
        shard,
        "SELECT CAST((SELECT COALESCE(SUM(row_count), 0) FROM %s AND combination = X'' AND level = %s%s) + (SELECT COALESCE(SUM(delta), 0) FROM %s%3$s) AS SIGNED)"
            .formatted(of(CounterTables.COUNTS), level, buckets, of(CounterTables.DELTAS)));
  }

  private static long rows(AdminConnection shard, String sql) {
    return shard.scan(sql).get(0).number(0);
  }

  private String of(String counterTable) {
    return counterTable
        + " FORCE INDEX (PRIMARY) WHERE table_name = "
        + SqlBuilder.literal(part.table().name());
  }
}
