package io.quire.router.write;

import io.quire.protocol.sql.Modification;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.vertx.core.Future;
import java.util.List;

/**
 * A write of one table. It is routed, passes through its steps in order, and then goes to its
 * physical tables as one statement for each.
 *
 * @param name its strategy in metrics
 * @param verb what EXPLAIN calls it
 */
public record WritePipeline(
    String name,
    String verb,
    Modification statement,
    ShardedTable table,
    Route route,
    List<WriteStep> steps)
    implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    WriteBatch.requireKeysKnown(statement, table, execution);
    return route
        .resolve(execution)
        .compose(
            routed ->
                WriteStep.pass(
                    steps,
                    new WriteBatch(statement, table, execution, routed, List.of()),
                    WriteBatch::send));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return route.resolve(execution).map(routed -> routed.describe(verb + " " + table.name()));
  }
}
