package io.quire.counter.query;

import io.quire.counter.store.Buckets;
import io.quire.counter.store.CounterTables;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.UntrustedCounters;
import io.quire.router.config.Database;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.vertx.core.Vertx;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A table's rows over time, from the finest level of its rank index: the coarser ones do not follow
 * the calendar.
 *
 * @param rows by the start of each unit that has any, in seconds since 1970. A DATE or DATETIME
 *     counts as if its zone were UTC.
 * @param undated the rows whose time is NULL or not on the calendar, such as 0000-00-00
 */
public record Timeline(String column, Unit unit, SortedMap<Long, Long> rows, long undated) {
  /** What one figure covers. */
  public enum Unit {
    HOUR,
    DAY,
    MONTH
  }

  private static final int MOST_DAYS_BY_HOUR = 10;
  private static final int MOST_DAYS_BY_DAY = 400;

  /** Over a century of them, and a bound on what a shard sends. */
  private static final int MOST_DAYS = 50_000;

  /** Null if a counter follows another column, or if the rows lie on too many days. */
  static @Nullable Timeline read(
      Vertx vertx,
      Map<Database, List<TableShard>> byShard,
      Column time,
      UntrustedCounters untrusted) {
    Timeline days = read(vertx, byShard, time, untrusted, Unit.DAY);
    if (days == null || days.rows.isEmpty()) {
      return days;
    }
    if (days.rows.size() > MOST_DAYS_BY_DAY) {
      return days.byMonth();
    }
    boolean brief =
        days.rows.lastKey() - days.rows.firstKey() < (long) MOST_DAYS_BY_HOUR * Buckets.DAY;
    return brief && time.kind() != TypeKind.DATE
        ? read(vertx, byShard, time, untrusted, Unit.HOUR)
        : days;
  }

  private static @Nullable Timeline read(
      Vertx vertx,
      Map<Database, List<TableShard>> byShard,
      Column time,
      UntrustedCounters untrusted,
      Unit unit) {
    Sums sums = new Sums(time, unit == Unit.HOUR ? Buckets.HOUR : Buckets.DAY);
    AdminConnection.visit(
        vertx,
        byShard.keySet(),
        shard -> sums.add(shard, byShard.getOrDefault(shard.database(), List.of()), untrusted));
    sums.dated.values().removeIf(rows -> rows == 0);
    return sums.whole ? new Timeline(time.name(), unit, sums.dated, sums.undated) : null;
  }

  private Timeline byMonth() {
    SortedMap<Long, Long> months = new TreeMap<>();
    rows.forEach(
        (second, count) ->
            months.merge(
                LocalDateTime.ofEpochSecond(second, 0, ZoneOffset.UTC)
                    .withDayOfMonth(1)
                    .toEpochSecond(ZoneOffset.UTC),
                count,
                Long::sum));
    return new Timeline(column, Unit.MONTH, months, undated);
  }

  /** The shards' counts so far, in spans of one width. */
  private static final class Sums {
    private final Column time;
    private final int seconds;
    private final SortedMap<Long, Long> dated = new TreeMap<>();
    private long undated;
    private boolean whole = true;

    Sums(Column time, int seconds) {
      this.time = time;
      this.seconds = seconds;
    }

    void add(AdminConnection shard, List<TableShard> parts, UntrustedCounters untrusted) {
      String select =
          "SELECT r.time_column = %s, r.time_is_utc, IF(x.bucket = 0, 0, (x.bucket - 1) * r.bucket_seconds DIV %s + 1), CAST(SUM(%s) AS SIGNED)"
              + " FROM %s AS r STRAIGHT_JOIN %s AS x FORCE INDEX (PRIMARY) ON x.table_name = r.table_name WHERE %s GROUP BY 1, 2, 3";
      String name = SqlBuilder.literal(time.name());
      String ready = RowDistribution.readyAmong(parts, untrusted);
      String finest = ready + " AND x.level = 0 AND x.combination = X''";
      List<AdminConnection.Row> found =
          shard.rows(
              select.formatted(
                      name, seconds, "row_count", CounterTables.READY, CounterTables.COUNTS, finest)
                  + " UNION ALL "
                  + select.formatted(
                      name, seconds, "delta", CounterTables.READY, CounterTables.DELTAS, ready)
                  + " LIMIT "
                  + MOST_DAYS);
      whole &= found.size() < MOST_DAYS;
      for (AdminConnection.Row row : found) {
        whole &= row.number(0) != 0;
        Long start = new Buckets(time.name(), row.number(1) != 0, seconds).start(row.number(2));
        if (start == null) {
          undated += row.number(3);
        } else {
          dated.merge(start, row.number(3), Long::sum);
        }
      }
    }
  }
}
