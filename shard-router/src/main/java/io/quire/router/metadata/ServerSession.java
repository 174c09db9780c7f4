package io.quire.router.metadata;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.Database;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.ServerCheck;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A connection that is kept between uses, and opened anew when it has failed. It is for one user at
 * a time, but any thread may close it.
 */
public final class ServerSession implements ServerCheck, AutoCloseable {
  /**
   * Has the server end the session, and so free its locks, if this gateway is paused or its machine
   * is gone. Only for a session that is used every second.
   */
  public static final String END_WHEN_SILENT = "SET SESSION wait_timeout = 5";

  private final Vertx vertx;
  private final Database database;
  private final List<String> setUp;

  // Guarded by this object, which is never locked during a wait.
  private @Nullable AdminConnection kept;

  private boolean closed;

  /**
   * It ends with the scheduler.
   *
   * @param setUp statements that follow each login
   */
  public ServerSession(Scheduler scheduler, Database database, String... setUp) {
    this.vertx = scheduler.vertx();
    this.database = database;
    this.setUp = List.of(setUp);
    scheduler.onClose(this::close);
  }

  /** Blocks. */
  public AdminConnection connection() {
    return AdminConnection.await(vertx, database, connect(), this::disconnect);
  }

  /** Blocks. The connection stays in that database of its server until it is moved again. */
  public AdminConnection connection(Database other) {
    AdminConnection moved = connection().using(other);
    synchronized (this) {
      kept = kept == null ? null : moved;
    }
    return moved;
  }

  /** Blocks. The work may run twice, since the server may have closed the connection meanwhile. */
  public <T> T use(Function<AdminConnection, T> work) {
    boolean old = isConnected();
    try {
      return work.apply(connection());
    } catch (SqlError failure) {
      disconnect();
      if (old && !Thread.currentThread().isInterrupted()) {
        return use(work);
      }
      throw failure;
    }
  }

  /** As {@link #use}, without blocking. */
  public <T> Future<T> ask(Function<AdminConnection, Future<T>> work) {
    boolean old = isConnected();
    return connect()
        .compose(work)
        .recover(
            failure -> {
              disconnect();
              return old ? ask(work) : Future.failedFuture(failure);
            });
  }

  /**
   * Makes sure of a connection that answers. One to a read-only server is replaced, since that
   * server may have lost its address to another.
   */
  @Override
  public Future<?> prepare() {

    Future<Boolean> stale =
        isConnected()
            ? connect().compose(ServerState::askIfReadOnly).otherwise(true)
            : Future.succeededFuture(false);
    return stale.compose(
        replace -> {
          if (replace) {
            disconnect();
          }
          return connect();
        });
  }

  public synchronized boolean isConnected() {
    return kept != null;
  }

  /** The next use logs in again. It does not block. */
  public void disconnect() {
    AdminConnection old;
    synchronized (this) {
      old = kept;
      kept = null;
    }
    if (old != null) {
      old.disconnect();
    }
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
    }
    disconnect();
  }

  private Future<AdminConnection> connect() {
    synchronized (this) {
      if (closed) {
        return Future.failedFuture(Errors.interrupted());
      }
      if (kept != null) {
        return Future.succeededFuture(kept);
      }
    }
    return AdminConnection.connect(vertx, database, setUp).map(this::keep);
  }

  /** A login that was given up may still succeed, after the session has closed or gone on. */
  private synchronized AdminConnection keep(AdminConnection opened) {
    if (closed || kept != null) {
      opened.disconnect();
    } else {
      kept = opened;
    }
    return Objects.requireNonNullElse(kept, opened);
  }
}
