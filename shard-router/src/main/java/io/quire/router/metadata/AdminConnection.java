package io.quire.router.metadata;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.OwnSettings;
import io.quire.router.backend.TlsOptions;
import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.config.ServerTls;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.ServerCheck;
import io.quire.router.jobs.ServerWait;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.Vertx;
import io.vertx.mysqlclient.MySQLConnectOptions;
import io.vertx.mysqlclient.MySQLConnection;
import io.vertx.mysqlclient.MySQLException;
import io.vertx.mysqlclient.SslMode;
import io.vertx.sqlclient.RowSet;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collector;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A blocking connection to one database. Its errors name the shard and keep MySQL's number. */
public final class AdminConnection implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(AdminConnection.class);

  /** How long a statement waits for a table that others are using. */
  public static final int LOCK_WAIT_SECONDS = 30;

  private static final Duration SILENCE = Duration.ofSeconds(1);
  private static final Duration CONNECT_TIME = Duration.ofSeconds(10);
  private static final Duration STATEMENT_TIME = Duration.ofMinutes(2);
  static final Duration SCAN_TIME = Duration.ofHours(12);

  private static final String SETTINGS =
      OwnSettings.SQL + ", time_zone = '+00:00', lock_wait_timeout = " + LOCK_WAIT_SECONDS;

  /** One row, with every value as text. */
  public record Row(List<@Nullable String> values) {
    public @Nullable String textOrNull(int column) {
      return values.get(column);
    }

    public String text(int column) {
      return Objects.requireNonNullElse(values.get(column), "");
    }

    public long number(int column) {
      return Long.parseLong(text(column));
    }
  }

  /**
   * What one statement gave.
   *
   * @param written the rows that it deleted, or found to update
   */
  public record Result(List<Row> rows, int written) {}

  private final Vertx vertx;
  private final Database database;
  private final MySQLConnection connection;

  /** Completing it closes the socket, with no word to the server. */
  private final Promise<Void> abandon;

  private AdminConnection(
      Vertx vertx, Database database, MySQLConnection connection, Promise<Void> abandon) {
    this.vertx = vertx;
    this.database = database;
    this.connection = connection;
    this.abandon = abandon;
  }

  public static AdminConnection open(Vertx vertx, Database database) {
    return awaitLogin(vertx, database, connect(vertx, database, List.of()));
  }

  /** With the variables that the server gives any new session. */
  public static AdminConnection openAsItIs(Vertx vertx, Database database) {
    return awaitLogin(vertx, database, logIn(vertx, database, CONNECT_TIME));
  }

  /** As {@link #open} without blocking, and with some more statements to set the session up. */
  public static Future<AdminConnection> connect(
      Vertx vertx, Database database, List<String> setUp) {
    return logIn(vertx, database, CONNECT_TIME)
        .compose(
            opened -> {
              Future<?> done = opened.ask(SETTINGS, CONNECT_TIME);
              for (String sql : setUp) {
                done = done.compose(ignored -> opened.ask(sql, CONNECT_TIME));
              }
              return done.map(opened).onFailure(ignored -> opened.disconnect());
            });
  }

  private static Future<AdminConnection> logIn(Vertx vertx, Database database, Duration patience) {
    Server server = database.server();
    MySQLConnectOptions options =
        new MySQLConnectOptions()
            .setHost(server.endpoint().host())
            .setPort(server.endpoint().port())
            .setUser(server.user())
            .setPassword(server.password())
            .setDatabase(database.name());
    if (server.tls().mode() != ServerTls.Mode.DISABLED) {
      options
          .setSslMode(SslMode.valueOf(server.tls().mode().name()))
          .setSslOptions(TlsOptions.of(server.tls()));
    }
    Promise<Void> abandon = Promise.promise();
    return GuardedDriver.connect(vertx, options, abandon.future())
        .timeout(patience.toMillis(), TimeUnit.MILLISECONDS)
        .transform(
            login -> {
              if (login.failed()) {
                abandon.complete();
                return Future.failedFuture(unreachable(database, login.cause(), patience));
              }
              // Vert.x would print a stack trace when a server says that it ends an idle
              // connection.
              login
                  .result()
                  .exceptionHandler(
                      cause -> LOG.debug("The connection to {} broke", database.label(), cause));
              return Future.succeededFuture(
                  new AdminConnection(vertx, database, login.result(), abandon));
            });
  }

  private static AdminConnection awaitLogin(
      Vertx vertx, Database database, Future<AdminConnection> login) {
    return await(vertx, database, login, () -> login.onSuccess(AdminConnection::disconnect));
  }

  /** Fails if one of these databases' servers is silent. A refusal costs a task no time. */
  public static ServerCheck answering(Vertx vertx, Collection<Database> databases) {
    Collection<Database> one =
        databases.stream()
            .collect(Collectors.toMap(Database::server, each -> each, (first, next) -> first))
            .values();
    return () ->
        Future.all(
            one.stream()
                .map(
                    database ->
                        isSilent(vertx, database, CONNECT_TIME)
                            .compose(
                                silent ->
                                    silent
                                        ? Future.failedFuture(
                                            unreachable(
                                                database, new TimeoutException(), CONNECT_TIME))
                                        : Future.succeededFuture()))
                .toList());
  }

  private static Future<Boolean> isSilent(Vertx vertx, Database database, Duration patience) {
    return logIn(vertx, database, patience.multipliedBy(2))
        .onSuccess(AdminConnection::disconnect)
        .transform(reply -> Future.succeededFuture(false))
        .timeout(patience.toMillis(), TimeUnit.MILLISECONDS)
        .otherwise(true);
  }

  /** Does some work in each database in turn, with one connection open at a time. */
  public static void visit(
      Vertx vertx, Collection<Database> databases, Consumer<AdminConnection> work) {
    for (List<Database> together :
        databases.stream().collect(Collectors.groupingBy(Database::server)).values()) {
      try (AdminConnection first = open(vertx, together.get(0))) {
        together.forEach(database -> work.accept(first.using(database)));
      }
    }
  }

  public Database database() {
    return database;
  }

  /** This same connection, moved to another database of its server. */
  public AdminConnection using(Database other) {
    if (!other.equals(database)) {
      execute("USE " + SqlBuilder.quoted(other.name()));
    }
    return new AdminConnection(vertx, other, connection, abandon);
  }

  public void execute(String sql) {
    rows(sql);
  }

  public List<Row> rows(String sql) {
    return run(sql, STATEMENT_TIME);
  }

  /** As {@link #rows}, for a caller that would rather give up soon. */
  public List<Row> rows(String sql, Duration patience) {
    return run(sql, patience);
  }

  /** As {@link #rows}, for a statement that reads a whole table. */
  public List<Row> scan(String sql) {
    return run(sql, SCAN_TIME);
  }

  /** The first value of a statement that always gives a row. */
  public String value(String sql) {
    return rows(sql).get(0).text(0);
  }

  /** Waits a little for the server to see it, so that its locks are free for whoever comes next. */
  @Override
  public void close() {
    try {
      Scheduler.await(disconnect());
    } catch (SqlError interrupted) {
      LOG.debug("Did not wait for {} to see the connection end", database.label(), interrupted);
    }
  }

  /** As {@link #close}, without blocking. It never fails. */
  public Future<?> disconnect() {
    return Future.succeededFuture()
        .compose(
            ignored ->
                abandon.future().isComplete()
                    ? Future.succeededFuture()
                    : connection.close().timeout(CONNECT_TIME.toMillis(), TimeUnit.MILLISECONDS))
        .onFailure(
            cause -> {
              LOG.debug("{} was gone already", database.label(), cause);
              abandon.tryComplete();
            })
        .otherwiseEmpty();
  }

  /** As {@link #rows}, without blocking. A statement that gets no answer ends the connection. */
  public Future<List<Row>> ask(String sql, Duration patience) {
    return explained(send(sql).map(AdminConnection::listOf), patience);
  }

  /**
   * Runs statements in one round trip, up to the first that fails, and gives the result of each.
   */
  public List<Result> runAll(List<String> statements) {
    RowSet<Row> first = await(send(String.join("; ", statements)), STATEMENT_TIME);
    List<Result> results = new ArrayList<>(statements.size());
    for (RowSet<Row> each = first; each != null; each = each.next()) {
      results.add(new Result(listOf(each), each.rowCount()));
    }
    return results;
  }

  /** As {@link #scan}, for a result that is too large to hold. */
  public RowStream stream(String sql) {
    RowStream rows = new RowStream(this, GuardedDriver.socketOf(connection).config());
    Collector<io.vertx.sqlclient.Row, RowStream, RowStream> offering =
        Collector.of(() -> rows, (stream, row) -> stream.offer(asText(row)), (one, same) -> one);
    return rows.endingWith(connection.query(sql).collecting(offering).execute());
  }

  private Future<RowSet<Row>> send(String sql) {
    return connection.query(sql).mapping(AdminConnection::asText).execute();
  }

  private static List<Row> listOf(RowSet<Row> result) {
    List<Row> rows = new ArrayList<>(result.size());
    result.forEach(rows::add);
    return rows;
  }

  <T> T await(Future<T> answer, Duration patience) {
    return await(vertx, database, explained(answer, patience), abandon::tryComplete);
  }

  private <T> Future<T> explained(Future<T> answer, Duration patience) {
    return answer
        .timeout(patience.toMillis(), TimeUnit.MILLISECONDS)
        .transform(
            reply -> {
              if (reply.succeeded()) {
                return Future.succeededFuture(reply.result());
              }
              if (reply.cause() instanceof MySQLException refusal) {
                return Future.failedFuture(
                    new SqlError(
                        refusal.getErrorCode(),
                        refusal.getSqlState(),
                        describe(database) + ": " + reason(refusal)));
              }
              if (reply.cause() instanceof TimeoutException) {
                abandon.tryComplete();
              }
              return Future.failedFuture(unreachable(database, reply.cause(), patience));
            });
  }

  private List<Row> run(String sql, Duration patience) {
    return await(vertx, database, ask(sql, patience), abandon::tryComplete);
  }

  private static Row asText(io.vertx.sqlclient.Row row) {
    List<@Nullable String> values = new ArrayList<>(row.size());
    for (int i = 0; i < row.size(); i++) {
      values.add(Objects.toString(row.getValue(i), null));
    }
    return new Row(values);
  }

  static <T> T await(Vertx vertx, Database database, Future<T> future, Runnable giveUp) {
    try {
      return ServerWait.await(future, () -> isSilent(vertx, database, SILENCE));
    } catch (SqlError failure) {
      if (Thread.currentThread().isInterrupted()) {
        giveUp.run();
        throw Errors.unreachable(describe(database), "no answer in time");
      }
      throw failure;
    }
  }

  private static SqlError unreachable(Database database, Throwable cause, Duration patience) {
    return Errors.unreachable(
        describe(database),
        cause instanceof TimeoutException
            ? "no answer in " + patience.toSeconds() + " s"
            : reason(cause));
  }

  private static String reason(Throwable failure) {
    Throwable cause = TlsOptions.explained(failure);
    // The client offers a server's message only wrapped up with its number.
    return Objects.requireNonNullElse(cause.getMessage(), cause.toString())
        .replaceFirst("(?s)^\\{errorMessage=(.*), errorCode=.*", "$1");
  }

  private static String describe(Database database) {
    return database.label() + " (" + database.server() + ")";
  }
}
