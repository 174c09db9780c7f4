package io.quire.router.engine;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;

/** All rows of several tables in no order, relayed as the servers send them. */
public record Concatenate(Scan scan) implements Batchable {
  @Override
  public boolean isBatched() {
    return BatchedRead.suitsRows(scan);
  }

  @Override
  public BatchedQuery.Arm arm() {
    return new BatchedQuery.Arm(
        Fragment.EMPTY,
        false,
        (sql, part) -> scan.from(sql, part, "", false).add(" LIMIT " + (BatchedRead.MOST_ROWS + 1)),
        BatchedRead.MOST_ROWS);
  }

  @Override
  public boolean give(BatchedRead read, Execution execution, RowSink sink) {
    int visible = read.visibleColumns();
    if (read.definitions().size() != visible) {
      return false;
    }
    LogicalResult result = new LogicalResult(scan, execution, sink);
    result.columns(read.definitions());
    read.rows().forEach(row -> result.row(Merger.visiblePart(row, visible)));
    return true;
  }

  @Override
  public Future<Ok> runUnbatched(Execution execution, RowSink sink) {
    List<Scan.Statement> statements = scan.statements(this::query);
    return execution.read(
        scan,
        connections ->
            LogicalResult.open(scan, execution, connections, sink)
                .compose(
                    result ->
                        Steps.together(statements, each -> result.send(each, connections, result)))
                .map(LogicalResult::end));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(
        ExplainNode.of("Concatenate " + scan.table().name(), scan, part -> query(part).build()));
  }

  private SqlBuilder query(TableShard part) {
    return scan.from(scan.selectList(), part, "", false);
  }
}
