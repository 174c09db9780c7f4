package io.quire.gateway.session;

import io.quire.control.tracker.HomeNames;
import io.quire.control.tracker.LiveCatalog;
import io.quire.gateway.statement.ClientInfo;
import io.quire.gateway.statement.NamedStatements;
import io.quire.gateway.statement.Preparation;
import io.quire.gateway.statement.SessionLocks;
import io.quire.gateway.statement.SessionState;
import io.quire.gateway.statement.ShowStatement;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.statement.Execute;
import io.quire.protocol.statement.ShowWarnings;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.OptionalLong;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client's session. It runs one statement at a time, always on the same event loop. */
public final class Session {
  private static final Logger LOG = LoggerFactory.getLogger(Session.class);

  /** With these, home says that it could not judge a statement, and not that it is wrong. */
  private static final int[] NO_VERDICT = {1295, 1429, 1430, 1461, 1390, 1317, 1792};

  /** Errors about grouping, in which a shard would name its own database. */
  private static final int[] NAME_A_DATABASE = {1055, 1056, 1140, 3065};

  private static final int INTERRUPT_MILLIS = 10;

  private final Context context;
  private final Supplier<EventLoopServices> newest;
  private final Sessions sessions;
  private final Runnable disconnect;
  private final SessionState state;
  private final NamedStatements namedStatements;
  private final StatementTimer timer;
  private final Activity activity = new Activity();
  private final StatementRecorder recorder;
  private Future<?> running = Future.succeededFuture();
  private boolean closed;

  // These are replaced together after a reload. Other threads read the first two.
  private volatile EventLoopServices services;
  private volatile SessionTransaction transactions;
  private LiveCatalog live;
  private SessionLocks locks;
  private Dispatcher dispatcher;
  private ClientResources resources;

  /** Refuses a client whose character set cannot be served. */
  public Session(
      Context context,
      Supplier<EventLoopServices> newest,
      Sessions sessions,
      ClientInfo client,
      Runnable disconnect) {
    this.sessions = sessions;
    this.disconnect = disconnect;
    this.context = context;
    this.newest = newest;
    this.state = new SessionState(client, sessions, newest.get().live().current());
    this.namedStatements = new NamedStatements(state);
    this.timer = new StatementTimer(context, newest.get().meters(), () -> interrupt(running));
    this.recorder = new StatementRecorder(client.user(), newest.get().meters());
    attachTo(newest.get());
    sessions.add(this);
  }

  private void attachTo(EventLoopServices given) {
    live = given.live();
    state.follow(live.current().map());
    transactions = new SessionTransaction(given.runtime(), state.client().foundRows());
    locks = new SessionLocks(context, given.tableLocks(), live, transactions, state);
    dispatcher = new Dispatcher(given, state, transactions, locks, namedStatements);
    resources = new ClientResources(state, new ReservationTracker(transactions, state), live);
    services = given;
  }

  /** Goes over to the newest map, unless a transaction, a lock or the like keeps it on its own. */
  private void move() {
    if (!live.equals(newest.get().live()) && !closed && transactions.holdsNothing()) {
      locks.close();
      attachTo(newest.get());
    }
  }

  /** May be called from any thread. */
  void moveSoon() {
    context.runOnContext(
        ignored -> {
          if (running.isComplete()) {
            move();
          }
        });
  }

  boolean uses(LiveCatalog catalog) {
    return services.live().equals(catalog);
  }

  Activity activity() {
    return activity;
  }

  /** Runs one statement. Any rows go to the sink, and a failure is always a {@link SqlError}. */
  public Future<Ok> execute(byte[] sql, RowSink sink) {
    move();
    activity.began(sql, state.dialect());
    recorder.start(services.slowLog());
    Future<Ok> result =
        transactions
            .attending(() -> Steps.attempt(() -> run(sql, sink)))
            .andThen(
                (ok, failure) -> {
                  locks.ended();
                  activity.ended();
                  watchReservedConnection();
                  recorder.complete(ok, failure);
                });
    running = result;
    return result;
  }

