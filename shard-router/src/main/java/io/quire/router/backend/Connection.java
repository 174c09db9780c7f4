package io.quire.router.backend;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.ErrorPacket;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PacketChannel;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.config.Server;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.net.NetSocket;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One connection to a server. Statements are pipelined: those sent in one turn of the event loop
 * leave together, and their replies come in order.
 */
public final class Connection {
  /** Errors with which a server says goodbye: shutdown, killed, idle for too long. */
  private static final int[] FAREWELLS = {1053, 1927, 4031};

  private static final String UNKNOWN_VALUE = "?";

  private final Pool pool;
  private final boolean foundRows;
  private final NetSocket socket;
  private final PacketChannel channel;
  private final Outbox outbox;
  private final Deque<Exchange> pending = new ArrayDeque<>();
  private final Deque<Runnable> postponed = new ArrayDeque<>();
  private final Traffic traffic;
  private final PreparedStatementCache statements;
  private Variables variables = Variables.NONE;
  private boolean inTransaction;

  private boolean preparing;

  private long threadId;
  private boolean retired;

  /** Whether a variable was taken away by SET, which may have left it unlike a new session's. */
  private boolean needsReset;

  /** Where the file comes from, while a LOAD DATA LOCAL has yet to ask for it. */
  private @Nullable RowSink fileSource;

  private volatile @Nullable Throwable closedBy;
  private @Nullable Future<Long> serverId;
  private final KeepAlive keepAlive = new KeepAlive();
  private Runnable onLoss = () -> {};

  Connection(Context context, Pool pool, NetSocket socket, boolean foundRows) {

    this.pool = pool;
    this.traffic = pool.shared().newTraffic();
    this.foundRows = foundRows;
    this.socket = socket;
    this.channel = new PacketChannel(socket, Integer.MAX_VALUE, new Replies());
    this.outbox = new Outbox(context, channel);
    this.statements = new PreparedStatementCache(this, outbox);
  }

  Future<Void> logIn(Server server, @Nullable String database) {
    LoginExchange login =
        new LoginExchange(
            server,
            database,
            foundRows,
            payload -> {
              channel.write(payload);
              channel.flush();
            },
            () ->
                socket
                    .upgradeToSsl(TlsOptions.of(server.tls()))
                    .onFailure(cause -> close(TlsOptions.explained(cause))));
    GreetingGuard.watch(socket);
    pending.add(login);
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
    return !pending.isEmpty();
  }

  public Traffic traffic() {
    return traffic;
  }

  public boolean isOpen() {
    return closedBy == null;
  }

  /** What the server said in its latest OK. An error says nothing. */
  public boolean inTransaction() {
    return inTransaction;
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

  /** Runs a LOAD DATA LOCAL. Nothing may be sent behind it until it has ended. */
  public Future<Ok> load(byte[] sql, RowSink client) {
    fileSource = client;
    return query(sql, RowSink.DISCARD).andThen(ignored -> fileSource = null);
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
    outbox.label(comment);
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
    return inTransaction || !pending.isEmpty();
  }

  /** Has the server stop the client's statement that it is running now, if there is one. */
  public void interrupt() {
    Exchange running = pending.peek();
    if (!outbox.isHolding() && running != null && running.isInterruptible()) {
      outbox.holdDuring(pool.kill("QUERY " + threadId));
    }
  }

  /** Closes it for a client that has gone. A busy server would not notice that by itself. */
  public void abandon(Throwable cause) {
    if (!pending.isEmpty()) {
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
    if (pending.isEmpty() && keepAlive.isDue(elapsedMillis, variables)) {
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
    if (closedBy != null) {
      return;
    }
    closedBy = cause;
    if (pending.isEmpty()) {
      channel.writeCommand(new byte[] {CommandCode.QUIT});
    }
    channel.close();
    pool.closed(this, cause);
    List<Runnable> unsent = List.copyOf(postponed);
    postponed.clear();
    while (!pending.isEmpty()) {
      pending.remove().fail(cause);
    }
    unsent.forEach(Runnable::run);
    reportLoss();
  }

  /** The statement cannot be executed before its id is known, and later ones must not overtake. */
  private Future<Ok> queryExactly(byte[] sql, RowSink sink) {
    QueryExchange rows = exchangeFor(new ExactRows(sink), true);
    PrepareExchange prepare = new PrepareExchange(true);
    prepare
        .result()
        .onComplete(
            result -> {
              if (result.succeeded()) {
                PayloadWriter once = new PayloadWriter().bytes(prepare.statementId());
                transmit(CommandCode.STMT_EXECUTE, once.fixed(1, 0).fixed(4, 1).build(), rows);
                closeStatement(prepare.statementId());
              }
              preparing = false;
              while (!preparing && !postponed.isEmpty()) {
                postponed.remove().run();
              }
              if (result.failed()) {
                rows.fail(result.cause());
              }
            });
    inTurn(
        () -> {
          preparing = true;
          transmit(CommandCode.STMT_PREPARE, sql, prepare);
        });
    return rows.result();
  }

  private QueryExchange exchangeFor(RowSink sink, boolean interruptible) {
    return new QueryExchange(
        sink, interruptible, ok -> inTransaction = (ok.status() & Ok.IN_TRANSACTION) != 0);
  }

  void closeStatement(byte[] id) {
    outbox.write(CommandCode.STMT_CLOSE, id);
  }

  void send(int command, byte[] body, Exchange exchange) {
    inTurn(() -> transmit(command, body, exchange));
  }

  private void inTurn(Runnable sending) {
    if (preparing) {
      postponed.add(sending);
    } else {
      sending.run();
    }
  }

  private void transmit(int command, byte[] body, Exchange exchange) {
    if (closedBy != null) {
      exchange.fail(closedBy);
      return;
    }
    if (pending.isEmpty()) {
      traffic.noteRound();
    }
    keepAlive.used();
    pending.add(exchange);
    outbox.write(command, body);
  }

  private void relayFile(byte[] request) {
    RowSink source = Objects.requireNonNullElse(fileSource, RowSink.DISCARD);
    fileSource = null;
    outbox.relayFile(new PayloadReader(request).skip(1).rest(), source).onFailure(this::close);
  }

  private final class Replies implements PacketChannel.Listener {
    @Override
    public void packet(byte[] payload) {
      Exchange exchange = pending.peek();
      SqlError error = ErrorPacket.matches(payload) ? ErrorPacket.parse(payload) : null;
      if (exchange != null && exchange.isInterruptible()) {
        pool.noteAnswer();
      }
      if (exchange == null || (error != null && SqlError.is(error, FAREWELLS))) {
        closed();
      } else if (error != null) {
        pending.remove().fail(error);
      } else if (exchange instanceof QueryExchange query && query.isFileRequest(payload)) {
        relayFile(payload);
      } else if (exchange.accept(payload)) {
        pending.remove().finish();
      } else {
        traffic.noteRows(exchange.isAtRows() ? 1 : 0);
        Future<Void> congestion = exchange.congestion();
        if (congestion != null) {

          channel.hold();
          congestion.onComplete(ignored -> channel.release());
        }
      }
    }

    @Override
    public void refused(SqlError error) {
      close(error);
    }

    @Override
    public void closed() {
      close(Errors.connectionLost(shards()));
    }
  }
}
