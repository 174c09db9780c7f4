package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.vertx.core.Future;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The connections that one statement may use, until its work completes. */
public final class Connections {
  private static final int WRONG_VALUE = 1292;

  /** The value and the column, in the warning about a date of which only a part is zero. */
  private static final Pattern PARTIAL_DATE =
      Pattern.compile("'(?!0000-00-00)(\\d{4}-(?:00-\\d\\d|\\d\\d-00))[^']*'.*'");

  private final Map<Server, Connection> byServer;
  private final @Nullable StatementSnapshots snapshots;
  private final @Nullable Supplier<Future<Void>> restart;

  public Connections(Map<Server, Connection> byServer) {
    this(byServer, null);
  }

  Connections(Map<Server, Connection> byServer, @Nullable StatementSnapshots snapshots) {
    this(byServer, snapshots, null);
  }

  private Connections(
      Map<Server, Connection> byServer,
      @Nullable StatementSnapshots snapshots,
      @Nullable Supplier<Future<Void>> restart) {
    this.byServer = byServer;
    this.snapshots = snapshots;
    this.restart = restart;
  }

  /** For a statement before which its transaction has nothing to lose. */
  Connections restartedBy(Supplier<Future<Void>> action) {
    return new Connections(byServer, snapshots, action);
  }

  /** For a later part of the statement, which must leave the earlier ones their locks. */
  public Connections keepingLocks() {
    return new Connections(byServer, snapshots, null);
  }

  public boolean canReleaseLocks() {
    return restart != null;
  }

  /** Begins the transaction anew if nothing is lost by that, since InnoDB frees no single lock. */
  public Future<Void> releaseLocks() {
    return restart == null ? Future.succeededFuture() : restart.get();
  }

  public Map<Server, Connection> byServer() {
    return byServer;
  }

  public Connection to(Server server) {
    return requireNonNull(byServer.get(server));
  }

  /**
   * Sends one server's part of a {@link Visibility#PER_STATEMENT} read: a UNION ALL of queries,
   * with nothing after the last. The parts that are given in one turn of the event loop see the
   * same commits. Nothing else may be sent until they are answered.
   */
  public Future<Ok> queryTogether(Server server, byte[] sql, RowSink sink) {
    Connection connection = to(server);
    return (snapshots == null
            ? connection.query(sql, sink)
            : snapshots.add(server, connection, sql, sink))
        .compose(ok -> ok.warnings() == 0 ? Future.succeededFuture(ok) : checked(ok, connection));
  }

  /** A UNION turns a stored date that the sql_mode forbids into zeros, and only warns. */
  private static Future<Ok> checked(Ok reply, Connection connection) {
    return connection
        .ask("SHOW WARNINGS")
        .map(
            warnings -> {
              for (TextRow warning : warnings) {
                Matcher date = PARTIAL_DATE.matcher(warning.text(2));
                if (warning.number(1) == WRONG_VALUE && date.find()) {
                  throw Errors.unsupported(
                      "reading the date " + date.group(1) + " under READ COMMITTED after a write",
                      "Take NO_ZERO_IN_DATE out of sql_mode, or use REPEATABLE READ.");
                }
              }
              return reply;
            });
  }
}