  /**
   * Others can take the locks of a connection that is lost. On one MySQL that is the client's own
   * connection, and nothing less than its end stops a client that is busy elsewhere.
   */
  private void watchReservedConnection() {
    Connection pinned = transactions.pinned();
    if (pinned == null) {
      return;
    }
    Runnable drop =
        () -> {
          if (!closed && pinned.equals(transactions.pinned())) {
            LOG.warn(
                "Client {} is disconnected, since its locks or temporary tables on {} are lost",
                client().id(),
                pinned.shards());
            disconnect.run();
            close();
          }
        };
    if (pinned.isOpen()) {
      pinned.onLoss(drop);
    } else {
      drop.run();
    }
  }

  private Future<Ok> run(byte[] sql, RowSink sink) {
    Statement statement;
    try {
      statement = parse(sql);
    } catch (SqlError error) {
      return fail(sql, false, error, execution(false));
    }
    if (statement instanceof ShowWarnings show) {
      state.finished(state.diagnostics(), -1);
      return Steps.attempt(() -> ShowStatement.warnings(show, state.diagnostics(), sink));
    }
    boolean repeatable =
        (statement.verb().isData() || statement instanceof Execute)
            && transactions.isPlainAutocommit(state.settings());
    return timer.watch(
        statement.verb(),
        client().user(),
        () -> {
          Retry rows = new Retry(sink, repeatable);
          Future<?> known = HomeNames.catchUp(statement, live);
          return known.succeeded()
              ? admit(sql, statement, rows)
              : known.compose(ignored -> admit(sql, statement, rows));
        });
  }

  /** Nearly no statement has to wait, and each future in a chain costs it time twice. */
  private Future<Ok> admit(byte[] sql, Statement statement, Retry sink) {
    Future<?> passed = Steps.attempt(() -> pass(namedStatements.subjectOf(statement)));
    return passed.succeeded()
        ? attempt(sql, statement, sink)
        : passed.compose(
            ignored -> attempt(sql, statement, sink),
            refusal -> fail(sql, false, refusal, execution(false)));
  }

  private Future<?> pass(Statement subject) {
    SchemaGate gate = new SchemaGate(subject, live, context);
    Future<?> current = gate.pass();
    return current.succeeded() ? awaitLocks(gate) : current.compose(ignored -> awaitLocks(gate));
  }

  /** A wait for a lock may outlast the lease, so the schema is confirmed again after one. */
  private Future<?> awaitLocks(SchemaGate gate) {
    Future<?> admitted = locks.admit(gate.statement(), resources);
    return admitted.isComplete()
        ? admitted
        : admitted
            .compose(over -> HomeNames.catchUp(gate.statement(), live))
            .compose(known -> gate.pass());
  }

  private Future<Ok> attempt(byte[] sql, Statement statement, Retry sink) {
    Execution execution = execution(sink.wantsExactFloats());
    recorder.attempting(statement, execution, sink);
    boolean data = statement.verb().isData();
    NextTransaction next = new NextTransaction(transactions, transactions.next());
    return Steps.attempt(() -> dispatcher.dispatch(statement, execution, sink))
        .map(ok -> finish(statement, execution, sink, ok))
        .recover(
            failure -> {
              if (sink.isWorthIt(failure, execution.catalog(), live)) {
                return sink.pause(context)
                    .andThen(ignored -> move())
                    .compose(ignored -> admit(sql, statement, sink));
              }
              sink.giveUp();
              Throwable explained = timer.explain(failure);
              return Steps.attempt(
                      () ->
                          next.restoreAfter(
                              failure, namedStatements.subjectOf(statement), state.settings()))
                  .transform(ignored -> fail(sql, data, explained, execution));
            });
  }

  private Ok finish(Statement statement, Execution execution, Retry sink, Ok reply) {
    sink.complete();
    Diagnostics diagnostics = execution.diagnostics();
    Ok ok =
        reply.warnings() == 0
            ? reply
            : diagnostics.settle(namedStatements.subjectOf(statement), reply);
    diagnostics.noteOutcome(ok);
    state.finished(diagnostics, sink.hasColumns() ? -1 : ok.affectedRows());
    return ok;
  }

