package io.quire.counter.query;

import static io.quire.counter.store.CounterTable.DATA;
import static io.quire.counter.store.CounterTable.HEADER;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.ROWS;
import static java.util.stream.Collectors.joining;

import io.quire.counter.query.TreeTotals.Branch;
import io.quire.counter.query.TreeTotals.Period;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.RankColumn;
import io.quire.counter.rank.RankOrder;
import io.quire.counter.rank.TreeView;
import io.quire.counter.store.CounterTable;
import io.quire.counter.store.Header;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.schema.TypeKind;
import io.vertx.core.Vertx;
import java.math.BigInteger;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A table's rows over time, from its rank trees and the few buckets that straddle two units.
 *
 * @param rows by the start of each unit that has any, in seconds since 1970. A DATE or DATETIME
 *     counts as if its zone were UTC.
 * @param undated the rows whose time is NULL or not on the calendar, such as 0000-00-00
 */
public record Timeline(String column, Unit unit, SortedMap<Long, Long> rows, long undated) {
  /** What one figure covers. */
  public enum Unit {
    HOUR(ChronoUnit.HOURS),
    DAY(ChronoUnit.DAYS),
    MONTH(ChronoUnit.MONTHS);

    private final ChronoUnit length;

    Unit(ChronoUnit length) {
      this.length = length;
    }
  }

  private static final long MOST_SECONDS_BY_HOUR = Duration.ofDays(10).toSeconds();
  private static final int MOST_MONTHS_BY_DAY = 14;

  /** A picture is not worth reading more rows than this. */
  private static final int MOST_ROWS = 500_000;

  private static final int PER_STATEMENT = 100;

  /** In the finest unit that suits. Null if a counter lacks the order, or months cost too much. */
  static @Nullable Timeline read(
      Vertx vertx, Map<Database, List<TableShard>> byShard, RankOrder order) {
    Timeline months = read(vertx, byShard, order, Unit.MONTH);
    Timeline days =
        months == null || months.rows.size() > MOST_MONTHS_BY_DAY
            ? null
            : read(vertx, byShard, order, Unit.DAY);
    if (days == null) {
      return months;
    }
    boolean brief =
        !days.rows.isEmpty()
            && days.rows.lastKey() - days.rows.firstKey() < MOST_SECONDS_BY_HOUR
            && order.first().kind() != TypeKind.DATE;
    return Objects.requireNonNullElse(brief ? read(vertx, byShard, order, Unit.HOUR) : null, days);
  }

  private static @Nullable Timeline read(
      Vertx vertx, Map<Database, List<TableShard>> byShard, RankOrder order, Unit unit) {
    Sums sums = new Sums(order, unit);
    AdminConnection.visit(
        vertx,
        byShard.keySet(),
        shard ->
            byShard
                .getOrDefault(shard.database(), List.of())
                .forEach(part -> sums.add(shard, part)));
    sums.dated.values().removeIf(rows -> rows == 0);
    return sums.whole ? new Timeline(order.first().name(), unit, sums.dated, sums.undated) : null;
  }

  /** The tables' counts so far. */
  private static final class Sums {
    private final RankOrder order;
    private final RankColumn time;
    private final CalendarPeriods calendar;
    private final SortedMap<Long, Long> dated = new TreeMap<>();
    private long undated;
    private long rowsRead;
    private boolean whole = true;

    Sums(RankOrder order, Unit unit) {
      this.order = order;
      this.time = order.columns().get(0);
      this.calendar = new CalendarPeriods(time, unit.length, null);
    }

    void add(AdminConnection shard, TableShard part) {
      if (!whole) {
        return;
      }
      String counter = " FROM " + CounterTable.sql(part.table()) + " FORCE INDEX (PRIMARY)";
      shard.execute("START TRANSACTION READ ONLY");
      // This holds the table before the snapshot opens, and so keeps DDL out of it.
      shard.execute("SELECT 1 FROM " + part.sql() + " WHERE FALSE");
      TreeTotals tree = walk(shard, counter);
      rowsRead += tree == null ? 0 : tree.straddlingRows();
      whole = tree != null && tree.isConsistent() && rowsRead <= MOST_ROWS;
      if (tree != null && whole) {
        tree.folded().forEach((period, rows) -> add(period, rows.total()));
        addDeltas(shard, counter, tree);
        addRows(shard, part, tree.unread());
      }
      shard.execute("COMMIT");
    }

    private @Nullable TreeTotals walk(AdminConnection shard, String counter) {
      String data = "HEX(" + DATA + ")" + counter;
      Header header =
          Header.decode(
              HexFormat.of()
                  .parseHex(shard.value("SELECT " + data + " WHERE " + KIND + " = " + HEADER)));
      int number = header.orders().indexOf(order.signature());
      if (number < 0) {
        return null;
      }
      TreeTotals tree = new TreeTotals(header.root() + number, Coverage.Window.WHOLE, calendar);
      for (List<Branch> next = tree.next(PER_STATEMENT);
          !next.isEmpty();
          next = tree.next(PER_STATEMENT)) {
        Map<Long, Node> nodes = new HashMap<>();
        shard
            .rows("SELECT " + ID + ", " + data + TreeWalk.nodesSql(next))
            .forEach(
                row -> nodes.put(row.number(0), Node.decode(HexFormat.of().parseHex(row.text(1)))));
        next.forEach(branch -> tree.add(branch, nodes.get(branch.id())));
      }
      return tree;
    }

    private void addDeltas(AdminConnection shard, String counter, TreeTotals tree) {
      List<AdminConnection.Row> deltas =
          shard.rows(
              "SELECT %s, %s%s WHERE %s > %s AND %2$s <> 0 LIMIT %s"
                  .formatted(
                      order.keySql(""), ROWS, counter, KIND, HEADER, CounterTable.MOST_DELTAS + 1));
      whole &= deltas.size() <= CounterTable.MOST_DELTAS;
      for (AdminConnection.Row delta : deltas) {
        Period period = tree.periodAt(order.parse(delta.text(0)));
        if (period != null) {
          add(period, delta.number(1));
        }
      }
    }

    private void addRows(AdminConnection shard, TableShard part, List<TreeView.Range> ranges) {
      RankOrder byTime = new RankOrder(List.of(time));
      for (int from = 0; from < ranges.size(); from += PER_STATEMENT) {
        String condition =
            ranges.subList(from, Math.min(ranges.size(), from + PER_STATEMENT)).stream()
                .map(range -> order.rangeSql("", range.from(), range.until()))
                .map(range -> range.isEmpty() ? "TRUE" : range)
                .collect(joining(" OR "));
        List<AdminConnection.Row> found =
            shard.rows(
                "SELECT %s FROM %s WHERE %s LIMIT %s"
                    .formatted(byTime.keySql(""), part.sql(), condition, MOST_ROWS));
        whole &= found.size() < MOST_ROWS;
        found.forEach(row -> add(byTime.parse(row.text(0)).values().get(0), 1));
      }
    }

    private void add(Period period, long rows) {
      String text = period.time();
      add(text == null ? null : time.parse(text), rows);
    }

    private void add(@Nullable BigInteger value, long rows) {
      Long seconds = value == null ? null : calendar.seconds(value);
      if (seconds == null) {
        undated += rows;
      } else {
        dated.merge(calendar.startOf(seconds), rows, Long::sum);
      }
    }
  }
}
