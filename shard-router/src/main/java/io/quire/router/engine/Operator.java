package io.quire.router.engine;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;

/** A plan, or a part of one. */
public interface Operator {
  Future<Ok> run(Execution execution, RowSink sink);

  /** What metrics and the slow log call this strategy. Users rely on it, so it never changes. */
  default String name() {
    return getClass().getSimpleName();
  }

  /** Whether a run would now take about the same time however many rows there are. */
  default Future<Boolean> isInstant(Execution execution) {
    return Future.succeededFuture(false);
  }

  /** What a run would do now. That may depend on the servers, as on which counters are ready. */
  Future<ExplainNode> describe(Execution execution);
}
