package io.quire.router.write.plan;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.statement.WriteStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.txn.Characteristics;
import io.quire.router.write.DmlRoute;
import io.quire.router.write.WritePipeline;
import io.quire.router.write.WriteTotals;
import io.quire.router.write.unique.RowLocator;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/**
 * An UPDATE or DELETE that names its row by a unique key without the shard key. It goes to the
 * table in which that row was just seen, and so commits on one server. If it finds the row there,
 * no other table can have one. If not, it has changed nothing, and is sent to all tables.
 *
 * @param parts those in which its WHERE clause can hold
 * @param everywhere the plan for all of them
 * @param planning plans the statement for the tables that its context allows
 */
record LocatedWrite(
    Dml dml,
    RowLocator locator,
    List<TableShard> parts,
    Operator everywhere,
    Planner planner,
    Function<PlanContext, Operator> planning)
    implements Operator {

  /** Takes a write that names one table and holds no query. */
  static Operator plan(
      WriteStatement statement,
      Operator everywhere,
      PlanContext context,
      Function<PlanContext, Operator> planning) {
    boolean oneTable =
        everywhere instanceof WritePipeline pipeline
            && pipeline.route() instanceof DmlRoute route
            && route.parts().size() == 1;
    if (oneTable
        || !(statement.body() instanceof Dml dml)
        || !dml.isSingleTable()
        || dml.ignore()
        || dml.changesNothing()
        || dml.where().isVolatile()
        || statement.facts().assigns()) {
      return everywhere;
    }
    ShardedTable table = SingleTableWritePlanner.table(statement, context);
    List<TableShard> parts = context.prune(dml.tokens(), dml.where().condition(), table);
    RowLocator locator =
        parts.size() < 2 || table.change() != null
            ? null
            : RowLocator.of(dml, table, context.session().settings().variables());
    return locator == null
        ? everywhere
        : new LocatedWrite(dml, locator, parts, everywhere, context.planner(), planning);
  }

  @Override
  public String name() {
    return everywhere.name();
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    // A first attempt would use up what SET TRANSACTION has said.
    if (!execution.transactions().next().equals(Characteristics.UNSET)) {
      return everywhere.run(execution, sink);
    }
    return locator
        .among(parts, execution)
        .map(found -> found.isEmpty() ? writtenBefore(execution) : found)
        .otherwise(List.of())
        .compose(
            likely ->
                likely.size() == 1
                    ? tryIn(likely, execution, sink)
                    : everywhere.run(execution, sink));
  }

  /** The client's own transaction may have inserted the row. */
  private List<TableShard> writtenBefore(Execution execution) {
    Set<PhysicalTable> written = execution.transactions().written();
    return parts.stream().filter(part -> written.contains(part.table())).toList();
  }

  private Future<Ok> tryIn(List<TableShard> likely, Execution execution, RowSink sink) {
    return PlanInputFetcher.run(
            planner, execution, context -> planning.apply(context.confine(dml.tokens(), likely)))
        .compose(plan -> plan.run(execution, sink))
        .compose(
            ok -> {
              if ((dml.deletes() ? ok.affectedRows() : WriteTotals.matched(ok)) > 0) {
                return Future.succeededFuture(ok);
              }
              execution.diagnostics().forgetWarnings();
              return everywhere.run(execution, sink);
            });
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    String title = "Find the table by " + locator.key().key().name() + ", or else";
    return everywhere.describe(execution).map(all -> new ExplainNode(title, List.of(all)));
  }
}
