package io.quire.gateway.session;

import io.quire.control.tracker.LiveCatalog;
import io.quire.gateway.statement.CheckStatement;
import io.quire.gateway.statement.DataStatements;
import io.quire.gateway.statement.DdlStatement;
import io.quire.gateway.statement.HomeStatement;
import io.quire.gateway.statement.ImplicitCommit;
import io.quire.gateway.statement.LoadStatement;
import io.quire.gateway.statement.LockStatements;
import io.quire.gateway.statement.NamedStatements;
import io.quire.gateway.statement.SessionFunctions;
import io.quire.gateway.statement.SessionLocks;
import io.quire.gateway.statement.SessionState;
import io.quire.gateway.statement.SetStatement;
import io.quire.gateway.statement.ShowStatement;
import io.quire.gateway.statement.Staleness;
import io.quire.gateway.statement.StoredPrograms;
import io.quire.gateway.statement.TableSizes;
import io.quire.gateway.statement.TransactionStatements;
import io.quire.protocol.error.Errors;
import io.quire.protocol.statement.Administration;
import io.quire.protocol.statement.CallProcedure;
import io.quire.protocol.statement.CheckTables;
import io.quire.protocol.statement.Deallocate;
import io.quire.protocol.statement.DefinitionStatement;
import io.quire.protocol.statement.Describe;
import io.quire.protocol.statement.EmptyStatement;
import io.quire.protocol.statement.Execute;
import io.quire.protocol.statement.Explain;
import io.quire.protocol.statement.LoadDataStatement;
import io.quire.protocol.statement.LockTables;
import io.quire.protocol.statement.Prepare;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.SetVariables;
import io.quire.protocol.statement.Show;
import io.quire.protocol.statement.ShowCreate;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.TransactionControl;
import io.quire.protocol.statement.UnlockTables;
import io.quire.protocol.statement.Use;
import io.quire.protocol.statement.WriteStatement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.CountedRows;
import io.quire.router.engine.Execution;
import io.quire.router.engine.OwnStatement;
import io.quire.router.guard.NameGuard;
import io.quire.router.planner.Planner;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.function.Function;

/** Hands each of a session's statements to the class that runs its kind. */
final class Dispatcher {

  private final EventLoopServices services;
  private final LiveCatalog live;
  private final Planner planner;
  private final SessionState state;
  private final SessionTransaction transactions;
  private final SessionLocks locks;
  private final NamedStatements namedStatements;
  private final TransactionStatements transactionStatements;
  private final DataStatements dataStatements;

  Dispatcher(
      EventLoopServices services,
      SessionState state,
      SessionTransaction transactions,
      SessionLocks locks,
      NamedStatements namedStatements) {
    this.locks = locks;
    this.services = services;
    this.live = services.live();
    this.planner = services.planner();
    this.state = state;
    this.transactions = transactions;
    this.namedStatements = namedStatements;
    this.transactionStatements = new TransactionStatements(transactions, state);
    this.dataStatements = new DataStatements(planner, state);
  }

  void use(String database) {
    NameGuard.checkDatabase(database, live.current());
  }

  Future<Ok> dispatch(Statement statement, Execution execution, RowSink sink) {

    if (statement instanceof QueryStatement || statement instanceof WriteStatement) {
      return dataStatements.run(statement, execution, sink);
    } else if (statement instanceof TransactionControl control) {
      return transactionStatements.run(control).map(Ok.NOTHING);
    } else if (statement instanceof SetVariables set) {
      return set(set, execution, sink);
    } else if (statement instanceof Prepare prepare) {
      return namedStatements.prepare(prepare, execution);
    } else if (statement instanceof Execute execute) {
      return namedStatements
          .bind(execute, execution)
          .compose(
              bound ->
                  dispatch(planner.cache().share(bound, execution.catalog()), execution, sink));
    } else if (statement instanceof Deallocate deallocate) {
      namedStatements.deallocate(deallocate);
      return Future.succeededFuture(Ok.NOTHING);
    } else if (statement instanceof DefinitionStatement definition) {
      return DdlStatement.run(definition, state, dataStatements, live, execution, sink);
    } else if (statement instanceof CheckTables check) {
      return new CheckStatement(check, execution).run(sink);
    } else if (statement instanceof LoadDataStatement load) {
      return load(load, execution, sink);
    } else if (statement instanceof CallProcedure call) {
      return call(call, execution, sink);
    } else if (statement instanceof Show show) {
      return counted(
          sink, rows -> ShowStatement.list(show, new TableSizes(planner), execution, rows));
    } else if (statement instanceof ShowCreate show) {
      return ShowStatement.definition(show, execution, sink);
    } else if (statement instanceof Describe describe) {
      return counted(sink, rows -> ShowStatement.describe(describe, execution, rows));
    } else if (statement instanceof Explain explain) {
      return explain(explain, execution, sink);
    } else if (statement instanceof LockTables lock) {
      return ImplicitCommit.requireParsed(lock.text(), execution)
          .compose(ignored -> LockStatements.lock(lock, state, locks, execution));
    } else if (statement instanceof UnlockTables) {
      return transactions.unlockTables().map(Ok.NOTHING);
    } else if (statement instanceof Use use) {
      use(use.database());
      return Future.succeededFuture(Ok.NOTHING);
    } else if (statement instanceof Administration) {
      return administer(statement, execution, sink);
    } else if (statement instanceof EmptyStatement) {
      return new HomeStatement(statement, false).run(execution, sink);
    }
    throw statement.unsupported();
  }

  private Future<Ok> administer(Statement statement, Execution execution, RowSink sink) {
    for (OwnStatement own : services.ownStatements()) {
      Future<Ok> reply = own.run(statement, state.client().user(), execution, sink);
      if (reply != null) {
        return reply;
      }
    }
    throw statement.unsupported();
  }

  /** For a statement whose rows FOUND_ROWS() counts. */
  private Future<Ok> counted(RowSink sink, Function<RowSink, Future<Ok>> statement) {
    CountedRows rows = new CountedRows(sink);
    return statement.apply(rows).onSuccess(ignored -> state.found(rows.rows()));
  }

  /** A procedure that was made directly on home could lift a read-only user's restriction. */
  private Future<Ok> call(CallProcedure call, Execution execution, RowSink sink) {
    state.requireWriter();
    return new StoredPrograms(call, execution)
        .call(call.procedure(), SessionFunctions.resolve(call, state, execution.catalog()), sink)
        // The procedure's last query has set FOUND_ROWS() out of the gateway's sight.
        .onSuccess(ignored -> state.found(null));
  }

  private Future<Ok> explain(Explain explain, Execution execution, RowSink sink) {
    if (explain.elsewhere()) {
      throw Errors.unsupported("EXPLAIN for another connection or database");
    }
    return dataStatements.explain(explain, execution, sink);
  }

  private Future<Ok> load(LoadDataStatement load, Execution execution, RowSink sink) {
    state.requireWriter();
    LoadStatement statement =
        new LoadStatement(
            (LoadDataStatement) SessionFunctions.resolve(load, state, execution.catalog()),
            planner,
            execution);
    if (!state.client().sendsFiles()) {
      throw Errors.noLocalFiles();
    }
    return statement.run(sink);
  }

  private Future<Ok> set(SetVariables set, Execution execution, RowSink sink) {
    return DataStatements.takesSet(set, execution.catalog())
        ? dataStatements.run(set, execution, sink)
        : Staleness.set(
            set,
            state,
            rest -> new SetStatement(rest, state, execution).run(new TableSizes(planner)));
  }
}
