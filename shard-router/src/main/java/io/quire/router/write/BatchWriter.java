package io.quire.router.write;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.planner.WritePlanner;
import io.quire.router.txn.Settings;
import io.vertx.core.Future;

/**
 * Writes the rows that a staged write or LOAD DATA has computed. Each batch is a statement of its
 * own, on one table, and so takes the way of any other.
 *
 * @param execution that of the client's statement, which gets each batch's warnings and ids
 */
public record BatchWriter(
    WritePlanner writes, Planner planner, Execution execution, Settings settings) {
  public Future<Ok> write(String table, byte[] sql, Dialect dialect) {
    WriteStatement statement = (WriteStatement) Statement.parse(sql, dialect);
    Catalog catalog = execution.catalog();
    if (!catalog.isMapped(table) && !planner.writes().takesFromHome(statement, catalog, settings)) {
      return onHome(statement.text(), execution, settings);
    }
    Execution batch = execution.with(settings);
    return PlanInputFetcher.run(planner, batch, context -> writes.plan(statement, context))
        .compose(plan -> plan.run(batch, RowSink.DISCARD))
        .onSuccess(ignored -> execution.diagnostics().absorb(batch.diagnostics()));
  }

  /** Sends home a statement on plain tables, as a part of the client's. */
  static Future<Ok> onHome(Tokens statement, Execution execution, Settings settings) {
    Execution batch = execution.with(settings);
    return execution
        .transactions()
        .homeTables()
        .write(settings, home -> batch.resources().send(statement, home, batch, RowSink.DISCARD))
        .onSuccess(ignored -> execution.diagnostics().absorb(batch.diagnostics()));
  }
}
