package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.UNLOGGED;

import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.metadata.RowCursor;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;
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

  private final AdminConnection shard;
  private final StoredCounter counter;

  /** Both are counted only as far as it takes to tell whether they fit in memory. */
  private final long rows;

  private final long deltas;

  FoldedRows(AdminConnection shard, StoredCounter counter) {
    this(shard, counter, "TRUE");
  }

  /** For a caller that reads only the rows that meet a condition. */
  FoldedRows(AdminConnection shard, StoredCounter counter, String condition) {
    this.shard = shard;
    this.counter = counter;
    String count =
        "(SELECT COUNT(*) FROM (SELECT 1 FROM %s AS t WHERE %s LIMIT "
            + (counter.rowsAtOnce() + 1)
            + ") AS x)";
    Row sizes =
        shard
            .scan(
                "SELECT "
                    + count.formatted(counter.tableSql(), condition)
                    + ", "
                    + count.formatted(counter.counterSql(), IS_DELTA + " AND " + condition))
            .get(0);
    this.rows = sizes.number(0);
    this.deltas = sizes.number(1);
  }

  boolean areMany() {
    return rows > counter.rowsAtOnce();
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

  /** A column's values among the rows and the deltas, or null if there are more than so many. */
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
    return values.size() > most ? null : values;
  }

  /** Ascending in an order, or without one in any order and with empty keys. */
  void forEach(
      @Nullable RankOrder order,
      String combinationSql,
      String valueSql,
      String condition,
      Consumer<Signed> visitor) {
    String sql =
        "SELECT /*+ SET_VAR(sort_buffer_size = 16777216) */ %s, %s, %s, %s FROM %s AS t WHERE %s%s";
    String key = order == null ? "''" : order.keySql("t.");
    String sorted = order == null ? "" : " ORDER BY " + order.orderSql("t.");
    try (Source table =
            new Source(
                sql.formatted(
                    1, combinationSql, valueSql, key, counter.tableSql(), condition, sorted),
                rows,
                order);
        Source unfolded =
            new Source(
                sql.formatted(
                    "-" + ROWS,
                    combinationSql,
                    valueSql,
                    key,
                    counter.counterSql(),
                    IS_DELTA + " AND " + condition,
                    sorted),
                deltas,
                order)) {
      for (Signed next = least(table, unfolded); next != null; next = least(table, unfolded)) {
        visitor.accept(next);
      }
    }
  }

  private static @Nullable Signed least(Source left, Source right) {
    Signed first = left.head;
    Signed second = right.head;
    boolean takeLeft = second == null || (first != null && first.key.compareTo(second.key) <= 0);
    (takeLeft ? left : right).advance();
    return takeLeft ? first : second;
  }

  private final class Source implements AutoCloseable {
    private final @Nullable RankOrder order;
    private final Iterator<Row> result;
    private @Nullable Signed head;

    Source(String sql, long mostRows, @Nullable RankOrder order) {
      this.order = order;
      this.result =
          mostRows == 0
              ? Collections.emptyIterator()
              : mostRows <= counter.rowsAtOnce()
                  ? shard.scan(sql).iterator()
                  : shard.cursor(sql, counter.rowsAtOnce());
      advance();
    }

    void advance() {
      Row row = result.hasNext() ? result.next() : null;
      head =
          row == null
              ? null
              : new Signed(
                  row.number(0),
                  row.text(1),
                  row.text(2),
                  order == null ? RankKey.START : order.parse(row.text(3)));
    }

    @Override
    public void close() {
      if (result instanceof RowCursor cursor) {
        cursor.close();
      }
    }
  }
}
