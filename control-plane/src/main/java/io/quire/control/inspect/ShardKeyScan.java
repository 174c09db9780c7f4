package io.quire.control.inspect;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.RowDigest;
import io.quire.router.catalog.TableShard;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.schema.Column;
import io.quire.router.schema.Constants;
import io.quire.router.sharding.KeyType;
import java.util.HexFormat;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the shard key of every row of one physical table, in short statements that lock nothing.
 */
final class ShardKeyScan {
  /** What a table without a primary key gives in one statement, which has to scan all of it. */
  private static final int ROWS_IN_A_SHARE = 50_000;

  /**
   * One row's key.
   *
   * @param row conditions that find the row, for the user
   */
  record Seen(@Nullable String shown, String row) {}

  private final TableShard part;
  private final KeyType type;
  private final AdminConnection shard;
  private final List<Column> primary;

  ShardKeyScan(TableShard part, KeyType type, AdminConnections connections) {
    this.part = part;
    this.type = type;
    this.shard = connections.to(part.table().database());
    this.primary =
        part.schema().indexes().stream()
            .filter(index -> index.isPrimary() && index.unique())
            .flatMap(index -> index.columns().stream())
            .map(name -> requireNonNull(part.schema().column(name)))
            .toList();
  }

  /** Hands over each batch with the number of rows that the server read for it. */
  void walk(int batch, BiConsumer<List<Seen>, Long> reader) {
    if (primary.isEmpty()) {
      inShares(reader);
      return;
    }
    String select =
        "SELECT %s, %s FROM %s FORCE INDEX (PRIMARY) WHERE "
            .formatted(
                seenSql(),
                primary.stream().map(ShardKeyScan::bytesSql).collect(joining(", ")),
                part.sql());
    String order =
        primary.stream()
            .map(column -> SqlBuilder.quoted(column.name()))
            .collect(joining(", ", " ORDER BY ", " LIMIT " + batch));
    List<AdminConnection.Row> rows = List.of();
    do {
      rows =
          shard.rows(
              select + (rows.isEmpty() ? "TRUE" : after(rows.get(rows.size() - 1), 0)) + order);
      reader.accept(seen(rows), (long) rows.size());
    } while (rows.size() == batch);
  }

  private void inShares(BiConsumer<List<Seen>, Long> reader) {
    long rows = shard.scan("SELECT COUNT(*) FROM " + part.sql()).get(0).number(0);
    long shares = rows / ROWS_IN_A_SHARE + 1;
    // The hash of the whole row, since one key may have most of the rows.
    String hash = new RowDigest(part.schema()).hashSql();
    for (long share = 0; share < shares; share++) {
      reader.accept(
          seen(
              shard.scan(
                  "SELECT %s FROM %s WHERE CRC32(%s) %% %s = %s"
                      .formatted(seenSql(), part.sql(), hash, shares, share))),
          rows);
    }
  }

  private String seenSql() {
    return type.shownSql()
        + ", "
        + Stream.concat(Stream.of(type.column()), primary.stream())
            .distinct()
            .map(
                column ->
                    "CONCAT(%s, %s)"
                        .formatted(SqlBuilder.literal(column.name() + " = "), readableSql(column)))
            .collect(joining(", ", "CONCAT_WS(', ', ", ")"));
  }

  private static String readableSql(Column column) {
    String name = SqlBuilder.quoted(column.name());
    String text =
        switch (column.kind()) {
          case BYTES, OTHER -> "CONCAT('0x', HEX(" + name + "))";
          case INTEGER, DECIMAL, FLOATING, ORDINAL -> Constants.selectSql(column);
          default -> "QUOTE(CAST(" + name + " AS CHAR))";
        };
    return "LEFT(IFNULL(CAST(" + text + " AS CHAR), 'NULL'), 200)";
  }

  private static String bytesSql(Column column) {
    return "HEX(CAST(" + Constants.selectSql(column) + " AS BINARY))";
  }

  /** Spelled out, since MySQL does not enter an index at a row constructor. */
  private String after(AdminConnection.Row last, int position) {
    Column column = primary.get(position);
    String name = SqlBuilder.quoted(column.name());
    String value = Constants.of(column, HexFormat.of().parseHex(last.text(2 + position)));
    return position == primary.size() - 1
        ? name + " > " + value
        : "(%s > %s OR %1$s = %2$s AND %3$s)".formatted(name, value, after(last, position + 1));
  }

  private static List<Seen> seen(List<AdminConnection.Row> rows) {
    return rows.stream().map(row -> new Seen(row.textOrNull(0), row.text(1))).toList();
  }
}
