package io.quire.counter.fold;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A column of {@code count_by}. Here a <em>value</em> spells its stored bytes in ASCII, without a
 * comma. Whether two different values are equal is always left to MySQL. In SQL, a {@code prefix}
 * names the table and ends in a dot.
 *
 * @param family that of its groups, if it is scoped
 */
record CountedColumn(Column column, int family) {
  static final String NULL = "N";

  /**
   * Stands for every value of more than {@link #MOST_BYTES}, which is never read and has no group.
   * Its column is then partial, and no value that is equal to it has a scope.
   */
  static final String TOO_LONG = "L";

  private static final int MOST_BYTES = 4_096;

  String name() {
    return column.name();
  }

  String sql(String prefix) {
    return prefix + SqlBuilder.quoted(name());
  }

  /** Whether values with different bytes can be equal. */
  boolean isCollated() {
    return collation() != null;
  }

  private @Nullable Collation collation() {
    return column.kind() == TypeKind.TEXT ? column.collation() : null;
  }

  /** Whether an index on it can serve {@link #amongSql}. */
  boolean canSeek() {
    return !column.dataType().equals("enum") && !column.dataType().equals("set");
  }

  /** No value has more characters than this. */
  long longestValue() {
    // These types declare none.
    long length = column.dataType().matches("(medium|long)?(text|blob)") ? 65_535 : column.length();
    return switch (column.kind()) {
      case TEXT -> 8 * length;
      case BYTES -> 2 * length;
      default -> 20;
    };
  }

  boolean mayBeTooLong() {
    return longestValue() > 2 * MOST_BYTES;
  }

  String isTooLongSql(String prefix) {
    return "LENGTH(" + sql(prefix) + ") > " + MOST_BYTES;
  }

  String valueSql(String prefix) {
    String value =
        switch (column.kind()) {
          case TEXT, BYTES -> "HEX(%s)";
          case ORDINAL -> "CONCAT(CAST(%s AS UNSIGNED))";
          // Adding drops the zeros of ZEROFILL.
          case INTEGER, DECIMAL -> "CONCAT(%s + 0)";
          default -> "CONCAT(%s)";
        };
    String spelled = "IFNULL(" + value.formatted(sql(prefix)) + ", '" + NULL + "')";
    return mayBeTooLong()
        ? "IF(%s, '%s', %s)".formatted(isTooLongSql(prefix), TOO_LONG, spelled)
        : spelled;
  }

  String literal(String value) {
    if (value.equals(NULL)) {
      return "NULL";
    }
    Collation collation = collation();
    if (collation != null) {
      return "_" + collation.characterSet() + " X'" + value + "' COLLATE " + collation.name();
    }
    return switch (column.kind()) {
      case BYTES -> "X'" + value + "'";
      case INTEGER, DECIMAL, ORDINAL -> value;
      default -> "'" + value + "'";
    };
  }

  /** The rows that have one of these values, or one that is equal. */
  String amongSql(String prefix, Collection<String> values) {
    String subject = canSeek() ? sql(prefix) : "CAST(" + sql(prefix) + " AS UNSIGNED)";
    StringJoiner listed = new StringJoiner(", ", subject + " IN (", ")").setEmptyValue("FALSE");
    values.stream().filter(value -> !value.equals(NULL)).map(this::literal).forEach(listed::add);
    // IS NULL would also find the zero date in a NOT NULL column.
    return values.contains(NULL)
        ? "(" + listed + " OR " + sql(prefix) + " <=> NULL)"
        : listed.toString();
  }

  /** For each of some different values, the first of them that is equal to it. */
  Map<String, String> firstEqual(AdminConnection shard, Collection<String> values) {
    Map<String, String> first = new HashMap<>();
    values.forEach(value -> first.put(value, value));
    List<String> texts = new ArrayList<>(values);
    texts.remove(NULL);
    if (isCollated() && texts.size() > 1) {
      String sql =
          IntStream.range(0, texts.size())
              .mapToObj(place -> "SELECT " + place + ", " + literal(texts.get(place)))
              .collect(
                  joining(
                      " UNION ALL ",
                      "WITH v (n, v) AS (",
                      ") SELECT a.n, MIN(b.n) FROM v AS a JOIN v AS b ON a.v = b.v GROUP BY a.n"));
      for (Row row : shard.rows(sql)) {
        first.put(texts.get((int) row.number(0)), texts.get((int) row.number(1)));
      }
    }
    return first;
  }
}
