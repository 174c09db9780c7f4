package io.quire.router.write.plan;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Operator;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.WritePlanner;
import io.quire.router.txn.Settings;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteRule;
import io.quire.router.write.foreignkey.ForeignKeyPlanner;
import io.quire.router.write.foreignkey.SelfCascadingDelete;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Plans any write that names a sharded or broadcast table, or a plain one whose foreign keys the
 * gateway must keep. It goes straight through the pipeline if each physical table can run it alone,
 * and is staged otherwise.
 */
public final class PipelinePlanner implements WritePlanner {
  private final SingleTableWritePlanner withoutForeignKeys;

  /** The steps of the rules follow the pipeline's own, in this order. */
  public PipelinePlanner(List<WriteRule> rules) {
    this.withoutForeignKeys = new SingleTableWritePlanner(List.copyOf(rules), null);
  }

  @Override
  public Operator plan(WriteStatement statement, PlanContext context) {
    if (readsOthers(statement)) {
      return planPipeline(statement, context);
    }
    Function<PlanContext, Operator> planning = each -> planPipeline(statement, each);
    Operator plan = LookupWrite.plan(statement, context, planning);
    return plan instanceof LookupWrite
        ? plan
        : LocatedWrite.plan(statement, plan, context, planning);
  }

  @Override
  public boolean takesFromHome(WriteStatement statement, Catalog catalog, Settings settings) {
    return new ForeignKeyPlanner(catalog, settings).takesFromHome(statement);
  }

  private static boolean readsOthers(WriteStatement statement) {
    StatementFacts facts = statement.facts();
    return !statement.with().isEmpty()
        || facts.tables().size() > 1
        || facts.selects()
        || facts.calls("JSON_TABLE");
  }

  private Operator planPipeline(WriteStatement statement, PlanContext context) {
    ForeignKeyPlanner foreignKeys =
        new ForeignKeyPlanner(context.catalog(), context.session().settings());
    foreignKeys.refuseSearchOfOwnCascade(statement);
    Operator once = planOnce(statement, foreignKeys, context);
    if (!foreignKeys.limitsOwnCascade(statement)) {
      return once;
    }
    Dml dml = (Dml) statement.body();
    if (dml.ignore()
        || readsOthers(statement)
        || statement.facts().hasCall(Call::isVolatile)
        || statement.facts().assigns()) {
      throw ForeignKeyPlanner.changesOwnSearch(dml.table().name());
    }
    context.shareClock();
    return new SelfCascadingDelete(
        dml, once, (round, within) -> planOnce(round, foreignKeys, within), context.planner());
  }

  private Operator planOnce(
      WriteStatement statement, ForeignKeyPlanner foreignKeys, PlanContext context) {
    WriteRule keys = foreignKeys.rule(withoutForeignKeys, context.planner());
    SingleTableWritePlanner singleTable =
        keys == null
            ? withoutForeignKeys
            : new SingleTableWritePlanner(
                Stream.concat(Stream.of(keys), withoutForeignKeys.rules().stream()).toList(), null);
    if (!readsOthers(statement)) {
      return isIndivisible(statement, context)
          ? stage(statement, singleTable, context)
          : singleTable.plan(statement, context);
    }
    Operator colocated =
        new ColocatedWrites(singleTable.rules(), context)
            .plan(statement, later -> stage(statement, singleTable, later));
    return colocated != null ? colocated : stage(statement, singleTable, context);
  }

  private static Operator stage(
      WriteStatement statement, SingleTableWritePlanner singleTable, PlanContext context) {
    StatementFacts facts = statement.facts();
    if (facts.calls("LAST_INSERT_ID") && statement.body() instanceof Insert) {
      throw Errors.unsupported("LAST_INSERT_ID(value) in an INSERT that has a query");
    }
    context.describe(statement.text().sql());
    Operator plan =
        statement.body() instanceof Insert insert
            ? new StagedInserts(insert, singleTable, context).plan()
            : new StagedChanges((Dml) statement.body(), singleTable, context).plan();
    if (!(plan instanceof LimitedChange)
        || WriteBatch.observesClock(
            statement.body(), SingleTableWritePlanner.table(statement, context))) {
      context.shareClock();
    }
    return plan;
  }

  /**
   * A LIMIT, a sequence of random numbers and the last call of LAST_INSERT_ID(value) cannot be
   * shared out among physical tables.
   */
  private static boolean isIndivisible(WriteStatement statement, PlanContext context) {
    ShardedTable table = SingleTableWritePlanner.table(statement, context);
    if (table.placement() == null
        || !(statement.body() instanceof Dml dml)
        || !dml.isSingleTable()) {
      return false;
    }
    Tokens tokens = dml.tokens();
    boolean seeded =
        tokens.facts().hasCall(Call::isSeededRandom)
            && new Expression(tokens, tokens.all()).hasRandomSequence(table.schema()::has);
    return (dml.limit() != null || seeded || tokens.facts().calls("LAST_INSERT_ID"))
        && !dml.changesNothing()
        && context.prune(tokens, dml.where().condition(), table).size() > 1;
  }
}
