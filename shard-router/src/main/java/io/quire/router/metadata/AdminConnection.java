package io.quire.router.metadata;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.OwnSettings;
import io.quire.router.backend.TlsOptions;
import io.quire.router.config.Database;
import io.quire.router.config.Server;
import io.quire.router.config.ServerTls;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import io.vertx.mysqlclient.MySQLConnectOptions;
import io.vertx.mysqlclient.MySQLConnection;
import io.vertx.mysqlclient.MySQLException;
import io.vertx.mysqlclient.SslMode;
import io.vertx.sqlclient.RowSet;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** A blocking connection to one database. Its errors name the shard and keep MySQL's number. */
public final class AdminConnection implements AutoCloseable {
  /** How long a statement waits for a table that others are using. */
  public static final int LOCK_WAIT_SECONDS = 30;

  private static final int SILENCE_SECONDS = 5;
  private static final Duration CONNECT_TIME = Duration.ofSeconds(10);
  private static final Duration STATEMENT_TIME = Duration.ofMinutes(2);
  private static final Duration SCAN_TIME = Duration.ofHours(12);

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

  private final Database database;
  private final MySQLConnection connection;

  private AdminConnection(Database database, MySQLConnection connection) {
    this.database = database;
    this.connection = connection;
  }

  public static AdminConnection open(Vertx vertx, Database database) {
    AdminConnection opened = openAsItIs(vertx, database);
    opened.execute(SETTINGS);
    return opened;
  }

  /** With the variables that the server gives any new session. */
  public static AdminConnection openAsItIs(Vertx vertx, Database database) {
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
    Future<MySQLConnection> opening = GuardedDriver.connect(vertx, options);
    AdminConnection opened;
    try {
      opened = new AdminConnection(database, await(opening, CONNECT_TIME));
    } catch (ExecutionException e) {
      opening.onSuccess(MySQLConnection::close);
      throw Errors.unreachable(describe(database), reason(e));
    }
    // Vert.x would print a stack trace when a server announces that it ends an idle connection.
    opened.connection.exceptionHandler(
        cause ->
            LoggerFactory.getLogger(AdminConnection.class)
                .debug("The connection to {} broke", database.label(), cause));
    return opened;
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
    return new AdminConnection(other, connection);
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

  public boolean has(String table) {
    return OwnNames.isOwn(table) ? opens(table) : isListed(table);
  }

  private boolean isListed(String table) {
    return !rows("SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = "
            + SqlBuilder.literal(table))
        .isEmpty();
  }

  /** Much cheaper than the data dictionary, but it would queue behind DDL on a user's table. */
  private boolean opens(String table) {
    try {
      execute("SELECT 1 FROM " + SqlBuilder.quoted(table) + " LIMIT 0");
      return true;
    } catch (SqlError error) {
      return error.code() != SqlError.NO_SUCH_TABLE && isListed(table);
    }
  }

  /** Takes a lock of this database that lasts until {@link #unlock} or the connection's end. */
  public boolean tryLock(String purpose, int waitSeconds) {
    return value("SELECT GET_LOCK(%s, %d)".formatted(lockName(purpose), waitSeconds)).equals("1");
  }

  /**
   * Has the server end this connection, and so free its locks, if this gateway is paused or its
   * machine is gone. Only for a connection that is used every second.
   */
  public void endWhenSilent() {
    execute("SET SESSION wait_timeout = " + SILENCE_SECONDS);
  }

  public boolean isLocked(String purpose) {
    return !value("SELECT IS_FREE_LOCK(" + lockName(purpose) + ")").equals("1");
  }

  public void unlock(String purpose) {
    execute("DO RELEASE_LOCK(" + lockName(purpose) + ")");
  }

  /** Waits a little for the server to see it, so that its locks are free for whoever comes next. */
  @Override
  public void close() {
    try {
      await(connection.close(), CONNECT_TIME);
    } catch (ExecutionException | RejectedExecutionException e) {
      LoggerFactory.getLogger(AdminConnection.class)
          .debug("{} was gone already", database.label(), e);
    }
  }

  /** SQL for the name of the current database's lock for a purpose. */
  public static String lockName(String purpose) {
    // Hashed, since a lock's name may have only 64 characters.
    return "CONCAT('quire.', SHA2(CONCAT(DATABASE(), '/', %s), 224))"
        .formatted(SqlBuilder.literal(purpose));
  }

  private List<Row> run(String sql, Duration patience) {
    try {
      RowSet<Row> rows =
          await(connection.query(sql).mapping(AdminConnection::asText).execute(), patience);
      List<Row> list = new ArrayList<>(rows.size());
      rows.forEach(list::add);
      return list;
    } catch (ExecutionException e) {
      if (e.getCause() instanceof MySQLException refusal) {
        throw new SqlError(
            refusal.getErrorCode(), refusal.getSqlState(), describe(database) + ": " + reason(e));
      }
      throw Errors.unreachable(describe(database), reason(e));
    }
  }

  private static Row asText(io.vertx.sqlclient.Row row) {
    List<@Nullable String> values = new ArrayList<>(row.size());
    for (int i = 0; i < row.size(); i++) {
      values.add(Objects.toString(row.getValue(i), null));
    }
    return new Row(values);
  }

  private static <T> T await(Future<T> future, Duration patience) throws ExecutionException {
    try {
      return future
          .toCompletionStage()
          .toCompletableFuture()
          .get(patience.toSeconds(), TimeUnit.SECONDS);
    } catch (TimeoutException e) {
      throw new ExecutionException(
          new IOException("no answer in " + patience.toSeconds() + " s", e));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new ExecutionException(e);
    }
  }

  private static String reason(ExecutionException failure) {
    Throwable cause = TlsOptions.explained(requireNonNull(failure.getCause()));
    // The client offers a server's message only wrapped up with its number.
    return Objects.requireNonNullElse(cause.getMessage(), cause.toString())
        .replaceFirst("(?s)^\\{errorMessage=(.*), errorCode=.*", "$1");
  }

  private static String describe(Database database) {
    return database.label() + " (" + database.server() + ")";
  }
}
