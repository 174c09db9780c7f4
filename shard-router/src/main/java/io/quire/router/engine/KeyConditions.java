package io.quire.router.engine;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.wire.TextRow;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.time.YearMonth;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes "from this key on" and "before this key" as SQL. They are spelled out with OR, since MySQL
 * reads an index from its start for {@code (a, b) > (x, y)}. NULL sorts first.
 */
public final class KeyConditions {
  private static final Pattern ENUM_MEMBER = Pattern.compile("'(?:[^']|'')*+'");

  /** More would make each statement long, and its ranges many. */
  private static final int MOST_ENUM_MEMBERS = 256;

  /** No change of a zone's offset moves the clock by more than this. */
  private static final BigDecimal SHIFT = BigDecimal.valueOf(2 * 3600);

  private static final BigDecimal FIRST_SAFE_EPOCH = BigDecimal.valueOf(2 * 86_400);
  private static final BigDecimal LAST_SAFE_EPOCH =
      BigDecimal.valueOf(Integer.MAX_VALUE - 2 * 86_400);

  private final List<SortKey> order;

  public KeyConditions(List<SortKey> order) {
    this.order = order;
  }

  /** Whether a value of this column can be written back as a constant without loss. */
  public static boolean canWrite(Column column) {
    return switch (column.kind()) {
      // MySQL rounds what is compared with a FLOAT(M, D), and has no ranges on a SET.
      case FLOATING -> !column.columnType().contains("(");
      case ORDINAL -> !column.dataType().equals("set") && members(column) <= MOST_ENUM_MEMBERS;
      case OTHER -> false;
      default -> true;
    };
  }

  /** What to select for a key: its sort values, and then the text and bytes among them in hex. */
  public String selectSql() {
    return Stream.concat(
            order.stream().map(SortKey::valueSql),
            order.stream()
                .filter(KeyConditions::needsHex)
                .map(key -> "HEX(" + key.columnSql() + ")"))
        .collect(Collectors.joining(", "));
  }

  /** How many values {@link #selectSql} gives. */
  int width() {
    return order.size() + (int) order.stream().filter(KeyConditions::needsHex).count();
  }

  /** The key in a row that has those values from some place on. */
  public List<@Nullable String> read(TextRow row, int place) {
    List<@Nullable String> constants = new ArrayList<>(order.size());
    int nextHex = place + order.size();
    for (int i = 0; i < order.size(); i++) {
      constants.add(row.textOrNull(needsHex(order.get(i)) ? nextHex++ : place + i));
    }
    return constants;
  }

  private static boolean needsHex(SortKey key) {
    return key.column().kind() == TypeKind.TEXT || key.column().kind() == TypeKind.BYTES;
  }

  /** Rows that have a key. */
  String at(List<@Nullable String> key) {
    return IntStream.range(0, order.size())
        .mapToObj(i -> equal(order.get(i), key.get(i)))
        .collect(Collectors.joining(" AND "));
  }

  private static String equal(SortKey column, @Nullable String value) {
    return value == null ? isNull(column) : compared(column, "=", value);
  }

  /** Rows at or after a key, which may give only its first columns. */
  public String from(List<@Nullable String> key) {
    return beyond(key, 0, true, true);
  }

  public String after(List<@Nullable String> key) {
    return beyond(key, 0, true, false);
  }

  public String before(List<@Nullable String> key) {
    return beyond(key, 0, false, false);
  }

  public String upTo(List<@Nullable String> key) {
    return beyond(key, 0, false, true);
  }

  private String beyond(List<@Nullable String> key, int index, boolean onward, boolean orEqual) {
    SortKey column = order.get(index);
    String value = key.get(index);
    boolean greater = onward != column.descending();
    if (index == key.size() - 1) {
      return side(column, greater, orEqual, value);
    }
    return "("
        + side(column, greater, false, value)
        + " OR "
        + equal(column, value)
        + " AND "
        + beyond(key, index + 1, onward, orEqual)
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
      case FLOATING -> start + value + (value.contains("e") ? "" : "e0");
      case TIME -> start + time(new BigDecimal(value));
      case ORDINAL ->
          key.column().dataType().equals("enum")
              ? comparedPosition(key, operator, Long.parseLong(value))
              : start + value;
      default -> start + value;
    };
  }

  /** An index takes an ENUM only in equalities, so a range lists its positions. */
  private static String comparedPosition(SortKey key, String operator, long position) {
    String listed =
        LongStream.rangeClosed(0, members(key.column()))
            .filter(each -> operator.contains(each < position ? "<" : each > position ? ">" : "="))
            .mapToObj(Long::toString)
            .collect(Collectors.joining(", "));
    return listed.isEmpty() ? "FALSE" : key.columnSql() + " IN (" + listed + ")";
  }

  private static long members(Column column) {
    return ENUM_MEMBER.matcher(column.columnType()).results().count();
  }

  /** From a number such as -8385959.5. */
  private static String time(BigDecimal digits) {
    long whole = digits.abs().longValue();
    return String.format(
        Locale.ROOT,
        "TIME '%s%02d:%02d:%02d.%06d'",
        digits.signum() < 0 ? "-" : "",
        whole / 10_000,
        whole / 100 % 100,
        whole % 100,
        digits.abs().remainder(BigDecimal.ONE).movePointRight(6).longValue());
  }

  /**
   * An index takes a TIMESTAMP only as local time, which is ambiguous around a change of offset.
   * There the instant itself is compared, within a range of the index. MySQL folds the choice away.
   */
  private static String comparedInstant(SortKey key, String operator, BigDecimal epoch) {
    String exact = key.valueSql() + " " + operator + " " + epoch.toPlainString();
    if (!isSafe(epoch)) {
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

  private static boolean isSafe(BigDecimal epoch) {
    return epoch.compareTo(FIRST_SAFE_EPOCH) >= 0 && epoch.compareTo(LAST_SAFE_EPOCH) <= 0;
  }

  public static boolean isRealDate(String text) {
    int year = Integer.parseInt(text, 0, 4, 10);
    int month = Integer.parseInt(text, 5, 7, 10);
    return year > 0
        && month > 0
        && YearMonth.of(year, month).isValidDay(Integer.parseInt(text, 8, 10, 10));
  }
}
