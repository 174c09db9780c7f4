package io.quire.router.write.plan;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.StrictMode;
import io.quire.router.gather.Staging;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.schema.Column;
import io.quire.router.txn.Settings;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * An UPDATE or DELETE of one table with a small LIMIT. MySQL has nothing to compute before its rows
 * are written, so a locking query gives their keys without a temporary table.
 *
 * @param columns the types of the query's columns
 */
record LimitedChange(
    Dml dml,
    Fragment query,
    List<Column> columns,
    Function<Execution, Staging.Batches> writers,
    Planner planner)
    implements Operator {
  /** Their keys are held in memory. */
  private static final int MOST_ROWS = 5_000;

  static boolean suits(Dml dml, ChangedTable table) {
    StatementFacts facts = dml.tokens().facts();
    Long limit = dml.limit();
    return limit != null
        && limit <= MOST_ROWS
        && dml.isSingleTable()
        && table.relation().sharded() != null
        && !table.keyless()
        && !facts.selects()
        && !facts.assigns()
        && !facts.hasCall(Call::isVolatile)
        && facts.tables().size() == 1
        && dml.assignments().stream()
            .flatMap(each -> each.value().columns().stream())
            .allMatch(use -> table.has(use.column()))
        && dml.order().terms().stream().allMatch(term -> term.expression().column() != null);
  }

  @Override
  public String name() {
    return "Staging";
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    Staging.Batches writer = writers.apply(execution);
    List<List<String>> rows = new ArrayList<>();
    List<Ok> reply = new ArrayList<>();
    return execution
        .transactions()
        .batches()
        .atomically(
            execution.settings(),
            () ->
                lock(execution, rows)
                    .compose(ok -> writer.write(rows).map(ignored -> reply.add(writer.reply(ok))))
                    .mapEmpty())
        .map(ignored -> reply.get(0));
  }

  private Future<Ok> lock(Execution execution, List<List<String>> rows) {
    Execution reading = reading(execution);
    RowCopier copier =
        RowCopier.inAnyZone(
            columns,
            execution.catalog().facts(),
            some -> Future.succeededFuture(rows.addAll(some)));
    return plan(reading)
        .compose(plan -> plan.run(reading, copier))
        .compose(
            ok -> {
              if (!dml.ignore() && StrictMode.isOn(execution.settings())) {
                StrictMode.check(ok, reading.diagnostics());
              }
              execution.diagnostics().absorbWarnings(reading.diagnostics());
              return copier.finish().map(ok);
            });
  }

  private static Execution reading(Execution execution) {
    Settings settings = execution.settings();
    return execution.with(settings.with(settings.variables().withExactFloats(false)));
  }

  private Future<Operator> plan(Execution reading) {
    return PlanInputFetcher.plan(
        planner, Statement.parse(query.toBytes(), dml.tokens().dialect()), reading);
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    Execution reading = reading(execution);
    String title = "Staged " + (dml.deletes() ? "Delete " : "Update ") + dml.table().name();
    return plan(reading)
        .compose(reading::describe)
        .map(keys -> new ExplainNode(title, List.of(keys)));
  }
}
