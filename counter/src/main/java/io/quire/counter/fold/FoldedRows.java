package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.UNLOGGED;
import static java.util.stream.Collectors.joining;

import io.quire.counter.rank.RankColumn;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.metadata.RowStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the folded counts should hold: a table's rows less its deltas, in the connection's snapshot.
 * In the SQL that callers give, both tables go by the name {@code t}.
 */
final class FoldedRows {
  /**
   * A row, or a delta with its sign reversed.
   *
   * @param value of a scoped column, if one was asked for
   */
  record Signed(long rows, String combination, String value, RankKey key) {}

  private static final String IS_DELTA = KIND + " >= " + UNLOGGED + " AND " + ROWS + " <> 0";

  private static final String SORTING_SELECT =
      "SELECT /*+ SET_VAR(sort_buffer_size = 16777216) */ ";

  /** Those of a {@link Signed}. */
  private static final int FIELDS = 4;

  private final AdminConnection shard;
  private final StoredCounter counter;
  private final String source;

  /** Both are counted only as far as it takes to tell whether they fit in memory. */
  private final long rows;

  private final long deltas;

  FoldedRows(AdminConnection shard, StoredCounter counter) {
    this(shard, counter, null, "TRUE");
  }

  /**
   * For a caller that reads only the rows that meet a condition, from any of {@link Indexes}'
   * sources.
   */
  FoldedRows(
      AdminConnection shard, StoredCounter counter, @Nullable String source, String condition) {
    this.source = source != null ? source : counter.tableSql() + " AS t";
    this.shard = shard;
    this.counter = counter;
    String count =
        "(SELECT COUNT(*) FROM (SELECT 1 FROM %s WHERE %s LIMIT "
            + (counter.rowsAtOnce() + 1)
            + ") AS x)";
    Row sizes =
        shard
            .scan(
                "SELECT "
                    + count.formatted(this.source, condition)
                    + ", "
                    + count.formatted(
                        counter.counterSql() + " AS t", IS_DELTA + " AND " + condition))
            .get(0);
    this.rows = sizes.number(0);
    this.deltas = sizes.number(1);
  }

  /** Whether they are read as a stream. */
  boolean areMany() {
    return Math.max(rows, deltas) > counter.rowsAtOnce();
  }

  /** The sum of all deltas. */
  long unfolded() {
    return deltas == 0
        ? 0
        : shard
            .scan("SELECT SUM(%s) FROM %s WHERE %s".formatted(ROWS, counter.counterSql(), IS_DELTA))
            .get(0)
            .number(0);
  }

  /** A column's values among the rows and the deltas, or null if they are too many or too long. */
  @Nullable Set<String> values(CountedColumn column, int most) {
    String sql = "SELECT DISTINCT %s FROM %s AS t WHERE %s LIMIT %s";
    Set<String> values = new LinkedHashSet<>();
    String value = column.valueSql("t.");
    shard
        .scan(sql.formatted(value, counter.tableSql(), "TRUE", most + 1))
        .forEach(row -> values.add(row.text(0)));
    if (deltas > 0) {
      shard
          .scan(sql.formatted(value, counter.counterSql(), IS_DELTA, most + 1))
          .forEach(row -> values.add(row.text(0)));
    }
    return values.size() > most || values.contains(CountedColumn.TOO_LONG) ? null : values;
  }

  /** Whether a row or a delta spells one of these values at too great a length, as by padding. */
  boolean spellsTooLong(CountedColumn column, List<String> values) {
    if (!column.isCollated() || !column.mayBeTooLong()) {
      return false;
    }
    String any = "SELECT 1 FROM %s AS t WHERE %s LIMIT 1";
    String condition = column.amongSql("t.", values) + " AND " + column.isTooLongSql("t.");
    return Stream.of(counter.tableSql(), counter.counterSql())
        .anyMatch(table -> !shard.scan(any.formatted(table, condition)).isEmpty());
  }

  /**
   * Ascending in an order, or without one in any order and with empty keys. If {@link #areMany},
   * the visitor must not use the connection.
   */
  void forEach(
      @Nullable RankOrder order,
      String combinationSql,
      String valueSql,
      String condition,
      Consumer<Signed> visitor) {
    String fields =
        "%s AS c, %s AS v, %s AS k"
            .formatted(combinationSql, valueSql, order == null ? "''" : order.keySql("t."));
    String table = "1 AS n, %s FROM %s WHERE %s";
    String unfolded = "-" + ROWS + ", %s FROM %s AS t WHERE " + IS_DELTA + " AND %s";
    String sorted = order == null ? "" : " ORDER BY " + order.orderSql("t.");
    if (deltas > counter.rowsAtOnce()) {
      // The server merges them, which is slower since it cannot use an index.
      List<String> keys = order == null ? List.of() : keyColumns(order);
      String all = fields + keys.stream().map(key -> ", " + key).collect(joining());
      String both =
          "(SELECT %s) UNION ALL (SELECT %s)%s"
              .formatted(
                  table.formatted(all, source, condition),
                  unfolded.formatted(all, counter.counterSql(), condition),
                  keys.isEmpty()
                      ? ""
                      : IntStream.range(0, keys.size())
                          .mapToObj(place -> String.valueOf(FIELDS + 1 + place))
                          .collect(joining(", ", " ORDER BY ", "")));
      read(both, row -> visitor.accept(signed(row, order)));
      return;
    }
    Deque<Signed> waiting = new ArrayDeque<>();
    if (deltas > 0) {
      shard
          .scan("SELECT " + unfolded.formatted(fields, counter.counterSql(), condition) + sorted)
          .forEach(row -> waiting.add(signed(row, order)));
    }
    if (rows > 0) {
      read(
          SORTING_SELECT + table.formatted(fields, source, condition) + sorted,
          row -> {
            Signed next = signed(row, order);
            while (!waiting.isEmpty() && waiting.element().key.compareTo(next.key) <= 0) {
              visitor.accept(waiting.remove());
            }
            visitor.accept(next);
          });
    }
    waiting.forEach(visitor);
  }

  private static List<String> keyColumns(RankOrder order) {
    List<RankColumn> columns = order.columns();
    return IntStream.range(0, columns.size())
        .mapToObj(i -> "t." + SqlBuilder.quoted(columns.get(i).column().name()) + " AS k" + i)
        .toList();
  }

  private void read(String sql, Consumer<Row> visitor) {
    if (areMany()) {
      try (RowStream stream = shard.stream(sql)) {
        stream.forEachRemaining(visitor);
      }
    } else {
      shard.scan(sql).forEach(visitor);
    }
  }

  private static Signed signed(Row row, @Nullable RankOrder order) {
    return new Signed(
        row.number(0),
        row.text(1),
        row.text(2),
        order == null ? RankKey.START : order.parse(row.text(3)));
  }
}
