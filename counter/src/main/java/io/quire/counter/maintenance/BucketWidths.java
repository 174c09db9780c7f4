package io.quire.counter.maintenance;

import static java.util.Objects.requireNonNull;

import io.quire.counter.store.Buckets;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTables;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import java.util.HashSet;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Set;

/**
 * Chooses how many seconds a table's finest buckets span. All its physical tables need the same.
 */
final class BucketWidths {
  private static final List<Integer> WIDTHS = List.of(Buckets.HOUR, 60, 1);
  private static final int MOST_ROWS_IN_A_BUCKET = 600;

  /** How many times too full buckets must be before a rebuild is worth its scans. */
  private static final int FAR = 8;

  /** An index with fewer buckets in a table is small, however empty they are. */
  private static final int MANY_BUCKETS = 4_096;

  private BucketWidths() {}

  static long countedRows(ShardedTable table, AdminConnections connections) {
    return table.parts().stream()
        .mapToLong(part -> tablesOf(part, connections).compactedRows(part.table().name()))
        .sum();
  }

  /** Judges by the counts alone. A bucket on level 1 is about as wide as one of the next width. */
  static boolean isFarOff(ShardedTable table, int width, long rows, AdminConnections connections) {
    long finest = buckets(table, 0, connections);
    return (width > 1 && rows / finest > FAR * MOST_ROWS_IN_A_BUCKET)
        || (width < Buckets.HOUR
            && finest > MANY_BUCKETS
            && rows / buckets(table, 1, connections) < MOST_ROWS_IN_A_BUCKET / 2);
  }

  private static long buckets(ShardedTable table, int level, AdminConnections connections) {
    LongSummaryStatistics buckets =
        table.parts().stream()
            .mapToLong(part -> tablesOf(part, connections).buckets(part.table().name(), level))
            .summaryStatistics();
    return Math.max(1, liesSideBySide(table) ? buckets.getSum() : buckets.getMax());
  }

  private static CounterTables tablesOf(TableShard part, AdminConnections connections) {
    return new CounterTables(connections.to(part.table().database()));
  }

  /** Tables split by time lie side by side, and all others on top of each other. */
  private static boolean liesSideBySide(ShardedTable table) {
    return table.placement() != null
        && table.rule().method() == TableRule.Method.RANGE
        && requireNonNull(table.placement()).keyType().column().equals(table.timeColumn());
  }

  /**
   * An install that resumes or repairs keeps the width, or it would have to do every table again.
   */
  static int choose(
      ShardMap map, ShardedTable table, AdminConnections connections, Throttle throttle) {
    if (table.timeColumn() == null) {
      return Buckets.HOUR;
    }
    Set<Integer> inUse = new HashSet<>();
    boolean complete = true;
    for (TableShard part : table.parts()) {
      TableCounter counter = new TableCounter(part.table(), connections);
      CounterLayout ready = counter.ready();
      if (ready != null) {
        inUse.add(ready.buckets().seconds());
      } else if (counter.triggers().exist()) {
        WIDTHS.stream()
            .filter(
                width -> counter.triggers().areExactly(CounterLayout.of(map, table, part, width)))
            .forEach(inUse::add);
      }
      complete = complete && ready != null && !counter.isBroken();
    }
    return !complete && inUse.size() == 1
        ? inUse.iterator().next()
        : fitting(table, connections, throttle);
  }

  /** The widest bucket, of an hour, a minute and a second, that keeps the rows in one few. */
  static int fitting(ShardedTable table, AdminConnections connections, Throttle throttle) {
    boolean sideBySide = liesSideBySide(table);
    long rows = 0;
    long hours = 1;
    long minutes = 1;
    for (TableShard part : table.parts()) {
      String sql =
          "SELECT COUNT(*), COUNT(DISTINCT %s), COUNT(DISTINCT %s) FROM %s"
              .formatted(
                  Buckets.of(table, part, Buckets.HOUR).sql(""),
                  Buckets.of(table, part, 60).sql(""),
                  part.sql());
      AdminConnection.Row spread =
          throttle.run(() -> connections.to(part.table().database()).scan(sql)).get(0);
      rows += spread.number(0);
      hours = sideBySide ? hours + spread.number(1) : Math.max(hours, spread.number(1));
      minutes = sideBySide ? minutes + spread.number(2) : Math.max(minutes, spread.number(2));
    }
    return rows / hours <= MOST_ROWS_IN_A_BUCKET
        ? Buckets.HOUR
        : rows / minutes <= MOST_ROWS_IN_A_BUCKET ? 60 : 1;
  }
}
