package io.quire.router.backend;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.config.Server;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.net.NetSocket;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One connection to a server: what can be asked of it, and the session state that it has.
 * Statements are pipelined by its {@link CommandPipeline}.
 */
public final class Connection {
  private static final String UNKNOWN_VALUE = "?";

  private final Pool pool;
  private final boolean foundRows;
  private final NetSocket socket;
  private final CommandPipeline pipeline;
  private final PreparedStatementCache statements;
  private final DdlProbeCache probes = new DdlProbeCache(this);
  private final DdlProbeCache plainProbes = new DdlProbeCache(this);
  private final Set<String> notes = new HashSet<>();
  private Variables variables = Variables.NONE;
  private boolean inTransaction;

  private long threadId;
  private boolean retired;

  /** Whether a variable was taken away by SET, which may have left it unlike a new session's. */
  private boolean needsReset;

  private @Nullable Future<Long> serverId;

  private Runnable onLoss = () -> {};

  Connection(Context context, Pool pool, NetSocket socket, boolean foundRows) {

    this.pool = pool;

    this.foundRows = foundRows;
    this.socket = socket;
    this.pipeline = new CommandPipeline(context, pool, socket, this::close);
    this.statements = new PreparedStatementCache(this, pipeline.outbox());
  }

  Future<Void> logIn(Server server, @Nullable String database, byte[] attributes) {
    LoginExchange login =
        new LoginExchange(
            server,
            database,
            foundRows,
            attributes,
            pipeline::answer,
            () ->
                socket
                    .upgradeToSsl(TlsOptions.of(server.tls()))
                    .onFailure(cause -> close(TlsOptions.explained(cause))));
    GreetingGuard.watch(socket);
    pipeline.awaitGreeting(login);
    return login.result().onSuccess(ignored -> threadId = login.threadId());
  }

  /** The shards on this connection's server, and its address, for messages. */
  public String shards() {
    return pool.shards();
  }

  public boolean isToHome() {
    return pool.isHomes();
  }

  /** The id under which its server knows it. */
  public long threadId() {
    return threadId;
  }

  /** The server's {@code server_id}, which is asked for once. */
  public Future<Long> serverId() {
    if (serverId == null || serverId.failed()) {
      serverId = ask("SELECT @@global.server_id + 0 LIMIT 1").map(rows -> rows.get(0).number(0));
    }
    return serverId;
  }

  public boolean awaitsReplies() {
    return pipeline.awaitsReplies();
  }

  public Traffic traffic() {
    return pipeline.traffic();
  }

  public boolean isOpen() {
    return pipeline.isOpen();
  }

  /** What the server said in its latest OK. An error says nothing. */
  public boolean inTransaction() {
    return inTransaction;
  }

  /** What its session is known to have done, in its users' own few words. A reset clears it. */
  public Set<String> notes() {
    return notes;
  }

  boolean foundRows() {
    return foundRows;
  }

  public Future<Ok> query(byte[] sql, RowSink sink) {
    return variables.exactFloats() && !sink.equals(RowSink.DISCARD)
        ? queryExactly(sql, sink)
        : query(CommandCode.QUERY, sql, sink, true);
  }

  /** Its reply may come after those of later statements. */
  public Future<Ok> query(StatementTemplate query, Values values, RowSink sink) {
    return statements.run(
        query, values, variables.values(), sink, true, () -> query(query.with(values), sink));
  }

  /** All rows of a query of the gateway's own that gives few, and is worth keeping prepared. */
  public Future<List<TextRow>> rowsAgain(byte[] sql, boolean interruptible) {
    return statements.rows(
        OwnSettings.unlimited(sql, variables), variables.values(), interruptible);
  }

  /** Opens tables, and gives the {@link System#nanoTime} after which no DDL has touched them. */
  public Future<Long> unchangedSince(DdlProbe.Target tables) {
    return probes.run(tables);
  }

  /** The same for home's plain tables, whose many probes must not push out the others. */
  public Future<Long> plainUnchangedSince(DdlProbe.Target tables) {
    return plainProbes.run(tables);
  }

  /** Runs statements in one round, up to the first that fails. The future itself never fails. */
  public Future<Script.Outcome> script(List<byte[]> sql) {
    return new Script(this, ok -> inTransaction = (ok.status() & Ok.IN_TRANSACTION) != 0)
        .send(sql, pipeline.outbox().label());
  }

  /** Runs a LOAD DATA LOCAL. Nothing may be sent behind it until it has ended. */
  public Future<Ok> load(byte[] sql, RowSink client) {
    pipeline.takeFileFrom(client);
    return query(sql, RowSink.DISCARD).andThen(ignored -> pipeline.takeFileFrom(null));
  }

  Future<Ok> query(int command, byte[] body, RowSink sink, boolean interruptible) {
    QueryExchange exchange = exchangeFor(sink, interruptible);
    send(command, body, exchange);
    return exchange.result();
  }

  /** Runs a statement of the gateway's own. */
  public Future<Ok> execute(String sql) {
    return ask(sql, RowSink.DISCARD);
  }

  /** The gateway's own SQL, in the character set that the connection has now. */
  public byte[] encode(String sql) {
    return sql.getBytes(variables.charset());
  }

  /** Puts a comment before each statement from here on, or none. */
  public void label(String comment) {
    pipeline.outbox().label(comment);
  }

