package io.quire.control.inspect;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.TableShard;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.schema.Column;
import io.quire.router.schema.Constants;
import io.quire.router.sharding.KeyType;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the shard key of every row of one physical table, in short statements that lock nothing.
 */
final class ShardKeyScan {
  /**
   * One row's key.
   *
   * @param row conditions that find the row, for the user
   */
  record Seen(@Nullable String shown, String row) {}

  private final KeyType type;
  private final TableScan scan;

  ShardKeyScan(TableShard part, KeyType type, AdminConnections connections) {
    this.type = type;
    this.scan = new TableScan(part, connections);
  }

  /** Hands over each batch with the number of rows that the server read for it. */
  void walk(int batch, BiConsumer<List<Seen>, Long> reader) {
    scan.walk(seenSql(), batch, (rows, read) -> reader.accept(seen(rows), read));
  }

  private String seenSql() {
    return type.shownSql()
        + ", "
        + Stream.concat(Stream.of(type.column()), scan.primaryKey().stream())
            .distinct()
            .map(
                column ->
                    "CONCAT(%s, %s)"
                        .formatted(SqlBuilder.literal(column.name() + " = "), readableSql(column)))
            .collect(joining(", ", "CONCAT_WS(', ', ", ")"));
  }

  static String readableSql(Column column) {
    String name = SqlBuilder.quoted(column.name());
    String text =
        switch (column.kind()) {
          case BYTES, OTHER -> "CONCAT('0x', HEX(" + name + "))";
          case INTEGER, DECIMAL, FLOATING, ORDINAL -> Constants.selectSql(column);
          default -> "QUOTE(CAST(" + name + " AS CHAR))";
        };
    return "LEFT(IFNULL(CAST(" + text + " AS CHAR), 'NULL'), 200)";
  }

  private static List<Seen> seen(List<AdminConnection.Row> rows) {
    return rows.stream().map(row -> new Seen(row.textOrNull(0), row.text(1))).toList();
  }
}
