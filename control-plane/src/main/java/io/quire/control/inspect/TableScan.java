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
import java.util.HexFormat;
import java.util.List;
import java.util.function.BiConsumer;

/** Reads something of every row of one physical table, in short statements that lock nothing. */
final class TableScan {
  /** For so many batches, a table without a primary key is scanned once. */
  private static final int BATCHES_IN_A_SHARE = 25;

  private static final int LEAST_ROWS_IN_A_SHARE = 2500;

  private final TableShard part;
  private final AdminConnection shard;
  private final List<Column> primary;

  TableScan(TableShard part, AdminConnections connections) {
    this.part = part;
    this.shard = connections.to(part.table().database());
    this.primary =
        part.schema().indexes().stream()
            .filter(index -> index.isPrimary() && index.unique())
            .flatMap(index -> index.columns().stream())
            .map(name -> requireNonNull(part.schema().column(name)))
            .toList();
  }

  /** The columns that it follows. Empty if no primary key gives the rows an order. */
  List<Column> primaryKey() {
    return primary;
  }

  /**
   * Hands over each batch with the number of rows that the server read for it. Each row starts with
   * the selected values.
   */
  void walk(String selectList, int batch, BiConsumer<List<AdminConnection.Row>, Long> reader) {
    if (primary.isEmpty()) {
      inShares(selectList, Math.max(LEAST_ROWS_IN_A_SHARE, batch * BATCHES_IN_A_SHARE), reader);
      return;
    }
    String select =
        "SELECT %s, %s FROM %s FORCE INDEX (PRIMARY) WHERE "
            .formatted(
                selectList,
                primary.stream().map(TableScan::bytesSql).collect(joining(", ")),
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
      reader.accept(rows, (long) rows.size());
    } while (rows.size() == batch);
  }

  private void inShares(
      String selectList, int rowsInAShare, BiConsumer<List<AdminConnection.Row>, Long> reader) {
    long rows = shard.scan("SELECT COUNT(*) FROM " + part.sql()).get(0).number(0);
    long shares = rows / rowsInAShare + 1;
    // The hash of the whole row, since one key may have most of the rows.
    String hash = new RowDigest(part.schema()).hashSql();
    for (long share = 0; share < shares; share++) {
      reader.accept(
          shard.scan(
              "SELECT %s FROM %s WHERE CRC32(%s) %% %s = %s"
                  .formatted(selectList, part.sql(), hash, shares, share)),
          rows);
    }
  }

  private static String bytesSql(Column column) {
    return "HEX(CAST(" + Constants.selectSql(column) + " AS BINARY))";
  }

  /** Spelled out, since MySQL does not enter an index at a row constructor. */
  private String after(AdminConnection.Row last, int position) {
    Column column = primary.get(position);
    String name = SqlBuilder.quoted(column.name());
    String bytes = last.text(last.values().size() - primary.size() + position);
    String value = Constants.of(column, HexFormat.of().parseHex(bytes));
    return position == primary.size() - 1
        ? name + " > " + value
        : "(%s > %s OR %1$s = %2$s AND %3$s)".formatted(name, value, after(last, position + 1));
  }
}
