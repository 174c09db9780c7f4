package io.quire.router.backend;

import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.map.Server;
import io.quire.router.map.ShardMap;
import io.quire.router.wire.Ok;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.net.NetClient;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * One event loop's connections to one server.
 *
 * <p>Clients that hold a connection and wait for another could starve each other. So a quarter of
 * the pool is kept for them, and they go first.
 */
public final class Pool {
  static final int CONNECT_MILLIS = 5_000;
  private static final int WAIT_MILLIS = 10_000;

  private record Waiter(boolean foundRows, Promise<Connection> promise, long timer) {}

  private final Context context;
  private final NetClient network;
  private final Server server;
  private final @Nullable String database;
  private final String shards;
  private final int size;
  private final Deque<Connection> idle = new ArrayDeque<>();

  // A client waits for one connection at a time, so the limit on clients bounds these.
  private final Deque<Waiter> holders = new ArrayDeque<>();
  private final Deque<Waiter> newcomers = new ArrayDeque<>();
  private final Set<Connection> open = new HashSet<>();
  private int lent;

  Pool(Context context, NetClient network, ShardMap map, Server server, int size) {
    this.context = context;
    this.network = network;
    this.server = server;
    this.database = server.equals(map.home().server()) ? map.home().name() : null;
    this.shards = map.describe(server);
    this.size = size;
  }

  String shards() {
    return shards;
  }

  /**
   * Lends a connection until its {@link Connection#release}.
   *
   * @param foundRows whether UPDATE counts matched rows, which is fixed at login
   * @param holdsOthers whether the client keeps other connections while it waits
   */
  public Future<Connection> borrow(boolean foundRows, boolean holdsOthers) {
    if (hasRoom(holdsOthers)) {
      return lend(foundRows);
    }
    Deque<Waiter> queue = holdsOthers ? holders : newcomers;
    Promise<Connection> promise = Promise.promise();
    // All wait equally long, so the one whose time is up is first in its queue.
    long timer =
        context
            .owner()
            .setTimer(WAIT_MILLIS, id -> queue.remove().promise.fail(Errors.poolExhausted(shards)));
    queue.add(new Waiter(foundRows, promise, timer));
    return promise.future();
  }

  void giveBack(Connection connection) {
    if (connection.isOpen()) {
      idle.push(connection);
    }
    vacate();
  }

  void closed(Connection connection) {
    idle.remove(connection);
    open.remove(connection);
  }

  /**
   * A statement may rightly take hours, so silence proves nothing. But a server that does not
   * answer a new login either has stalled or been cut off, and no socket will ever say so.
   */
  void checkSilence() {
    List<Connection> silent = open.stream().filter(Connection::hasBeenSilent).toList();
    if (!silent.isEmpty()) {
      connect(false)
          .onComplete(
              probe -> probe.close(Errors.interrupted()),
              failure -> {
                if (!(failure instanceof SqlError)) {
                  silent.stream()
                      .filter(Connection::hasBeenSilent)
                      .forEach(each -> each.close(Errors.connectionLost(shards)));
                }
              });
    }
  }

  /** Sends a KILL over a connection of its own, so that it gets through when the pool is full. */
  Future<Ok> kill(String what) {
    return connect(false)
        .compose(
            killer ->
                killer
                    .execute("KILL " + what)
                    .andThen(ignored -> killer.close(Errors.interrupted())));
  }

  private boolean hasRoom(boolean holdsOthers) {
    return lent < (holdsOthers ? size : size - size / 4);
  }

  private void vacate() {
    lent--;
    Waiter next = !holders.isEmpty() ? holders.poll() : hasRoom(false) ? newcomers.poll() : null;
    if (next != null) {
      context.owner().cancelTimer(next.timer);
      lend(next.foundRows).onComplete(next.promise);
    }
  }

  private Future<Connection> lend(boolean foundRows) {
    lent++;
    for (Iterator<Connection> each = idle.iterator(); each.hasNext(); ) {
      Connection connection = each.next();
      if (connection.foundRows() == foundRows) {
        each.remove();
        return Future.succeededFuture(connection);
      }
    }
    if (lent + idle.size() > size) {
      idle.getLast().close(Errors.interrupted());
    }
    return connect(foundRows)
        .recover(
            cause -> {
              vacate();
              return Future.failedFuture(
                  Errors.unreachable(
                      shards,
                      cause instanceof TimeoutException
                          ? "no answer to a login"
                          : String.valueOf(cause.getMessage())));
            });
  }

  private Future<Connection> connect(boolean foundRows) {
    return network
        .connect(server.endpoint().port(), server.endpoint().host())
        .compose(
            socket -> {
              Connection connection = new Connection(context, this, socket, foundRows);
              return connection
                  .logIn(server, database)
                  .timeout(CONNECT_MILLIS, TimeUnit.MILLISECONDS)
                  .onFailure(connection::close)
                  .onSuccess(ignored -> open.add(connection))
                  .map(connection);
            });
  }
}
