package io.quire.router.catalog;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.schema.Column;
import io.quire.router.schema.Constants;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import java.util.List;
import java.util.stream.Collectors;

/**
 * SQL that tells in which rows two tables differ, with no need of a key. A hash of all its values
 * puts each row into one of 4,096 buckets, and tables that agree in a bucket's sum agree in its
 * rows. Run it in UTC.
 */
public record RowDigest(TableSchema schema) {
  private static final int BYTES_OF_A_SHORT_VALUE = 32;

  /** Gives each bucket that has rows, its sum, and about how many bytes it holds. */
  public String bucketsSql(TableShard part) {
    return "SELECT %s, CONCAT(COUNT(*), ' ', SUM(CAST(CONV(RIGHT(%s, 15), 16, 10) AS UNSIGNED))), CAST(SUM(%s) AS SIGNED) FROM %s GROUP BY 1"
        .formatted(bucketSql(), hashSql(), bytesSql(), part.sql());
  }

  public String bucketSql() {
    return "LEFT(" + hashSql() + ", 3)";
  }

  public String hashSql() {
    return stored().stream()
        .map(column -> "IFNULL(" + valueSql(column) + ", '-')")
        .collect(Collectors.joining(", ", "SHA2(CONCAT_WS(',', ", "), 256)"));
  }

  private String bytesSql() {
    return stored().stream()
        .map(
            column ->
                isLong(column)
                    ? "IFNULL(LENGTH(" + SqlBuilder.quoted(column.name()) + "), 0)"
                    : Integer.toString(BYTES_OF_A_SHORT_VALUE))
        .collect(Collectors.joining(" + "));
  }

  private static String valueSql(Column column) {
    String bytes = "CAST(" + Constants.digestSql(column) + " AS BINARY)";
    if (column.dataType().equals("json")) {
      // A date inside a document prints like a string, and only compares unlike one.
      return "CONCAT(SHA2(%s, 256), %s = CAST(CAST(%2$s AS CHAR CHARACTER SET utf8mb4) AS JSON))"
          .formatted(bytes, SqlBuilder.quoted(column.name()));
    }
    return isLong(column) ? "SHA2(" + bytes + ", 256)" : "HEX(" + bytes + ")";
  }

  private static boolean isLong(Column column) {
    return column.kind() == TypeKind.OTHER
        || ((column.kind() == TypeKind.TEXT || column.kind() == TypeKind.BYTES)
            && column.length() > BYTES_OF_A_SHORT_VALUE);
  }

  private List<Column> stored() {
    return schema.columns().stream()
        .filter(column -> !column.extra().contains("virtual generated"))
        .toList();
  }
}
