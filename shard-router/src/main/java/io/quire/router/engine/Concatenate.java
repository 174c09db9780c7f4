package io.quire.router.engine;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;

/** All rows of several tables in no order, relayed as the servers send them. */
public record Concatenate(Scan scan) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    execution.admit(scan);
    Reader reader = new Reader(execution);
    return ShortRead.isBatched(scan) && new ShortReads(scan).isShort()
        ? new ShortRead(scan, execution, reader).run(sink)
        : execution.read(scan, connections -> reader.tableByTable(connections, sink));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(
        ExplainNode.of("Concatenate " + scan.table().name(), scan, part -> query(part).build()));
  }

  private SqlBuilder query(TableShard part) {
    return scan.from(scan.selectList(), part, "", false);
  }

  private final class Reader implements ShortRead.Reader {
    private final Execution execution;

    Reader(Execution execution) {
      this.execution = execution;
    }

    @Override
    public BatchedRead.Query query() {
      return new BatchedRead.Query(
          Fragment.EMPTY,
          false,
          (sql, part) -> scan.from(sql, part, "", false).add(" LIMIT " + (ShortRead.MOST_ROWS + 1)),
          ShortRead.MOST_ROWS);
    }

    @Override
    public Future<Ok> give(BatchedRead read, Connections connections, RowSink sink) {
      LogicalResult result = new LogicalResult(scan, execution, sink);
      result.columns(read.definitions());
      read.rows().forEach(result::row);
      return Future.succeededFuture(Ok.NOTHING);
    }

    @Override
    public Future<Ok> tableByTable(Connections connections, RowSink sink) {
      List<Scan.Statement> statements = scan.statements(Concatenate.this::query);
      return LogicalResult.open(scan, execution, connections, sink)
          .compose(
              result -> Steps.together(statements, each -> result.send(each, connections, result)))
          .map(LogicalResult::end);
    }
  }
}
