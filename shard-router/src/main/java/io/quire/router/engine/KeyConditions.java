package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.TextRow;
import io.quire.router.copy.ValueCodec;
import io.quire.router.schema.Column;
import io.quire.router.schema.Constants;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.time.YearMonth;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Conditions that compare a query's rows with values that {@link #selectSql} has read. */
record KeyConditions(String alias) {
  /** No time zone puts its clocks back by more. */
  private static final int MOST_SHIFT_SECONDS = 7_200;

  String selectSql(Column column) {
    return ValueCodec.pattern(column).formatted(name(column));
  }

  /** That a row is one of these, each of which has its key's values first. */
  String isAnyOf(List<Column> key, List<TextRow> rows) {
    return rows.stream()
        .map(
            row ->
                IntStream.range(0, key.size())
                    .mapToObj(i -> compare(key.get(i), "=", requireNonNull(row.bytes(i))))
                    .collect(joining(" AND ")))
        .collect(joining(" OR ", "(", ")"));
  }

  /** That a row does not come after one whose sort columns start at this place. */
  String isUpTo(List<SortKey> order, TextRow row, int place) {
    String rest = "";
    for (int i = order.size() - 1; i >= 0; i--) {
      SortKey key = order.get(i);
      byte[] value = row.bytes(place + i);
      String equal =
          value == null ? name(key.column()) + " IS NULL" : compare(key.column(), "=", value);
      rest =
          "("
              + isBefore(key, value)
              + " OR "
              + equal
              + (rest.isEmpty() ? "" : " AND " + rest)
              + ")";
    }
    return rest;
  }

  /** NULL is the least value. */
  private String isBefore(SortKey key, byte @Nullable [] value) {
    Column column = key.column();
    if (value == null) {
      return key.descending() ? name(column) + " IS NOT NULL" : "FALSE";
    }
    return key.descending()
        ? compare(column, ">", value)
        : compare(column, "<", value)
            + (column.nullable() ? " OR " + name(column) + " IS NULL" : "");
  }

  private String compare(Column column, String operator, byte[] value) {
    String text = new String(value, US_ASCII);
    if (column.kind() == TypeKind.TIMESTAMP) {
      return compareInstant(column, operator, text);
    }
    // An sql_mode may refuse a constant for a date that is stored.
    boolean asText = column.kind().isDated() && !isOnCalendar(text);
    return (asText ? "CAST(" + name(column) + " AS CHAR)" : name(column))
        + " "
        + operator
        + " "
        + Constants.of(column, value);
  }

  /** An index takes only local time, which repeats when the clocks go back. */
  private String compareInstant(Column column, String operator, String epoch) {
    String exact = selectSql(column) + " " + operator + " " + epoch;
    long seconds = new BigDecimal(epoch).longValue();
    if (seconds <= MOST_SHIFT_SECONDS || seconds >= Integer.MAX_VALUE - MOST_SHIFT_SECONDS) {
      return exact;
    }
    String latest =
        " AND %1$s <= GREATEST(FROM_UNIXTIME(%2$s), FROM_UNIXTIME(%2$s - %3$s) + INTERVAL %3$s SECOND)";
    String earliest =
        " AND %1$s >= LEAST(FROM_UNIXTIME(%2$s), FROM_UNIXTIME(%2$s + %3$s) - INTERVAL %3$s SECOND)";
    return exact
        + ((operator.equals(">") ? "" : latest) + (operator.equals("<") ? "" : earliest))
            .formatted(name(column), epoch, MOST_SHIFT_SECONDS);
  }

  private static boolean isOnCalendar(String date) {
    int year = Integer.parseInt(date, 0, 4, 10);
    int month = Integer.parseInt(date, 5, 7, 10);
    return year > 0
        && month > 0
        && YearMonth.of(year, month).isValidDay(Integer.parseInt(date, 8, 10, 10));
  }

  private String name(Column column) {
    return SqlBuilder.quoted(alias) + "." + SqlBuilder.quoted(column.name());
  }
}
