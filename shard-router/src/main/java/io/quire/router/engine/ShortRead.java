package io.quire.router.engine;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.SelectItem;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.List;

/**
 * Runs a read that {@link ShortReads} expects to be short in one round, and as a {@link
 * BatchedRead} if it can.
 */
record ShortRead(Scan scan, Execution execution, Reader reader) {
  /** A table that has more rows than this is read again, so the attempt must not cost much. */
  static final int MOST_ROWS = 1_000;

  /** An operator's two ways to its rows. */
  interface Reader {
    BatchedRead.Query query();

    Future<Ok> give(BatchedRead read, Connections connections, RowSink sink);

    Future<Ok> tableByTable(Connections connections, RowSink sink);
  }

  static boolean isBatched(Scan scan) {
    return BatchedRead.suits(scan)
        && !scan.joins().hasDerived()
        && scan.select().items().stream().allMatch(item -> survivesUnion(item, scan));
  }

  Future<Ok> run(RowSink sink) {
    if (!isBatched(scan)) {
      return OptimisticSnapshotRead.run(
          scan,
          execution,
          sink,
          (connections, rows, sound) -> reader.tableByTable(connections, rows));
    }
    return execution.checksOwnSnapshots(scan) && new ShortReads(scan).findsAtMostOneRow()
        ? findOne(sink)
        : inSnapshot(sink);
  }

  /**
   * One row agrees with itself, so it needs no snapshot. But a row that moves between tables just
   * then could be seen twice or not at all.
   */
  private Future<Ok> findOne(RowSink sink) {
    execution.admit(scan);
    BatchedRead read = new BatchedRead(scan, reader.query());
    return read.withoutSnapshot(execution)
        .compose(
            whole -> {
              List<byte[]> found = read.rows();
              if (!whole || found.size() != 1 || !hasExpectedColumns(read)) {
                return inSnapshot(sink);
              }
              int visible = scan.visibleColumns();
              LogicalResult result = new LogicalResult(scan, execution, sink);
              result.columns(read.definitions().subList(0, visible));
              result.row(Merger.visiblePart(found.get(0), visible));
              return Future.succeededFuture(Ok.NOTHING);
            });
  }

  private Future<Ok> inSnapshot(RowSink sink) {
    return OptimisticSnapshotRead.run(
        scan,
        execution,
        sink,
        (connections, rows, sound) -> {
          BatchedRead read = new BatchedRead(scan, reader.query());
          return read.on(connections)
              .compose(sound::map)
              .compose(
                  whole ->
                      whole && hasExpectedColumns(read)
                          ? reader.give(read, connections, rows)
                          : reader.tableByTable(connections, rows));
        });
  }

  private boolean hasExpectedColumns(BatchedRead read) {
    return read.definitions().size() == scan.visibleColumns() + scan.order().size();
  }

  /** A UNION drops leading zeros, and converts the value of an expression to its declared type. */
  private static boolean survivesUnion(SelectItem item, Scan scan) {
    if (item.isStar()) {
      return (scan.joins().isEmpty() || item.starTable() != null)
          && scan.starOf(item).stream().noneMatch(field -> field.column().isZeroFilled());
    }
    ColumnName name = item.expression().column();
    if (name == null) {
      return item.expression().position() > 0;
    }
    List<Column> meant =
        scan.star(name.table()).stream()
            .map(Joins.Field::column)
            .filter(column -> column.isNamed(name.name()))
            .toList();
    return !meant.isEmpty() && meant.stream().noneMatch(Column::isZeroFilled);
  }
}
