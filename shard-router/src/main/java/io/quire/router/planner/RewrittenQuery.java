package io.quire.router.planner;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.vertx.core.Future;

/** A query that the gateway has written from a client's. The plan cache keeps it like any other. */
public record RewrittenQuery(Planner planner, Fragment sql, Dialect dialect) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return plan(execution)
        .compose(
            plan -> {
              execution.noteStrategy(plan.name());
              return plan.run(execution, sink);
            });
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return plan(execution).compose(execution::describe);
  }

  private Future<Operator> plan(Execution execution) {
    PlanCache cache = planner.cache();
    Statement query = cache.parse(sql.toBytes(), dialect, execution.catalog());
    if (!PlanCache.serves(execution)) {
      return PlanInputFetcher.plan(planner, query, execution);
    }
    Operator cached = cache.find(query, execution);
    return cached != null
        ? Future.succeededFuture(cached)
        : PlanInputFetcher.plan(planner, query, execution)
            .onSuccess(plan -> cache.learn(query, plan, execution));
  }
}
