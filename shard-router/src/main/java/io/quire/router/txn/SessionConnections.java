package io.quire.router.txn;

import io.quire.protocol.error.Errors;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Pools;
import io.quire.router.backend.Variables;
import io.quire.router.config.Server;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The server connections that one client holds. */
final class SessionConnections {
  private final TransactionRuntime runtime;
  private final Pools pools;
  private final boolean foundRows;
  private final Set<Connection> held;
  private final Set<Promise<?>> awaited;

  /** The client's own set of connections, which is this one unless this one stands beside it. */
  private final SessionConnections first;

  /** Other event loops read this, to tell whose a named lock is. */
  private volatile @Nullable Connection pinned;

  private boolean pinnedIsLocked;
  private boolean abandoned;
  private boolean compared;
  private Future<?> commit = Future.succeededFuture();

  SessionConnections(TransactionRuntime runtime, boolean foundRows) {
    this.runtime = runtime;
    this.pools = runtime.pools();
    this.foundRows = foundRows;
    this.held = new HashSet<>();
    this.awaited = new HashSet<>();
    this.first = this;
  }

  private SessionConnections(SessionConnections first) {
    this.runtime = first.runtime;
    this.pools = first.pools;
    this.foundRows = first.foundRows;
    this.held = first.held;
    this.awaited = first.awaited;
    this.first = first;
  }

  /**
   * A second set of connections for the same client. It never uses the pinned connection, but KILL
   * and a disconnect reach it.
   */
  SessionConnections beside() {
    return new SessionConnections(first);
  }

  TransactionRuntime runtime() {
    return runtime;
  }

  boolean foundRows() {
    return foundRows;
  }

  /**
   * Whether a read of this client's has compared commit records. Its first one always does, so that
   * whoever connects to look at a restored server has lost commits reported at once.
   */
  boolean hasCompared() {
    return first.compared;
  }

  void noteCompared() {
    first.compared = true;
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
    if (first.abandoned) {
      return Future.failedFuture(Errors.interrupted());
    }
    Promise<Connection> loan = Promise.promise();
    awaited.add(loan);
    pools.of(server).borrow(foundRows, held, loan);
    return loan.future()
        .andThen(ignored -> awaited.remove(loan))
        .compose(
            connection -> {
              held.add(connection);
              return runtime
                  .recovery()
                  .settle(server)
                  .compose(ignored -> connection.startWith(variables))
                  .onFailure(ignored -> giveBack(connection, false));
            });
  }

  /** Borrows a connection for as long as some work takes. */
  <T> Future<T> use(Server server, Settings settings, Function<Connection, Future<T>> work) {
    return use(borrow(server, settings.variables()), settings, work);
  }

  <T> Future<T> useAnother(Server server, Settings settings, Function<Connection, Future<T>> work) {
    return use(borrowAnother(server, settings.variables()), settings, work);
  }

  private <T> Future<T> use(
      Future<Connection> borrowed, Settings settings, Function<Connection, Future<T>> work) {
    return borrowed.compose(
        connection ->
            Steps.attempt(() -> work.apply(connection))
                .andThen(
                    result -> giveBack(connection, result.failed() && !settings.autocommit())));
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
    giveBackAfter(connection, dirty ? connection.require("ROLLBACK") : Future.succeededFuture());
  }

  /** The client may go on at once, and others get the connection when it is clean. */
  void giveBackAfter(Connection connection, Future<?> clean) {
    if (!connection.equals(pinned) && held.remove(connection)) {
      clean.onComplete(ignored -> connection.release());
    }
  }

  @Nullable Connection pinned() {
    return pinned;
  }

  boolean isIdle() {
    return held.isEmpty() && awaited.isEmpty() && commit.isComplete();
  }

  void interrupt() {
    held.forEach(Connection::interrupt);
    stopWaiting();
  }

  /** Lets KILL and a disconnect fail a wait. */
  <T> Future<T> awaiting(Promise<T> wait) {
    if (first.abandoned) {
      wait.tryFail(Errors.interrupted());
    }
    awaited.add(wait);
    return wait.future().andThen(ignored -> awaited.remove(wait));
  }

  /** See {@link UnfinishedCommits}. */
  Future<Void> awaitCommits(Collection<Server> servers) {
    return servers.size() == 1
        ? runtime.unfinished().await(servers.iterator().next(), this, false)
        : Steps.together(servers, server -> runtime.unfinished().await(server, this, false))
            .mapEmpty();
  }

  /** Without gap locks an UPDATE does not wait for a row whose committed version does not match. */
  Future<Void> awaitCommitsForWrite(Collection<Server> servers, Characteristics characteristics) {
    Isolation isolation = characteristics.isolation();
    return isolation == Isolation.READ_COMMITTED || isolation == Isolation.READ_UNCOMMITTED
        ? awaitCommits(servers)
        : Future.succeededFuture();
  }

  /** A pause that KILL and a disconnect end with an error. */
  Future<Void> pause(int millis) {
    Promise<Void> over = Promise.promise();
    runtime.context().owner().setTimer(millis, ignored -> over.tryComplete());
    return awaiting(over);
  }

  boolean holdsConnections() {
    return !held.isEmpty();
  }

  private void stopWaiting() {
    List.copyOf(awaited).forEach(loan -> loan.tryFail(Errors.interrupted()));
  }

  /** Lets a commit reach all its servers even if the client leaves meanwhile. */
  <T> Future<T> finishing(Future<T> started) {
    commit = commit.isComplete() ? started : Future.join(commit, started);
    return started;
  }

  /** The client has gone: stops what it was doing and frees what it held. */
  void abandon() {
    abandoned = true;
    stopWaiting();
    commit.onComplete(ignored -> closeAll());
  }

  private void closeAll() {
    pinned = null;
    for (Connection connection : List.copyOf(held)) {
      connection.abandon(Errors.interrupted());
      giveBack(connection, false);
    }
  }
}
