package io.quire.router.write;

import io.quire.protocol.sql.Modification;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;

/**
 * A write of one table. It is routed, passes through its steps in order, and then goes to its
 * physical tables as one statement for each.
 *
 * @param name its strategy in metrics
 * @param verb what EXPLAIN calls it
 */
record WritePipeline(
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
        .compose(routed -> pass(new WriteBatch(statement, table, execution, routed, List.of()), 0));
  }

  private Future<Ok> pass(WriteBatch batch, int step) {
    return Steps.attempt(
        () ->
            step == steps.size()
                ? batch.send()
                : steps.get(step).run(batch, next -> pass(next, step + 1)));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return route.resolve(execution).map(routed -> routed.describe(verb + " " + table.name()));
  }
}
