package io.quire.router.sharding;

import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import org.jspecify.annotations.Nullable;

/** Columns and collations as MySQL 8.4 describes them. */
final class Columns {
  static final Column INT = of("int", "int", 0, null);
  static final Column BIGINT_UNSIGNED = of("bigint", "bigint unsigned", 0, null);
  static final Column DATE = of("date", "date", 0, null);
  static final Column DATETIME = of("datetime", "datetime(1)", 1, null);
  static final Column TIMESTAMP = of("timestamp", "timestamp(1)", 1, null);
  static final Column BYTES = of("varbinary", "varbinary(8)", 0, null);
  static final Column NO_PAD =
      of("varchar", "varchar(8)", 0, new Collation("utf8mb4_0900_ai_ci", "utf8mb4", "", true));
  static final Column PAD_SPACE =
      of("varchar", "varchar(8)", 0, new Collation("utf8mb4_general_ci", "utf8mb4", "0020", true));

  private Columns() {}

  private static Column of(
      String dataType, String columnType, int scale, @Nullable Collation collation) {
    return new Column("k", dataType, columnType, 8, scale, collation, true, "");
  }
}
