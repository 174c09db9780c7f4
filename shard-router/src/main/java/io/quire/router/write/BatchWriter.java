package io.quire.router.write;

import io.quire.protocol.sql.Dialect;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.WriteStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.Execution;
import io.quire.router.planner.Planner;
import io.quire.router.planner.Planning;
import io.quire.router.planner.WritePlanner;
import io.quire.router.txn.Settings;
import io.vertx.core.Future;

/**
 * Writes the rows that a staged write or LOAD DATA has computed. Each batch is a statement of its
 * own, on one table, and so takes the way of any other.
 *
 * @param execution that of the client's statement, which gets each batch's warnings and ids
 */
record BatchWriter(WritePlanner writes, Planner planner, Execution execution, Settings settings) {
  Future<Ok> write(String table, byte[] sql, Dialect dialect) {
    WriteStatement statement = (WriteStatement) Statement.parse(sql, dialect);
    Execution batch = execution.with(settings);
    Future<Ok> reply =
        execution.catalog().isMapped(table)
            ? Planning.run(planner, batch, context -> writes.plan(statement, context))
                .compose(plan -> plan.run(batch, RowSink.DISCARD))
            : execution
                .transactions()
                .homeTables()
                .write(
                    settings,
                    home -> batch.resources().send(statement.text(), home, batch, RowSink.DISCARD));
    return reply.onSuccess(ignored -> execution.diagnostics().absorb(batch.diagnostics()));
  }
}
