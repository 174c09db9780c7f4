package io.quire.counter.lookup;

import static java.util.stream.Collectors.joining;

import io.quire.counter.maintenance.Throttle;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.schema.Column;
import io.quire.router.schema.Constants;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Gives the rows of a physical table their entries, while its triggers see to all later changes.
 *
 * <p>Each statement locks the rows that it reads, so none changes before its entry is there. It
 * waits only where it wants a single row, and so holds no lock with which a writer could deadlock.
 */
record Backfill(AdminConnection shard, String table, LookupLayout layout, Throttle throttle) {
  private static final int BATCH = 1000;

  /** Under NOWAIT on MySQL, the same on MariaDB, and a deadlock. */
  private static final int[] LOCKED = {3572, 1205, 1213};

  /** Gives the number of rows. */
  long run() {
    String noWait =
        shard.value("SELECT VERSION()").contains("MariaDB")
            ? "LOCK IN SHARE MODE NOWAIT"
            : "FOR SHARE NOWAIT";
    long rows = 0;
    List<List<String>> batch = List.of();
    do {
      String rest = batch.isEmpty() ? "TRUE" : compared(batch.get(BATCH - 1), ">", ">");
      batch = throttle.run(() -> addBatch(rest, noWait));
      rows += batch.size();
    } while (batch.size() == BATCH);
    return rows;
  }

  /** Gives the primary keys of the batch, as constants. */
  private List<List<String>> addBatch(String rest, String noWait) {
    List<List<String>> keys =
        shard
            .rows(
                "SELECT %s FROM %s FORCE INDEX (PRIMARY) WHERE %s ORDER BY %s LIMIT %s"
                    .formatted(
                        keyColumns("HEX(CAST(%s AS BINARY))"),
                        SqlBuilder.quoted(table),
                        rest,
                        keyColumns("%s"),
                        BATCH))
            .stream()
            .map(this::constants)
            .toList();
    if (!keys.isEmpty()) {
      add(keys, noWait);
    }
    return keys;
  }

  private void add(List<List<String>> keys, String noWait) {
    List<String> first = keys.get(0);
    if (keys.size() == 1) {
      addWhere(equalUpTo(first, first.size()), "LOCK IN SHARE MODE");
      return;
    }
    try {
      addWhere(
          compared(first, ">", ">=") + " AND " + compared(keys.get(keys.size() - 1), "<", "<="),
          noWait);
    } catch (SqlError error) {
      if (!SqlError.is(error, LOCKED)) {
        throw error;
      }
      add(keys.subList(0, keys.size() / 2), noWait);
      add(keys.subList(keys.size() / 2, keys.size()), noWait);
    }
  }

  private void addWhere(String range, String lock) {
    for (List<Column> index : layout.indexes()) {
      shard.execute(
          ("INSERT INTO %1$s (table_name, value_hash, row_key) SELECT %2$s, %3$s, %4$s FROM %5$s FORCE INDEX (PRIMARY)"
                  + " WHERE %6$s AND %7$s %8$s ON DUPLICATE KEY UPDATE %1$s.row_key = %1$s.row_key")
              .formatted(
                  SqlBuilder.quoted(LookupLayout.entriesOf(layout.table())),
                  LookupLayout.bytesSql(table),
                  LookupLayout.hashSql(index, ""),
                  layout.rowKeySql(""),
                  SqlBuilder.quoted(table),
                  range,
                  LookupLayout.hasEntrySql(index, ""),
                  lock));
    }
  }

  private List<String> constants(AdminConnection.Row row) {
    return IntStream.range(0, layout.primaryKey().size())
        .mapToObj(
            i -> Constants.of(layout.primaryKey().get(i), HexFormat.of().parseHex(row.text(i))))
        .toList();
  }

  /** Spelled out, since MySQL finds no range in a comparison of rows. */
  private String compared(List<String> key, String operator, String lastOperator) {
    return IntStream.range(0, key.size())
        .mapToObj(
            i ->
                equalUpTo(key, i)
                    + " AND "
                    + test(key, i, i == key.size() - 1 ? lastOperator : operator))
        .collect(joining(" OR ", "(", ")"));
  }

  private String equalUpTo(List<String> key, int end) {
    return end == 0
        ? "TRUE"
        : IntStream.range(0, end).mapToObj(i -> test(key, i, "=")).collect(joining(" AND "));
  }

  private String test(List<String> key, int column, String operator) {
    return String.join(
        " ", SqlBuilder.quoted(layout.primaryKey().get(column).name()), operator, key.get(column));
  }

  private String keyColumns(String pattern) {
    return layout.primaryKey().stream()
        .map(column -> pattern.formatted(SqlBuilder.quoted(column.name())))
        .collect(joining(", "));
  }
}
