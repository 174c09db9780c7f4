package io.quire.pager;

import static java.util.Objects.requireNonNull;

import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.time.YearMonth;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Writes "from this key on" and "before this key" as SQL. They are spelled out with OR, since MySQL
 * reads an index from its start for {@code (a, b) > (x, y)}. NULL sorts first.
 */
final class KeyConditions {
  private static final Set<TypeKind> WRITABLE =
      Set.of(
          TypeKind.INTEGER,
          TypeKind.DECIMAL,
          TypeKind.DATE,
          TypeKind.DATETIME,
          TypeKind.TIMESTAMP,
          TypeKind.TEXT,
          TypeKind.BYTES);

  /** No change of a zone's offset moves the clock by more than this. */
  private static final BigDecimal SHIFT = BigDecimal.valueOf(2 * 3600);

  private static final BigDecimal FIRST_SAFE_EPOCH = BigDecimal.valueOf(2 * 86_400);
  private static final BigDecimal LAST_SAFE_EPOCH =
      BigDecimal.valueOf(Integer.MAX_VALUE - 2 * 86_400);

  private final List<SortKey> order;

  KeyConditions(List<SortKey> order) {
    this.order = order;
  }

  /** Whether a value of this column can be written back as a constant without loss. */
  static boolean canWrite(Column column) {
    return WRITABLE.contains(column.kind());
  }

  /** Rows at or after a key, which may give only its first columns. */
  String from(List<@Nullable String> key) {
    return beyond(key, 0, true);
  }

  String before(List<@Nullable String> key) {
    return beyond(key, 0, false);
  }

  private String beyond(List<@Nullable String> key, int index, boolean onward) {
    SortKey column = order.get(index);
    String value = key.get(index);
    boolean greater = onward != column.descending();
    if (index == key.size() - 1) {
      return side(column, greater, onward, value);
    }
    String equal = value == null ? isNull(column) : compared(column, "=", value);
    return "("
        + side(column, greater, false, value)
        + " OR "
        + equal
        + " AND "
        + beyond(key, index + 1, onward)
        + ")";
  }

  private static String side(
      SortKey column, boolean greater, boolean orEqual, @Nullable String value) {
    if (value == null) {
      return greater
          ? (orEqual ? "TRUE" : column.columnSql() + " IS NOT NULL")
          : (orEqual ? isNull(column) : "FALSE");
    }
    String comparison = compared(column, (greater ? ">" : "<") + (orEqual ? "=" : ""), value);
    return greater || !column.column().nullable()
        ? comparison
        : "(" + comparison + " OR " + isNull(column) + ")";
  }

  /** IS NULL would also find the zero date in a NOT NULL column. */
  private static String isNull(SortKey column) {
    return column.columnSql() + " <=> NULL";
  }

  private static String compared(SortKey key, String operator, String value) {
    String start = key.columnSql() + " " + operator + " ";
    Collation collation = key.column().collation();
    return switch (key.column().kind()) {
      case TEXT ->
          start
              + "_"
              + requireNonNull(collation).characterSet()
              + " X'"
              + value
              + "' COLLATE "
              + collation.name();
      case BYTES -> start + "X'" + value + "'";
      case TIMESTAMP -> comparedInstant(key, operator, new BigDecimal(value));
      // MySQL stores dates such as 2020-00-15, but refuses to compare with one.
      case DATE, DATETIME ->
          isRealDate(value)
              ? start + "'" + value + "'"
              : key.columnSql() + " + 0 " + operator + " " + value.replaceAll("[- :]", "");
      default -> start + value;
    };
  }

  /**
   * An index takes a TIMESTAMP only as local time, which is ambiguous around a change of offset.
   * There the instant itself is compared, within a range of the index. MySQL folds the choice away.
   */
  private static String comparedInstant(SortKey key, String operator, BigDecimal epoch) {
    String exact = key.valueSql() + " " + operator + " " + epoch.toPlainString();
    if (epoch.compareTo(FIRST_SAFE_EPOCH) < 0 || epoch.compareTo(LAST_SAFE_EPOCH) > 0) {
      return exact;
    }
    IntFunction<String> local =
        shifts ->
            "FROM_UNIXTIME("
                + epoch.add(SHIFT.multiply(BigDecimal.valueOf(shifts))).toPlainString()
                + ")";
    String span = "TIMESTAMPDIFF(SECOND, " + local.apply(-1) + ", " + local.apply(1) + ")";
    String steady = SHIFT.add(SHIFT).toPlainString();
    String column = key.columnSql();
    String near =
        (operator.startsWith("<") ? "" : " AND " + column + " > " + local.apply(-3))
            + (operator.startsWith(">") ? "" : " AND " + column + " < " + local.apply(3));
    return "("
        + span
        + " = "
        + steady
        + " AND "
        + column
        + " "
        + operator
        + " "
        + local.apply(0)
        + " OR "
        + span
        + " <> "
        + steady
        + " AND "
        + exact
        + near
        + ")";
  }

  private static boolean isRealDate(String text) {
    int year = Integer.parseInt(text, 0, 4, 10);
    int month = Integer.parseInt(text, 5, 7, 10);
    return year > 0
        && month > 0
        && YearMonth.of(year, month).isValidDay(Integer.parseInt(text, 8, 10, 10));
  }
}
