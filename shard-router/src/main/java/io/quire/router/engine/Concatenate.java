package io.quire.router.engine;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;

/** All rows of several tables in no order, relayed as the servers send them. */
public record Concatenate(Scan scan) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    execution.admit(scan);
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
