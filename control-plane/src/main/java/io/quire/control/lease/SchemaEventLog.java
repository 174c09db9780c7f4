package io.quire.control.lease;

import static io.quire.router.metadata.MetadataTable.NOTICES;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Timeouts;
import io.quire.router.metadata.AdminConnection;
import java.util.Collection;
import java.util.List;

/** Home's notices of schema changes. Their layout is a stored format. */
record SchemaEventLog(AdminConnection home) {

  /** Rows are never removed, so this grows with every notice. */
  static final String TOTAL = "SELECT CAST(COALESCE(SUM(version), 0) AS SIGNED) FROM " + NOTICES;

  List<SchemaEvent> read() {
    return home
        .rows(
            "SELECT table_name, version, author, phase, detail, format_version FROM " + NOTICES,
            Timeouts.DEFAULT.leaseTerm())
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
                        .formatted(
                            SqlBuilder.literal(table), NOTICES.format(), author, phase, text))
            .collect(joining(", "));
    home.execute(
        ("INSERT INTO %s (table_name, format_version, version, author, phase, detail) VALUES %s"
                + " ON DUPLICATE KEY UPDATE format_version = %s, version = version + 1, author = %s, phase = '%s', detail = %s")
            .formatted(NOTICES, rows, NOTICES.format(), author, phase, text));
    return Long.parseLong(home.value(TOTAL));
  }

  /** A table is not served by a notice that only a newer release understands. */
  private static SchemaEvent notice(AdminConnection.Row row) {
    SchemaEvent.Phase phase =
        row.number(5) == NOTICES.format()
            ? SchemaEvent.Phase.valueOf(row.text(3))
            : SchemaEvent.Phase.WITHHELD;
    return new SchemaEvent(row.text(0), row.number(1), row.number(2), phase, row.text(4));
  }
}
