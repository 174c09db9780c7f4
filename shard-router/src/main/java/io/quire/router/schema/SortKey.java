package io.quire.router.schema;

import java.util.Comparator;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * One column of an ORDER BY, with what it takes to compare its values outside MySQL.
 *
 * @param columnSql the column, qualified so that no alias of the select list hides it
 * @param valueSql what to select so that {@code order} compares as MySQL sorts
 */
public record SortKey(
    Column column,
    boolean descending,
    String columnSql,
    String valueSql,
    Comparator<byte[]> order) {

  /**
   * The key for a column, or null if its order cannot be reproduced.
   *
   * @param epochSql the column's seconds since 1970, used if it is a TIMESTAMP, whose local time
   *     repeats an hour each autumn
   */
  public static @Nullable SortKey of(
      Column column, boolean descending, String sql, String epochSql) {
    BiFunction<String, Comparator<byte[]>, SortKey> key =
        (value, order) -> new SortKey(column, descending, sql, value, order);
    Collation collation = column.collation();
    return switch (column.kind()) {
      case INTEGER, DECIMAL -> key.apply(sql, ValueOrder.NUMBERS);
      // A FLOAT's own text has too few digits to tell its neighbours apart.
      case FLOATING -> key.apply(sql + " + 0e0", ValueOrder.DOUBLES);
      case ORDINAL -> key.apply("CAST(" + sql + " AS UNSIGNED)", ValueOrder.NUMBERS);
      case TIME -> key.apply(sql + " + 0", ValueOrder.NUMBERS);
      case TIMESTAMP -> key.apply(epochSql, ValueOrder.NUMBERS);
      case DATE, DATETIME, BYTES -> key.apply(sql, ValueOrder.BYTES);
      case TEXT ->
          collation == null || !collation.comparable()
              ? null
              : key.apply("WEIGHT_STRING(" + sql + ")", ValueOrder.weights(collation));
      case OTHER -> null;
    };
  }

  /** SQL for a TIMESTAMP's seconds since 1970. MariaDB alone would give NULL for the zero one. */
  public static String epochOf(String sql) {
    return "COALESCE(UNIX_TIMESTAMP(" + sql + "), IF(" + sql + " IS NULL, NULL, 0))";
  }

  public String orderSql() {
    return columnSql + (descending ? " DESC" : "");
  }

  /** Compares two values of {@link #valueSql} in this key's direction. NULL is the least. */
  public int compare(byte @Nullable [] left, byte @Nullable [] right) {
    int ascending =
        left == null || right == null
            ? Boolean.compare(left != null, right != null)
            : order.compare(left, right);
    return descending ? -ascending : ascending;
  }
}
