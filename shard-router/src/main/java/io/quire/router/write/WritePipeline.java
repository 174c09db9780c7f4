package io.quire.router.write;

import io.quire.protocol.sql.Modification;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.txn.Characteristics;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Supplier;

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
        .compose(routed -> pass(new WriteBatch(statement, table, execution, routed, List.of())));
  }

  /** A step may write twice, and what SET TRANSACTION has said must hold for both attempts. */
  private Future<Ok> pass(WriteBatch batch) {
    Supplier<Future<Ok>> write = () -> WriteStep.pass(steps, batch, WriteBatch::send);
    return steps.isEmpty() || batch.execution().transactions().next().equals(Characteristics.UNSET)
        ? write.get()
        : batch.atomically(write);
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return route.resolve(execution).map(routed -> routed.describe(verb + " " + table.name()));
  }
}
