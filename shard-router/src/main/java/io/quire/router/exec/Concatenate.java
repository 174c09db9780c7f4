package io.quire.router.exec;

import io.quire.router.catalog.Part;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.txn.Steps;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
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
  public Future<Description> describe(Execution execution) {
    return Future.succeededFuture(
        Description.of("Concatenate " + scan.table().name(), scan, part -> query(part).build()));
  }

  private SqlBuilder query(Part part) {
    return scan.from(scan.selectList(), part, "", false);
  }
}
