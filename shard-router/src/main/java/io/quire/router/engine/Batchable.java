package io.quire.router.engine;

import io.quire.protocol.sql.QueryFingerprint;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;

/** An operator whose result, if it is small, can be put together from a {@link BatchedRead}. */
interface Batchable extends Operator {
  Scan scan();

  /** Whether a run tries that first. */
  boolean isBatched();

  BatchedQuery.Arm arm();

  /**
   * Gives the whole result, or gives nothing and says so. It must not depend on the filter's
   * constants, since a {@link BatchTemplate} has read with others.
   */
  boolean give(BatchedRead read, Execution execution, RowSink sink);

  /** What follows an attempt that gave nothing. */
  Future<Ok> runUnbatched(Execution execution, RowSink sink);

  @Override
  default Future<Ok> run(Execution execution, RowSink sink) {
    execution.admit(scan());
    if (!isBatched()) {
      return runUnbatched(execution, sink);
    }
    QueryFingerprint values = new QueryFingerprint(scan().select().tokens());
    boolean oneRow =
        scan().select().isRowByRow()
            && new ShortReads(scan()).findsAtMostOneRow(scan().condition());
    return new BatchedRun(new BatchedQuery(this, values), scan(), values, execution)
        .tryGiving(oneRow, sink)
        .compose(
            given -> given ? Future.succeededFuture(Ok.NOTHING) : runUnbatched(execution, sink));
  }
}
