package io.quire.router.gather;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Seeds;
import io.quire.protocol.sql.SingleTableDml;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Operator;
import io.quire.router.planner.PushdownPlanner;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;

/** Plans any query or write that names a sharded table. */
public record StatementPlanner(PushdownPlanner planner) {
  private static final Set<String> AFTER_WITH = Words.of("SELECT UPDATE DELETE");

  /** Takes the statement's table references too, which its caller has had to find anyway. */
  public Future<Operator> plan(Tokens tokens, List<TableName> tables, Execution execution) {
    PushdownPlanner.refuseWhatShardsLack(tokens);
    int verb = verb(tokens);
    if (!Words.WRITES.contains(tokens.keyword(verb))) {
      return new ReadPlanner(planner, execution).plan(tokens);
    }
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
            ? planner.spansTables(SingleTableDml.parse(tokens), table, execution)
            : Future.succeededFuture(false))
        .compose(
            spans ->
                spans ? staged(tokens, false, execution) : planner.plan(tokens, table, execution));
  }

  /** Whether it is an INSERT, REPLACE, UPDATE or DELETE. */
  public static boolean writes(Tokens tokens) {
    return Words.WRITES.contains(tokens.keyword(verb(tokens)));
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
    return new GatherPlanner(planner.selects(), execution)
        .validate(tokens.sql())
        .compose(
            ignored ->
                inserts
                    ? new StagedInserts(planner, tokens, execution).plan()
                    : new StagedChanges(planner, Dml.parse(tokens, verb(tokens)), execution)
                        .plan());
  }
}
