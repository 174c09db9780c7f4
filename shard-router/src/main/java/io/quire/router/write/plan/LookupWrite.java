package io.quire.router.write.plan;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.LockingClause;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.WriteStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.lookup.LookupSearch;
import io.quire.router.planner.PlanContext;
import io.quire.router.planner.PlanInputFetcher;
import io.quire.router.planner.Planner;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * An UPDATE or DELETE that first locks what the lookup indexes say, and is then planned for the
 * tables that they name, as if its shard key had led there.
 *
 * @param unaided the plan for all tables, for while no index is ready
 * @param planning plans the statement without the indexes
 */
record LookupWrite(
    Tokens tokens,
    LookupSearch search,
    Operator unaided,
    Planner planner,
    Function<PlanContext, Operator> planning)
    implements Operator {
  private static final int MOST_ATTEMPTS = 10;

  /** Takes a write that names one table and holds no query. */
  static Operator plan(
      WriteStatement statement, PlanContext context, Function<PlanContext, Operator> planning) {
    Operator unaided = planning.apply(context);
    if (!(statement.body() instanceof Dml dml)) {
      return unaided;
    }
    ShardedTable table = SingleTableWritePlanner.table(statement, context);
    if (table.rule().lookup().isEmpty() || !dml.isSingleTable() || dml.changesNothing()) {
      return unaided;
    }
    Condition where = dml.where().condition();
    LookupSearch search =
        LookupSearch.of(
            table,
            context.prune(dml.tokens(), where, table),
            dml.tokens(),
            where,
            context.catalog());
    return search != null && search.suitsLocking(dml.limit() != null)
        ? new LookupWrite(dml.tokens(), search, unaided, context.planner(), planning)
        : unaided;
  }

  @Override
  public String name() {
    return unaided.name();
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    SessionTransaction transactions = execution.transactions();
    if (!search.isReady() || transactions.isUnderLockTables()) {
      return unaided.run(execution, sink);
    }
    if (transactions.isOpen() || !execution.settings().autocommit()) {
      return lockAndWrite(execution, sink);
    }
    return alone(
        execution, sink, transactions.isPlainAutocommit(execution.settings()) ? MOST_ATTEMPTS : 1);
  }

  /**
   * Locks on entries can deadlock with a writer that moves the row, which one MySQL has no need to.
   * A statement that is a transaction by itself has then been undone, and can simply run again.
   */
  private Future<Ok> alone(Execution execution, RowSink sink, int attempts) {
    List<Ok> reply = new ArrayList<>();
    return execution
        .transactions()
        .batches()
        .atomically(
            execution.settings(), () -> lockAndWrite(execution, sink).map(reply::add).mapEmpty())
        .map(ignored -> reply.get(0))
        .recover(
            failure -> {
              if (attempts == 1 || !SqlError.is(failure, TransactionErrors.DEADLOCK)) {
                return Future.failedFuture(failure);
              }
              execution.diagnostics().forgetWarnings();
              return alone(execution, sink, attempts - 1);
            });
  }

  private Future<Ok> lockAndWrite(Execution execution, RowSink sink) {
    return search
        .lock(execution, LockingClause.Mode.FOR_UPDATE)
        .compose(parts -> planFor(parts, execution))
        .compose(plan -> plan.run(execution, sink));
  }

  private Future<Operator> planFor(List<TableShard> parts, Execution execution) {
    return PlanInputFetcher.run(
        planner, execution, context -> planning.apply(context.confine(tokens, parts)));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return search.isReady()
        ? search
            .committed(execution)
            .compose(parts -> planFor(parts, execution))
            .compose(plan -> plan.describe(execution))
            .map(write -> new ExplainNode(search.summary(), List.of(write)))
        : unaided.describe(execution);
  }
}
