package io.quire.router.write.plan;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.Span;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.broadcast.Replay;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.ShardCapabilities;
import io.quire.router.planner.WritePlanner;
import io.quire.router.schema.Column;
import io.quire.router.txn.Isolation;
import io.quire.router.write.BroadcastCopying;
import io.quire.router.write.BulkIds;
import io.quire.router.write.DmlRoute;
import io.quire.router.write.HomeWrite;
import io.quire.router.write.IdGeneration;
import io.quire.router.write.InsertRoute;
import io.quire.router.write.MissedRowCheck;
import io.quire.router.write.Route;
import io.quire.router.write.TriggerGuard;
import io.quire.router.write.WritePipeline;
import io.quire.router.write.WriteRule;
import io.quire.router.write.WriteStep;
import io.quire.router.write.evaluation.RowEvaluation;
import io.quire.router.write.foreignkey.KeyedTables;
import io.quire.router.write.unique.AdoptedIds;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Plans the pipeline of a write that names one table and holds no query.
 *
 * @param bulk the ids that a longer INSERT, of which this is a batch, has set aside
 */
record SingleTableWritePlanner(List<WriteRule> rules, @Nullable BulkIds bulk)
    implements WritePlanner {
  SingleTableWritePlanner taking(BulkIds ids) {
    return new SingleTableWritePlanner(rules, ids);
  }

  static ShardedTable table(WriteStatement statement, PlanContext context) {
    return new KeyedTables(context.catalog()).get(statement.facts().tables().get(0).name());
  }

  @Override
  public WritePipeline plan(WriteStatement written, PlanContext context) {
    ShardedTable table = table(written, context);
    Span homeOnly = ShardCapabilities.firstHomeOnly(written.text(), context.catalog()).orElse(null);
    if (homeOnly != null) {
      throw Errors.unsupported(
          "'" + written.text().text(homeOnly) + "' in a write of a sharded table");
    }
    if (table.isUnion()) {
      throw Errors.readOnlyUnion(table.name());
    }
    Modification statement = written.body();
    if (!statement.isSingleTable()) {
      throw written.unsupported();
    }
    TriggerGuard.check(statement, table);
    List<WriteStep> added = addedSteps(statement, table);
    if (!context.catalog().isMapped(table.name())) {
      return HomeWrite.plan(statement, table, added);
    }
    if (table.isBroadcast()) {
      return broadcast(statement, table, added, context);
    }
    return statement instanceof Insert insert
        ? insert(insert, table, added, context)
        : dml((Dml) statement, table, added, context);
  }

  /** The steps of the rules. Rows are evaluated just before the first that needs them. */
  private List<WriteStep> addedSteps(Modification statement, ShardedTable table) {
    List<WriteStep> steps = new ArrayList<>();
    for (WriteRule rule : rules) {
      WriteStep step = rule.stepFor(statement, table);
      if (step != null) {
        if (step.needsRows() && !needRows(steps)) {
          steps.add(new RowEvaluation());
        }
        steps.add(step);
      }
    }
    return steps;
  }

  private WritePipeline insert(
      Insert insert, ShardedTable table, List<WriteStep> added, PlanContext context) {
    Route route = InsertRoute.plan(insert, table, context);
    Column id = table.globalId();
    List<WriteStep> steps = new ArrayList<>();
    boolean checksIds = AdoptedIds.concerns(table);
    if (id != null) {
      steps.add(new IdGeneration(bulk, added.stream().allMatch(WriteStep::maySeeRowsTwice)));
    } else if (checksIds) {
      steps.add(
          new AdoptedIds(drawingIds(insert, AdoptedIds.withGlobalIds(table), added, context)));
    }
    steps.addAll(added);
    Stream.ofNullable(KeyConstraints.plan(insert, table)).forEach(steps::add);
    if (checksIds) {
      steps.add(new AdoptedIds.GeneratedCheck());
    }
    return new WritePipeline(
        id == null ? "Write" : "NumberedInsert", "Insert", insert, table, route, steps);
  }

  /** REPLACE and upserts are evaluated, lest a drawn id meet a row that has just taken it. */
  private static WritePipeline drawingIds(
      Insert insert, ShardedTable table, List<WriteStep> added, PlanContext context) {
    boolean overwrites = insert.replaces() || !insert.onDuplicate().isEmpty();
    List<WriteStep> steps = new ArrayList<>();
    steps.add(new IdGeneration(null, added.isEmpty()));
    steps.add(new AdoptedIds.DrawnCheck());
    steps.addAll(added);
    if (overwrites) {
      steps.add(new RowEvaluation());
    }
    Stream.ofNullable(KeyConstraints.plan(insert, table)).forEach(steps::add);
    return new WritePipeline(
        "Write", "Insert", insert, table, new InsertRoute(insert, table, context.planner()), steps);
  }

  private static WritePipeline dml(
      Dml dml, ShardedTable table, List<WriteStep> added, PlanContext context) {
    if (dml.order().terms().stream()
        .anyMatch(term -> term.expression().unbracketed().literal() != null)) {
      // MySQL refuses a position here, which a step's query for the rows would accept.
      context.describe(dml.tokens().sql());
    }
    DmlRoute route =
        DmlRoute.plan(dml, table, context.prune(dml.tokens(), dml.where().condition(), table));
    List<WriteStep> steps = new ArrayList<>();
    if (route.parts().size() > 1 && !context.session().isolation().locksGaps()) {
      steps.add(new MissedRowCheck(dml, route.parts()));
    }
    steps.addAll(added);
    Stream.ofNullable(KeyConstraints.plan(dml, table)).forEach(steps::add);
    if (!steps.isEmpty() && steps.stream().allMatch(WriteStep::onlyKeepsKeys)) {
      Stream.ofNullable(SavedRow.plan(route, table, context.catalog()))
          .forEach(first -> steps.add(0, first));
    }
    return new WritePipeline(
        "Write", dml.deletes() ? "Delete" : "Update", dml, table, route, steps);
  }

  private static WritePipeline broadcast(
      Modification statement, ShardedTable table, List<WriteStep> added, PlanContext context) {
    ShardedTable.Change altering = table.change();
    if (altering != null) {
      throw TableErrors.duringChange(table.name(), altering.statement(), "writes");
    }
    context.shareClock();
    // Another step may make home's copy differ from what the statement alone would leave.
    Replay replay = added.isEmpty() ? Replay.of(statement, table) : null;
    Isolation isolation = context.session().isolation();
    List<WriteStep> steps = new ArrayList<>();
    steps.add(
        new BroadcastCopying(
            replay, isolation == Isolation.REPEATABLE_READ || isolation == Isolation.SERIALIZABLE));
    steps.addAll(added);
    return new WritePipeline(
        "BroadcastWrite",
        replay == null ? "MirrorWrite" : "ReplayWrite",
        statement,
        table,
        new BroadcastCopying.OnHome(statement, table),
        steps);
  }

  private static boolean needRows(List<WriteStep> steps) {
    return steps.stream().anyMatch(WriteStep::needsRows);
  }
}
