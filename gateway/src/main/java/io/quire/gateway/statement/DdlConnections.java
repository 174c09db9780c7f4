package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.broadcast.BroadcastResync;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LogicalNames;
import io.quire.router.jobs.Scheduler;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Steps;
import io.quire.router.txn.TransactionRuntime;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A DDL job's own connections for the client's SQL, one to each server. They have the client's
 * variables but are not its session's, so they outlast a disconnect. Only KILL stops their work.
 */
final class DdlConnections {
  private static final int LONGEST_WAIT_HOURS = 7;
  private static final int INTERRUPT_MILLIS = 10;

  private final Execution execution;
  private final TransactionRuntime runtime;
  private final SessionTransaction ownTransactions;
  private final Promise<Void> cancelled = Promise.promise();

  // Used only on the client's event loop.
  private final Map<Server, Connection> open = new HashMap<>();
  private final Map<Connection, Database> defaultDatabases = new HashMap<>();

  DdlConnections(Execution execution) {
    this.execution = execution;
    this.runtime = execution.transactions().runtime();
    this.ownTransactions = new SessionTransaction(runtime, false);
  }

  /**
   * Starts a job, which is given what completes if the client kills it. The connections end with
   * it.
   */
  <T> Future<T> during(Function<Future<?>, Future<T>> start) {
    return execution
        .transactions()
        .awaitJob(start.apply(cancelled.future()), cancelled::tryComplete)
        .andThen(
            ignored -> {
              open.values().forEach(connection -> connection.close(Errors.interrupted()));
              open.clear();
              defaultDatabases.clear();
            });
  }

  /**
   * Blocks. The work has the table's database as the default, since a replica with replicate-do-db
   * or replicate-ignore-db judges DDL by that alone. Its errors name the logical table.
   */
  Ok run(
      PhysicalTable table,
      TableName logical,
      Variables variables,
      Function<Connection, Future<Ok>> work) {
    return await(
        () ->
            in(table.database(), variables, work)
                .recover(
                    failure ->
                        Future.failedFuture(
                            LogicalNames.reworded(failure, names(table, logical)))));
  }

  /** Blocks. Gives every copy of a broadcast table home's rows. */
  void resync(ShardedTable table) {
    Execution own =
        new Execution(
            execution.context(),
            execution.catalog(),
            ownTransactions,
            execution.resources(),
            execution.settings());
    await(() -> new BroadcastResync(table).runAlone(own).map(Ok.NOTHING));
  }

  LogicalNames names(PhysicalTable physical, TableName logical) {
    return new LogicalNames(
        physical,
        execution.catalog().map().home().name(),
        logical.name(),
        execution.settings().variables().charset());
  }

  private Future<Ok> in(
      Database database, Variables variables, Function<Connection, Future<Ok>> work) {
    return to(database.server())
        .compose(connection -> connection.assume(variables.with("autocommit", "1")))
        .compose(
            connection ->
                database.equals(defaultDatabases.put(connection, database))
                    ? work.apply(connection)
                    : connection
                        .require("USE " + SqlBuilder.quoted(database.name()))
                        .compose(ignored -> work.apply(connection)));
  }

  private Future<Connection> to(Server server) {
    Connection kept = open.get(server);
    return kept != null && kept.isOpen()
        ? Future.succeededFuture(kept)
        : runtime
            .pools()
            .of(server)
            .connectForJob()
            .onSuccess(connection -> open.put(server, connection));
  }

  /** From a worker thread, runs a step on the client's event loop and waits for it. */
  Ok await(Supplier<Future<Ok>> step) {
    Promise<Ok> result = Promise.promise();
    execution.context().runOnContext(ignored -> start(step, result));
    return Scheduler.await(result.future());
  }

  private void start(Supplier<Future<Ok>> step, Promise<Ok> result) {
    if (cancelled.future().isComplete()) {
      result.fail(Errors.interrupted());
      return;
    }
    Vertx vertx = execution.context().owner();
    long limit =
        vertx.setTimer(
            TimeUnit.HOURS.toMillis(LONGEST_WAIT_HOURS),
            ignored ->
                result.tryFail(
                    Errors.busy(
                        "A server took over " + LONGEST_WAIT_HOURS + " hours for one table")));
    result.future().onComplete(ignored -> vertx.cancelTimer(limit));
    cancelled.future().onComplete(ignored -> interrupt(result.future()));
    Steps.attempt(step).onComplete(result::tryComplete, result::tryFail);
  }

  /** A step is several statements, and a KILL that comes between two stops neither. */
  private void interrupt(Future<?> step) {
    if (!step.isComplete()) {
      open.values().forEach(Connection::interrupt);
      ownTransactions.interrupt();
      execution.context().owner().setTimer(INTERRUPT_MILLIS, ignored -> interrupt(step));
    }
  }
}
