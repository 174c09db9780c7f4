package io.quire.router.engine;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.Arrays;
import java.util.List;

/** A select list of COUNTs, counted by each physical table and added up. */
public record ScanCount(Scan scan) implements Batchable {
  @Override
  public boolean isBatched() {
    return BatchedRead.suits(scan);
  }

  @Override
  public BatchedQuery.Arm arm() {
    return new BatchedQuery.Arm(Fragment.EMPTY, false, this::finish, 1);
  }

  @Override
  public boolean give(BatchedRead read, Execution execution, RowSink sink) {
    long[] totals = new long[scan.select().items().size()];
    read.rows().forEach(row -> add(row, totals));
    LogicalResult result = new LogicalResult(scan, execution, sink);
    result.columns(read.definitions());
    emit(totals, result, Ok.NOTHING);
    return true;
  }

  @Override
  public Future<Ok> runUnbatched(Execution execution, RowSink sink) {
    return execution.read(scan, connections -> tableByTable(execution, connections, sink));
  }

  private Future<Ok> tableByTable(Execution execution, Connections connections, RowSink sink) {
    long[] totals = new long[scan.select().items().size()];
    return LogicalResult.open(scan, execution, connections, sink)
        .compose(result -> addTo(totals, connections, result).map(ok -> emit(totals, result, ok)));
  }

  private static void add(byte[] payload, long[] totals) {
    TextRow row = new TextRow(payload);
    Arrays.setAll(totals, column -> totals[column] + row.number(column));
  }

  /** Adds these tables' counts to the totals, one for each item of the select list. */
  public Future<Ok> addTo(long[] totals, Connections connections, LogicalResult result) {
    RowSink adder =
        new RowSink() {
          @Override
          public void columns(List<byte[]> definitions) {
            result.columns(definitions);
          }

          @Override
          public void row(byte[] payload) {
            add(payload, totals);
          }
        };
    List<Scan.Statement> statements = scan.statements(this::query);
    return Steps.together(statements, each -> result.send(each, connections, adder))
        .map(LogicalResult::end);
  }

  /** Sends the totals as the one row, unless the LIMIT leaves it out. */
  public Ok emit(long[] totals, LogicalResult result, Ok ok) {
    if (scan.limit().offset() == 0 && scan.limit().count() > 0) {
      result.row(TextRow.encode(Arrays.stream(totals).boxed().toList()));
    }
    return ok;
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(
        ExplainNode.of("ScanCount " + scan.table().name(), scan, part -> query(part).build()));
  }

  private SqlBuilder query(TableShard part) {
    return finish(scan.selectList(), part);
  }

  private SqlBuilder finish(SqlBuilder selectList, TableShard part) {
    Span orderBy = scan.select().orderBy().span();
    // The order of one row is idle, but a mistake in it must still get its error.
    return scan.from(selectList, part, "", false)
        .add(orderBy.isEmpty() ? "" : " ORDER BY ")
        .add(orderBy);
  }
}
