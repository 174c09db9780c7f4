package io.quire.counter.lookup;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.catalog.TableShard;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.schema.Column;
import java.util.List;
import java.util.stream.Stream;

/** Looks for a row that lacks one of its entries. An entry without a row only costs a query. */
public record EntryAudit(TableShard part, LookupLayout layout) {
  private static final int ROWS_AT_EACH_END = 100;

  /** Reads the whole table, or else only its first and last rows. */
  public boolean isComplete(AdminConnection shard, boolean whole) {
    String missing = layout.indexes().stream().map(this::lacksEntry).collect(joining(" OR "));
    return (whole ? Stream.of(part.sql()) : Stream.of(end(""), end(" DESC")))
        .allMatch(
            rows ->
                shard
                    .scan("SELECT 1 FROM %s AS t WHERE %s LIMIT 1".formatted(rows, missing))
                    .isEmpty());
  }

  private String lacksEntry(List<Column> index) {
    return "%s AND (SELECT 1 FROM %s AS e FORCE INDEX (PRIMARY) WHERE e.value_hash = %s AND e.table_name = %s AND e.row_key = %s) IS NULL"
        .formatted(
            LookupLayout.hasEntrySql(index, "t."),
            SqlBuilder.quoted(LookupLayout.entriesOf(layout.table())),
            LookupLayout.hashSql(index, "t."),
            LookupLayout.bytesSql(part.table().name()),
            layout.rowKeySql("t."));
  }

  private String end(String direction) {
    return "(SELECT %s FROM %s ORDER BY %s LIMIT %s)"
        .formatted(
            Stream.concat(
                    layout.primaryKey().stream(), layout.indexes().stream().flatMap(List::stream))
                .map(column -> SqlBuilder.quoted(column.name()))
                .distinct()
                .collect(joining(", ")),
            part.sql(),
            layout.primaryKey().stream()
                .map(column -> SqlBuilder.quoted(column.name()) + direction)
                .collect(joining(", ")),
            ROWS_AT_EACH_END);
  }
}