  /** A client's text, as this session reads it now. Fails only if the lexer does. */
  public Statement parse(byte[] sql) {
    return services.planner().cache().parse(sql, state.dialect(), live.current());
  }

  public Dialect dialect() {
    return state.dialect();
  }

  public Preparation preparation() {
    move();
    return new Preparation(state, execution(false));
  }

  /**
   * Notes an error that arose outside {@link #execute}, and gives it as the client is to see it.
   */
  public <T> Future<T> refuse(byte[] sql, Throwable failure) {
    return fail(sql, false, failure, execution(false)).mapEmpty();
  }

  /** Every client is in home, so this only refuses another database. */
  public void use(String database) {
    dispatcher.use(database);
  }

  /** The status flags for the client's OK and EOF packets. */
  public int status() {
    boolean open = transactions.isOpen();
    return (open ? Ok.IN_TRANSACTION : 0)
        | (open && transactions.isReadOnly(state.settings()) ? Ok.IN_READ_ONLY_TRANSACTION : 0)
        | (state.settings().autocommit() ? Ok.AUTOCOMMIT : 0)
        | (state.dialect().backslashEscapes() ? 0 : Ok.NO_BACKSLASH_ESCAPES);
  }

  /** The client has gone: its work stops and its transaction is rolled back. */
  public void close() {
    closed = true;
    sessions.remove(this);
    transactions.abandon();
    running.onComplete(ignored -> locks.close());
  }

  ClientInfo client() {
    return state.client();
  }

  OptionalLong pinnedThread() {
    return transactions.pinnedThread();
  }

  /** May be called from any event loop. */
  void kill(boolean queryOnly) {
    context.runOnContext(
        ignored -> {
          if (queryOnly) {
            interrupt(running);
          } else {
            transactions.cancelJob();
            disconnect.run();
            close();
          }
        });
  }

  /** One statement of a client is many on the servers, and each has to be stopped in its turn. */
  private void interrupt(Future<?> statement) {
    if (!statement.isComplete()) {
      transactions.interrupt();
      context.owner().setTimer(INTERRUPT_MILLIS, ignored -> interrupt(statement));
    }
  }

  private Execution execution(boolean exactFloats) {
    Settings settings = state.settings();
    return new Execution(
        context,
        live.current(),
        transactions,
        resources,
        settings.with(settings.variables().withExactFloats(exactFloats)));
  }

  private Future<Ok> fail(byte[] sql, boolean data, Throwable failure, Execution execution) {
    if (!(failure instanceof SqlError)) {
      LOG.error("A statement of client {} failed inside the gateway", state.client().id(), failure);
    }
    SqlError error = failure instanceof SqlError known ? known : Errors.internal(failure);
    return inMySqlsWords(sql, data, error)
        .compose(
            verdict -> {
              execution.diagnostics().noteError(verdict);
              state.finished(execution.diagnostics(), -1);
              return Future.failedFuture(verdict);
            });
  }

  /**
   * What the gateway cannot follow, or a shard cannot parse, may simply be bad SQL. Home then
   * prepares the client's own text against the stubs, which runs nothing and gives MySQL's error.
   */
  private Future<SqlError> inMySqlsWords(byte[] sql, boolean data, SqlError error) {
    if (!SqlError.is(error, SqlError.UNSUPPORTED, SqlError.SYNTAX, SqlError.UNKNOWN_COLUMN)
        && !SqlError.is(error, NAME_A_DATABASE)) {
      return Future.succeededFuture(error);
    }
    return transactions
        .onHome(state.settings(), home -> home.validate(sql))
        .map(error)
        .otherwise(
            verdict ->
                verdict instanceof SqlError own
                        && (data ? !SqlError.is(own, NO_VERDICT) : own.code() == SqlError.SYNTAX)
                    ? own
                    : error);
  }
}
