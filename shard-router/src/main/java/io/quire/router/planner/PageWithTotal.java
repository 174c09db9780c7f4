package io.quire.router.planner;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.vertx.core.Future;
import java.util.List;

/** A query with SQL_CALC_FOUND_ROWS, as its page and its count in one snapshot. */
record PageWithTotal(Scan scan, Operator page, Operator count) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return execution.read(
        scan,
        connections -> {
          Execution counting = execution.on(connections);
          Execution paging = execution.on(connections);
          return counting
              .run(count, row -> execution.diagnostics().noteFoundRows(new TextRow(row).number(0)))
              .compose(ignored -> paging.run(page, sink))
              .onSuccess(ignored -> execution.diagnostics().absorb(paging.diagnostics()));
        });
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return execution
        .describe(page)
        .compose(
            first ->
                execution
                    .describe(count)
                    .map(second -> new ExplainNode("PageWithTotal", List.of(first, second))));
  }
}
