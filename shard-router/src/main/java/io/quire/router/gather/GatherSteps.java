package io.quire.router.gather;

import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.router.backend.Signature;
import io.quire.router.engine.Execution;
import io.quire.router.planner.Planner;
import io.quire.router.planner.Planning;
import io.quire.router.planner.Relation;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Plans the sources of a staged write. */
record GatherSteps(Planner planner, Execution execution) {
  Future<Signature> validate(byte[] sql) {
    return Planning.run(planner, execution, context -> context.describe(sql));
  }

  Future<Map<String, Relation>> relations(Collection<String> names) {
    return Planning.run(planner, execution, context -> context.relations(names));
  }

  Future<Gather> plan(
      Tokens query,
      List<byte[]> columns,
      Limit limit,
      String locking,
      boolean ownView,
      Function<Binder, Map<Span, String>> edits) {
    return Planning.run(
        planner,
        execution,
        context -> new GatherPlanner(context).plan(query, columns, limit, locking, ownView, edits));
  }
}
