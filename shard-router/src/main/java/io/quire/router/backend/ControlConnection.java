package io.quire.router.backend;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.TextRow;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A connection beside the pool for the gateway's own questions, which must get through when the
 * pool is full. It is opened when needed.
 */
public final class ControlConnection {
  /** InnoDB tells times in the system's zone. */
  private static final String USUAL =
      "SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, time_zone = 'SYSTEM'";

  private final Supplier<Future<Connection>> connect;
  private final String settings;
  private @Nullable Future<Connection> connection;
  private int unusedTicks;

  ControlConnection(Supplier<Future<Connection>> connect) {
    this(connect, USUAL);
  }

  ControlConnection(Supplier<Future<Connection>> connect, String settings) {
    this.connect = connect;
    this.settings = settings;
  }

  /** Whether a new question would queue behind another. */
  boolean isBusy() {
    return connection != null
        && (!connection.isComplete()
            || (connection.succeeded() && connection.result().awaitsReplies()));
  }

  /** Statements that the work sends at once stay together on the connection. */
  public <T> Future<T> use(Function<Connection, Future<T>> work) {
    unusedTicks = 0;
    if (connection == null
        || connection.failed()
        || (connection.succeeded() && !connection.result().isOpen())) {
      connection = connect.get().compose(opened -> opened.require(settings).map(opened));
    }
    return connection.compose(work);
  }

  public Future<List<TextRow>> ask(String sql) {
    return use(open -> open.ask(sql));
  }

  /** Has the next use log in anew, which is when a grant takes effect. */
  public void renew() {
    if (connection != null) {
      connection.onSuccess(
          old -> old.execute("DO 0").onComplete(ignored -> old.close(Errors.interrupted())));
      connection = null;
    }
  }

  void closeIfUnusedFor(int ticks, Throwable cause) {
    if (++unusedTicks == ticks) {
      close(cause);
    }
  }

  void close(Throwable cause) {
    if (connection != null && connection.succeeded()) {
      connection.result().close(cause);
    }
  }
}
