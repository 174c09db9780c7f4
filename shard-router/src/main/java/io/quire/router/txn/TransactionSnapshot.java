package io.quire.router.txn;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Pool;
import io.quire.router.config.Server;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.IntConsumer;

/** Opens one transaction's snapshots on its servers, and knows which servers were left out. */
final class TransactionSnapshot {
  private final SessionConnections sessionConnections;
  private final Branches branches;
  private final BiFunction<Branch, Settings, Future<Ok>> begin;

  /** Servers that were out of reach when the others' snapshots were opened together. */
  private final Set<Server> outsideSnapshot = new HashSet<>();

  private boolean open;

  /**
   * @param begin starts a branch with its snapshot, as far as that statement can open one
   */
  TransactionSnapshot(
      SessionConnections sessionConnections,
      Branches branches,
      BiFunction<Branch, Settings, Future<Ok>> begin) {
    this.sessionConnections = sessionConnections;
    this.branches = branches;
    this.begin = begin;
  }

  boolean isOpen() {
    return open;
  }

  boolean leavesOut(Server server) {
    return outsideSnapshot.contains(server);
  }

  /** For when the branches that had it are gone. */
  void forget() {
    open = false;
    outsideSnapshot.clear();
  }

  /** The next attempt may try those servers again. */
  void forgetLeftOut() {
    outsideSnapshot.clear();
  }

  /**
   * Opens snapshots that agree, on each of these servers that it can reach.
   *
   * @param needed those without which it fails
   */
  Future<Void> open(List<Server> servers, Collection<Server> needed, Settings settings) {
    boolean checks = sessionConnections.runtime().order().checksReads();
    return Steps.inTurn(
            servers,
            server ->
                needed.contains(server)
                    ? enrol(server, true, settings)
                    : enrolIfThere(server, settings))
        .compose(
            ignored ->
                checks
                    ? snapshots(settings).open()
                    : Steps.together(branches.all(), each -> openUnchecked(each, settings))
                        .mapEmpty())
        .onSuccess(ignored -> open = true);
  }

  /** For a read that opens its snapshots itself. */
  Future<Connections> readying(Connections reached, Visibility visibility) {
    if (open || !visibility.isConsistent()) {
      return Future.succeededFuture(reached);
    }
    Map<Server, Connection> byServer = reached.byServer();
    return visibility == Visibility.PER_STATEMENT
            && byServer.size() > 1
            && sessionConnections.runtime().order().checksReads()
        ? Future.succeededFuture(
            new Connections(byServer, new StatementSnapshots(sessionConnections)))
        : sessionConnections.awaitCommits(byServer.keySet()).map(reached);
  }

  /** For a first read, which starts at once and is told later whether its snapshots agree. */
  <T> Future<T> readWhileChecking(
      Collection<Server> servers,
      Settings settings,
      BiFunction<Connections, Future<Boolean>, Future<T>> work) {
    Map<Server, Connection> reached = new LinkedHashMap<>();
    return Steps.inTurn(
            sessionConnections.ordered(servers),
            server ->
                enrol(server, true, settings)
                    .onSuccess(branch -> reached.put(server, branch.connection())))
        .compose(
            ignored ->
                snapshots(settings)
                    .openOnce(agreed -> work.apply(new Connections(reached), agreed)));
  }

  void leaveOut(Branch branch) {
    if (branch.equals(branches.on(branch.server()))) {
      outsideSnapshot.add(branch.server());
      branches.drop(branch);
    }
  }

  /** XA START opens no snapshot. */
  private Future<Ok> openUnchecked(Branch branch, Settings settings) {
    Future<Ok> begun = begin.apply(branch, settings);
    return branch.isPlain()
        ? begun
        : branch
            .connection()
            .require(branches.participants().of(branch.server()).orElseThrow().firstRecordSql());
  }

  /** Takes a connection for a snapshot, unless it has one. */
  private Future<Branch> enrol(Server server, boolean needed, Settings settings) {
    Branch present = branches.on(server);
    return (present == null
            ? branches.add(server, settings.variables())
            : present.connection().assume(settings.variables()).map(present))
        .onSuccess(
            branch -> {
              if (needed) {
                branch.use(false, false);
              }
            });
  }

  /** Leaves out a server that is down, or that falls silent while its connection is awaited. */
  private Future<?> enrolIfThere(Server server, Settings settings) {
    Pool pool = sessionConnections.runtime().pools().of(server);
    if (branches.on(server) != null) {
      return Future.succeededFuture();
    }
    Promise<Void> over = Promise.promise();
    if (!pool.isSilent()) {
      enrol(server, false, settings)
          .onComplete(
              branch -> {
                if (!over.tryComplete()) {
                  branches.drop(branch);
                }
              },
              over::tryFail);
    }
    IntConsumer giveUp =
        ignored -> {
          if (pool.isSilent()) {
            over.tryFail(Errors.connectionLost(pool.shards()));
          }
        };
    giveUp.accept(0);
    return sessionConnections
        .runtime()
        .whileWaiting(over.future(), giveUp)
        .recover(
            failure -> {
              if (!SqlError.is(failure, Errors.UNREACHABLE, Errors.CONNECTION_LOST)) {
                return Future.failedFuture(failure);
              }
              outsideSnapshot.add(server);
              return Future.succeededFuture();
            });
  }

  private Snapshots snapshots(Settings settings) {
    return new Snapshots(
        sessionConnections, branches, branch -> begin.apply(branch, settings), this::leaveOut);
  }
}
