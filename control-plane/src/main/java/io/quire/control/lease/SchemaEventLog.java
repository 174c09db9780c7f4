package io.quire.control.lease;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.OwnNames;
import java.util.Collection;
import java.util.List;

/** Home's notices of schema changes. Their layout is a stored format. */
record SchemaEventLog(AdminConnection home) {
  static final String TABLE = OwnNames.PREFIX + "_notices";

  /** Rows are never removed, so this grows with every notice. */
  static final String TOTAL = "SELECT CAST(COALESCE(SUM(version), 0) AS SIGNED) FROM " + TABLE;

  static final String DEFINITION =
      """
      CREATE TABLE IF NOT EXISTS _quire_notices (
        table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
        format_version INT NOT NULL,
        version BIGINT NOT NULL,
        author BIGINT NOT NULL,
        phase VARCHAR(16) NOT NULL,
        detail MEDIUMTEXT CHARACTER SET utf8mb4 NOT NULL
      ) ENGINE=InnoDB""";

  private static final int FORMAT = 1;

  List<SchemaEvent> read() {
    return home
        .rows(
            "SELECT table_name, version, author, phase, detail, format_version FROM " + TABLE,
            Lease.TERM)
        .stream()
        .map(SchemaEventLog::notice)
        .toList();
  }

  /** Gives the total that a gateway acknowledges once it has read this notice. */
  long write(Collection<String> tables, long author, SchemaEvent.Phase phase, String detail) {
    String text = SqlBuilder.literal(detail);
    String rows =
        tables.stream()
            .map(
                table ->
                    "(%s, %s, 1, %s, '%s', %s)"
                        .formatted(SqlBuilder.literal(table), FORMAT, author, phase, text))
            .collect(joining(", "));
    home.execute(
        ("INSERT INTO %s (table_name, format_version, version, author, phase, detail) VALUES %s"
                + " ON DUPLICATE KEY UPDATE format_version = %s, version = version + 1, author = %s, phase = '%s', detail = %s")
            .formatted(TABLE, rows, FORMAT, author, phase, text));
    return Long.parseLong(home.value(TOTAL));
  }

  /** A table is not served by a notice that only a newer release understands. */
  private static SchemaEvent notice(AdminConnection.Row row) {
    SchemaEvent.Phase phase =
        row.number(5) == FORMAT
            ? SchemaEvent.Phase.valueOf(row.text(3))
            : SchemaEvent.Phase.WITHHELD;
    return new SchemaEvent(row.text(0), row.number(1), row.number(2), phase, row.text(4));
  }
}
