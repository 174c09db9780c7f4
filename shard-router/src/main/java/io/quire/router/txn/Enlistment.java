package io.quire.router.txn;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.quire.router.xa.XaParticipant;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** Brings servers into a transaction: begins a branch on each, with the savepoints set so far. */
record Enlistment(
    SessionConnections sessionConnections,
    Branches branches,
    Savepoints savepoints,
    Characteristics characteristics) {
  /** Has InnoDB take part without opening its snapshot. */
  private static final String ENLIST = "SELECT 1 FROM information_schema.schemata LIMIT 0";

  /** MySQL itself refuses a read-only transaction's writes, so there is nothing to commit. */
  private boolean mayChangeRows() {
    return !requireNonNull(characteristics.readOnly());
  }

  Future<Void> mayWrite(Collection<Server> servers) {
    String refusal = branches.participants().refusal();
    if (refusal == null || !mayChangeRows()) {
      return Future.succeededFuture();
    }
    Set<Server> changed = new HashSet<>(servers);
    branches.all().stream()
        .filter(Branch::isChanged)
        .forEach(branch -> changed.add(branch.server()));
    return changed.size() < 2
        ? Future.succeededFuture()
        : Future.failedFuture(
            TransactionErrors.crossServerWrite(
                sessionConnections.ordered(changed).stream()
                    .map(sessionConnections.runtime().map()::describe)
                    .collect(joining(" and ")),
                refusal));
  }

  /**
   * A statement goes out with its BEGIN, whose failure closes the connection. But behind a BEGIN
   * that failed, a write would commit by itself, so it waits for the reply unless autocommit is
   * off.
   *
   * @param changed those of the servers whose rows it may change
   * @param locking whether it takes locks on the others
   */
  Future<Connections> reach(
      Collection<Server> servers,
      Settings settings,
      TransactionSnapshot snapshot,
      Collection<Server> changed,
      boolean locking) {
    Map<Server, Connection> reached = new LinkedHashMap<>();
    return Steps.inTurn(
            sessionConnections.ordered(servers),
            server ->
                join(server, settings, snapshot)
                    .onSuccess(connection -> reached.put(server, connection)))
        .compose(ignored -> awaitBegun(changed, settings))
        .map(
            ignored -> {
              // Even a read-only transaction may write temporary tables, and its routines take
              // locks.
              servers.forEach(
                  server ->
                      requireNonNull(branches.on(server))
                          .use(changed.contains(server) && mayChangeRows(), locking));
              return new Connections(reached);
            });
  }

  private Future<?> awaitBegun(Collection<Server> changed, Settings settings) {
    return "0".equals(settings.variables().get("autocommit"))
        ? Future.succeededFuture()
        : Steps.together(changed, server -> requireNonNull(branches.on(server)).begun());
  }

  private Future<Connection> join(Server server, Settings settings, TransactionSnapshot snapshot) {
    Branch branch = branches.on(server);
    if (branch != null) {
      branch.setSavepoints(savepoints.count());
      return branch.connection().assume(settings.variables());
    }
    if (snapshot.leavesOut(server)) {
      return Future.failedFuture(
          TransactionErrors.outsideSnapshot(sessionConnections.runtime().map().describe(server)));
    }
    return branches
        .add(server, settings.variables())
        .map(
            added -> {
              begin(added, settings, false);
              return added.connection();
            });
  }

  Future<Ok> begin(Branch branch, Settings settings, boolean withSnapshot) {
    // MySQL drops the snapshot on the way back to a savepoint that was set before InnoDB took part.
    boolean enlists = !savepoints.areAllAtStart();

    Future<Ok> begun = branches.begin(branch, settings, withSnapshot);
    if (enlists && !(withSnapshot && branch.isPlain())) {
      enlist(branch);
    }
    branch.setSavepoints(savepoints.count());
    return begun;
  }

  void enlist(Branch branch) {
    branch
        .connection()
        .execute(
            branches
                .participants()
                .of(branch.server())
                .map(XaParticipant::probeSql)
                .orElse(ENLIST));
  }
}
