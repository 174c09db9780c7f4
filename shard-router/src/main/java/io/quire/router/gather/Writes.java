package io.quire.router.gather;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Seeds;
import io.quire.protocol.sql.SingleTableDml;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.statement.WriteStatement;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.planner.Input;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.Planner;
import io.quire.router.planner.PushdownWrites;
import io.quire.router.planner.WritePlanner;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;

/** Plans any write that names a sharded table. */
public final class Writes implements WritePlanner {
  private static final Set<String> AFTER_WITH = Words.of("SELECT UPDATE DELETE");

  @Override
  public Operator plan(WriteStatement statement, PlanContext context) {
    return context.require(new Planned(context.planner(), statement.text()));
  }

  private record Planned(Planner planner, Tokens tokens) implements Input<Operator> {
    @Override
    public Future<Operator> fetch(Execution execution) {
      List<TableName> tables = tokens.facts().tables();
      int verb = verb(tokens);
      boolean inserts = tokens.is(verb, "INSERT") || tokens.is(verb, "REPLACE");
      if (verb > 0
          || tables.size() > 1
          || tokens.any(i -> tokens.is(i, "SELECT") || tokens.is(i, "JSON_TABLE"))) {
        return staged(tokens, inserts, execution);
      }
      ShardedTable table = execution.catalog().table(tables.get(0).name());
      // Neither a LIMIT nor a sequence of random numbers can be shared out among physical tables.
      boolean indivisible =
          !inserts
              && (tokens.is(tokens.size() - 2, "LIMIT")
                  || Seeds.in(tokens, new Span(0, tokens.size()), table.schema()::has))
              && !table.isUnion()
              && !table.isBroadcast();
      return (indivisible
              ? new PushdownWrites(planner)
                  .spansTables(SingleTableDml.parse(tokens), table, execution)
              : Future.succeededFuture(false))
          .compose(
              spans ->
                  spans
                      ? staged(tokens, false, execution)
                      : new PushdownWrites(planner).plan(tokens, table, execution));
    }

    private static int verb(Tokens tokens) {
      return tokens.is(0, "WITH") ? tokens.find(new Span(0, tokens.size()), AFTER_WITH) : 0;
    }

    private Future<Operator> staged(Tokens tokens, boolean inserts, Execution execution) {
      if (tokens.any(i -> tokens.function(i).equals("LAST_INSERT_ID"))) {
        throw Errors.unsupported(
            "LAST_INSERT_ID(value) in a write that has a join, a subquery or a LIMIT over several tables");
      }
      execution.takeSelectLimit();
      return new GatherSteps(planner, execution)
          .validate(tokens.sql())
          .compose(
              ignored ->
                  inserts
                      ? new StagedInserts(planner, tokens, execution).plan()
                      : new StagedChanges(planner, Dml.parse(tokens, verb(tokens)), execution)
                          .plan());
    }
  }
}
