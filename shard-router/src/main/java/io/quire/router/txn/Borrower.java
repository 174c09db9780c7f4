package io.quire.router.txn;

import io.quire.router.backend.Connection;
import io.quire.router.backend.Pools;
import io.quire.router.backend.Variables;
import io.quire.router.error.Errors;
import io.quire.router.map.Server;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The server connections that one client holds. */
final class Borrower {
  private final Pools pools;
  private final boolean foundRows;
  private final boolean besideAnother;
  private final Set<Connection> held = new HashSet<>();

  /** Other event loops read this, to tell whose a named lock is. */
  private volatile @Nullable Connection pinned;

  private boolean pinnedIsLocked;
  private boolean abandoned;
  private Future<?> commit = Future.succeededFuture();

  Borrower(Pools pools, boolean foundRows) {
    this(pools, foundRows, false);
  }

  private Borrower(Pools pools, boolean foundRows, boolean besideAnother) {
    this.besideAnother = besideAnother;
    this.pools = pools;
    this.foundRows = foundRows;
  }

  /** A second borrower for the same client, which shares no connection with this one. */
  Borrower beside() {
    return new Borrower(pools, foundRows, !held.isEmpty());
  }

  Server home() {
    return pools.servers().get(0);
  }

  /**
   * These servers in the order that every client takes them in, which avoids circles of waiting.
   */
  List<Server> ordered(Collection<Server> servers) {
    return servers.size() == 1
        ? List.copyOf(servers)
        : pools.servers().stream().filter(servers::contains).toList();
  }

  List<Server> all() {
    return pools.servers();
  }

  /** The client's pinned connection to that server if it has one, or else any. */
  Future<Connection> borrow(Server server, Variables variables) {
    if (pinned == null || pinnedIsLocked || !server.equals(home())) {
      return borrowAnother(server, variables);
    }
    return pinned.isOpen()
        ? pinned.assume(variables)
        : Future.failedFuture(Errors.sessionLost(pinned.shards()));
  }

  Future<Connection> borrowAnother(Server server, Variables variables) {
    return pools
        .of(server)
        .borrow(foundRows, besideAnother || !held.isEmpty())
        .compose(
            connection -> {
              held.add(connection);
              if (abandoned) {
                connection.close(Errors.interrupted());
              }
              return connection.assume(variables).onFailure(ignored -> giveBack(connection, false));
            });
  }

  /**
   * Keeps a connection to home for this client alone, or none. One that is let go returns to the
   * pool when it is next given back.
   *
   * @param locked whether it holds LOCK TABLES, and so cannot serve the shards on its server
   */
  void pin(@Nullable Connection connection, boolean locked) {
    pinnedIsLocked = locked;
    pinned = connection;
  }

  /** Rolls back without making the client wait. After an error, nothing shows whether it must. */
  void giveBack(Connection connection, boolean afterError) {
    boolean dirty = connection.isOpen() && (afterError || connection.isInUse());
    Future<?> clean = dirty ? connection.require("ROLLBACK") : Future.succeededFuture();
    if (!connection.equals(pinned) && held.remove(connection)) {
      clean.onComplete(ignored -> connection.release());
    }
  }

  @Nullable Connection pinned() {
    return pinned;
  }

  void interrupt() {
    held.forEach(Connection::interrupt);
  }

  /** Lets a commit reach all its servers even if the client leaves meanwhile. */
  <T> Future<T> finishing(Future<T> started) {
    commit = commit.isComplete() ? started : Future.join(commit, started);
    return started;
  }

  /** The client has gone: stops what it was doing and frees what it held. */
  void abandon() {
    abandoned = true;
    commit.onComplete(ignored -> closeAll());
  }

  private void closeAll() {
    pinned = null;
    for (Connection connection : List.copyOf(held)) {
      connection.abandon();
      giveBack(connection, false);
    }
  }
}
