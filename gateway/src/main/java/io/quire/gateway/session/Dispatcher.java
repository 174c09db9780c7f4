package io.quire.gateway.session;

import io.quire.control.tracker.LiveCatalog;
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
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.CountedRows;
import io.quire.router.engine.Execution;
import io.quire.router.engine.OwnStatement;
import io.quire.router.guard.NameGuard;
import io.quire.router.planner.PushdownPlanner;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.Set;

/** Hands each of a session's statements to the class that runs its kind. */
final class Dispatcher {
  private static final Set<String> EXPLAINED_ELSEWHERE = Words.of("CONNECTION SCHEMA DATABASE");

  private final EventLoopServices services;
  private final LiveCatalog live;
  private final PushdownPlanner planner;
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

  Future<Ok> dispatch(Tokens tokens, Execution execution, RowSink sink) {
    String verb = tokens.keyword(0);
    Cursor in = new Cursor(tokens, 1);
    if (DataStatements.takes(tokens)) {
      return dataStatements.run(tokens, execution, sink);
    }
    if (NamedStatements.VERBS.contains(verb) || (verb.equals("DROP") && in.sees("PREPARE"))) {
      return namedStatements.run(tokens, execution, bound -> dispatch(bound, execution, sink));
    }
    if (tokens.size() == 0) {
      return new HomeStatement(tokens, false).run(execution, sink);
    }
    if (TransactionStatements.VERBS.contains(verb)) {
      return transactionStatements.run(tokens).map(Ok.NOTHING);
    }
    for (OwnStatement own : services.ownStatements()) {
      Future<Ok> reply = own.run(tokens, state.client().user(), execution, sink);
      if (reply != null) {
        return reply;
      }
    }
    if (DdlStatement.VERBS.contains(verb)) {
      return ImplicitCommit.requireParsed(tokens, execution)
          .compose(ignored -> define(StoredPrograms.withoutDefiner(tokens), execution, sink))
          .andThen(ignored -> noteDefinition(tokens));
    }
    return switch (verb) {
      case "SET" ->
          DataStatements.takesSet(tokens, execution.catalog())
              ? dataStatements.run(tokens, execution, sink)
              : set(tokens, in, execution);
      case "SHOW" -> show(tokens, execution, sink);
      case "LOCK" ->
          ImplicitCommit.requireParsed(tokens, execution)
              .compose(ignored -> LockStatements.run(tokens, state, locks, execution));
      case "UNLOCK" -> LockStatements.run(tokens, state, locks, execution);
      case "LOAD" -> load(tokens, execution, sink);
      case "CALL" -> call(tokens, execution, sink);
      case "EXPLAIN", "DESCRIBE", "DESC" -> explain(tokens, execution, sink);

      case "USE" -> {
        String database = in.name();
        in.expectEnd();
        use(database);
        yield Future.succeededFuture(Ok.NOTHING);
      }
      default -> throw new Cursor(tokens, 0).unexpected();
    };
  }

  private Future<Ok> show(Tokens tokens, Execution execution, RowSink sink) {
    CountedRows counted = new CountedRows(sink);
    ShowStatement statement = new ShowStatement(tokens, execution);
    Future<Ok> shown =
        tokens.is(0, "SHOW")
            ? statement.show(new TableSizes(planner), counted)
            : statement.describe(counted);
    return tokens.is(1, "CREATE") ? shown : shown.onSuccess(ignored -> state.found(counted.rows()));
  }

  /** A procedure that was made directly on home could lift a read-only user's restriction. */
  private Future<Ok> call(Tokens tokens, Execution execution, RowSink sink) {
    state.requireWriter();
    return new StoredPrograms(tokens, execution)
        .call(SessionFunctions.resolve(tokens, state, execution.catalog()), sink);
  }

  private Future<Ok> explain(Tokens tokens, Execution execution, RowSink sink) {
    if (tokens.any(
        i -> tokens.is(i, "FOR") && EXPLAINED_ELSEWHERE.contains(tokens.keyword(i + 1)))) {
      throw Errors.unsupported("EXPLAIN for another connection or database");
    }
    return tokens.any(i -> DataStatements.VERBS.contains(tokens.keyword(i)))
        ? dataStatements.explain(tokens, execution, sink)
        : show(tokens, execution, sink);
  }

  private Future<Ok> define(Tokens tokens, Execution execution, RowSink sink) {
    state.requireWriter();
    Cursor in = new Cursor(tokens, 0);
    if (in.accept("CREATE", "DATABASE", "IF", "NOT", "EXISTS")
        || in.accept("CREATE", "SCHEMA", "IF", "NOT", "EXISTS")) {
      use(in.name());
      return transactions.commit().map(Ok.NOTHING);
    }
    LockStatements.refuseShardedDdl(tokens, execution);
    if (StoredPrograms.creates(tokens)) {
      return new StoredPrograms(tokens, execution).create(live);
    }
    NameGuard.checkStorage(tokens);
    SessionFunctions.refuseInDefinition(tokens);
    return new DdlStatement(tokens, live, execution).run(sink);
  }

  /** Some clients make and empty tables all the time, which changes no prepared statement. */
  private void noteDefinition(Tokens tokens) {
    if (!tokens.is(0, "TRUNCATE") && !tokens.is(1, "TEMPORARY")) {
      state.sessions().noteDefinition();
    }
  }

  private Future<Ok> load(Tokens tokens, Execution execution, RowSink sink) {
    state.requireWriter();
    LoadStatement statement =
        new LoadStatement(
            SessionFunctions.resolve(tokens, state, execution.catalog()), planner, execution);
    if (!state.client().sendsFiles()) {
      throw Errors.noLocalFiles();
    }
    return statement.run(sink);
  }

  private Future<Ok> set(Tokens tokens, Cursor in, Execution execution) {
    boolean session = in.accept("SESSION") || in.accept("LOCAL");
    if (!in.accept("TRANSACTION")) {
      return Staleness.set(
          tokens,
          state,
          rest -> new SetStatement(rest, state, execution).run(new TableSizes(planner)));
    }
    transactionStatements.characterize(in, session);
    return Future.succeededFuture(Ok.NOTHING);
  }
}