  /** All rows of a statement that is known to give few. */
  public Future<List<TextRow>> rows(byte[] sql) {
    List<TextRow> rows = new ArrayList<>();
    return query(CommandCode.QUERY, sql, row -> rows.add(new TextRow(row)), true).map(rows);
  }

  /** As {@link #rows}, for what the gateway must learn even if the client's statement is killed. */
  public Future<List<TextRow>> ask(String sql) {
    List<TextRow> rows = new ArrayList<>();
    return ask(sql, row -> rows.add(new TextRow(row))).map(rows);
  }

  public Future<Ok> ask(String sql, RowSink sink) {
    return query(CommandCode.QUERY, OwnSettings.unlimited(encode(sql), variables), sink, false);
  }

  /** Sends a statement that later ones rely on: if it fails, they all do. */
  public Future<Ok> require(String sql) {
    return execute(sql).onFailure(this::close);
  }

  /** Has the server parse a statement and resolve its names, without running it. */
  public Future<Void> validate(byte[] sql) {
    return describe(sql).mapEmpty();
  }

  /** As {@link #validate}, and gives the statement's parameters and columns. */
  public Future<Signature> describe(byte[] sql) {
    PrepareExchange exchange = new PrepareExchange(true);
    send(CommandCode.STMT_PREPARE, sql, exchange);
    return exchange
        .result()
        .andThen(
            result -> {
              if (result.succeeded()) {
                closeStatement(exchange.statementId());
              }
            });
  }

  /** The definitions of a table's columns whose names match a LIKE pattern, or of all. */
  public Future<List<byte[]>> fields(byte[] table, byte[] pattern) {
    FieldListExchange exchange = new FieldListExchange();
    send(
        CommandCode.FIELD_LIST,
        new PayloadWriter().bytes(table).fixed(1, 0).bytes(pattern).build(),
        exchange);
    return exchange.result();
  }

  /**
   * As {@link #assume}, when it comes from the pool. Only a reset is sure to undo what an earlier
   * client set: a user variable keeps its type even as NULL, and DEFAULT turns foreign_key_checks
   * off.
   */
  public Future<Connection> startWith(Variables wanted) {
    if (needsReset || variables.outlast(wanted)) {
      QueryExchange reset = exchangeFor(RowSink.DISCARD, false);
      reset.result().onFailure(this::close);
      send(CommandCode.RESET_CONNECTION, new byte[0], reset);
      variables = Variables.NONE;
      statements.forget();
      probes.forget();
      plainProbes.forget();
      notes.clear();
      needsReset = false;
    }
    return assume(wanted);
  }

  /** Gives the connection a client's variables. */
  public Future<Connection> assume(Variables wanted) {
    if (variables.values().equals(wanted.values())) {
      variables = wanted;
      return Future.succeededFuture(this);
    }
    needsReset |= variables.outlast(wanted);
    String change = variables.changeTo(wanted);
    variables = wanted;
    return require(change).map(this);
  }

  /** Notes that a client's own SET changed a variable, so that it is set again before next use. */
  public void forget(String variable) {
    variables = variables.with(variable, UNKNOWN_VALUE);
  }

  /** Whether the server may still hold something of its user's: a transaction or a reply. */
  public boolean isInUse() {
    return inTransaction || awaitsReplies();
  }

  /** Has the server stop the client's statement that it is running now, if there is one. */
  public void interrupt() {
    if (pipeline.isInterruptible()) {
      pipeline.outbox().holdDuring(pool.kill("QUERY " + threadId));
    }
  }

  /** Closes it for a client that has gone. A busy server would not notice that by itself. */
  public void abandon(Throwable cause) {
    if (awaitsReplies()) {
      pool.kill("CONNECTION " + threadId);
    }
    close(cause);
  }

  /** Keeps it from ever serving another client, since it may hold state that nobody tracks. */
  public void retire() {
    retired = true;
  }

  /**
   * Says what to run when locks that it holds can no longer be relied on. It replaces any other.
   */
  public void onLoss(Runnable action) {
    onLoss = action;
  }

  void reportLoss() {
    onLoss.run();
  }

  /** Its client may be busy with other servers, or only send pings, which the gateway answers. */
  void keepAlive(int elapsedMillis) {
    if (pipeline.needsPing(elapsedMillis, variables)) {
      query(CommandCode.PING, new byte[0], RowSink.DISCARD, false);
    }
  }

  /** Returns the connection to its pool. */
  public void release() {
    if (retired) {
      close(Errors.interrupted());
    }
    pool.giveBack(this);
  }

  /** Ends the connection and fails whatever it still owes. The server rolls back. */
  public void close(Throwable cause) {
    if (!isOpen()) {
      return;
    }
    pipeline.close(cause, () -> pool.closed(this, cause));
    reportLoss();
  }

  private Future<Ok> queryExactly(byte[] sql, RowSink sink) {
    QueryExchange rows = exchangeFor(new ExactRows(sink), true);
    pipeline.prepareAndExecute(sql, sink.callParameters(), rows);
    return rows.result();
  }

  private QueryExchange exchangeFor(RowSink sink, boolean interruptible) {
    return new QueryExchange(
        sink, interruptible, ok -> inTransaction = (ok.status() & Ok.IN_TRANSACTION) != 0);
  }

  void closeStatement(byte[] id) {
    pipeline.closeStatement(id);
  }

  void send(int command, byte[] body, Exchange exchange) {
    pipeline.send(command, body, exchange);
  }
}
