package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.backend.Connection;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One transaction, on as many servers as it has reached. */
final class Transaction {

  /** Errors of a statement that has read nothing, among them an unknown function. */
  private static final int[] UNRESOLVED = {
    SqlError.SYNTAX, SqlError.UNKNOWN_COLUMN, SqlError.NO_SUCH_TABLE, 1305
  };

  enum Purpose {
    /** Whatever statements come. */
    ANY,
    /** One read. */
    READ,
    /** One read, which must stay off the connections of the client's own transaction. */
    READ_APART
  }

  private final SessionConnections sessionConnections;
  private final Characteristics characteristics;
  private final Purpose purpose;
  private final Branches branches;
  private final Savepoints savepoints = new Savepoints();
  private final Set<PhysicalTable> written = new HashSet<>();
  private final OwnWrites ownWrites = new OwnWrites();

  private final MovedRows movedRows = new MovedRows();
  private final Enlistment enlistment;
  private final TransactionSnapshot snapshot;

  private @Nullable SqlError loss;

  private boolean usedTables;
  private boolean ended;
  private boolean watching;

  /** How many statements have been given connections and are not over. */
  private int working;

  /**
   * Takes no connection yet.
   *
   * @param characteristics with nothing left open
   */
  Transaction(
      SessionConnections sessionConnections, Characteristics characteristics, Purpose purpose) {
    this.sessionConnections = sessionConnections;
    this.characteristics = characteristics;
    this.purpose = purpose;
    this.branches = new Branches(sessionConnections, characteristics, purpose);
    this.enlistment = new Enlistment(sessionConnections, branches, savepoints, characteristics);
    this.snapshot =
        new TransactionSnapshot(
            sessionConnections,
            branches,
            (branch, settings) -> enlistment.begin(branch, settings, true));
  }

  Characteristics characteristics() {
    return characteristics;
  }

  Set<PhysicalTable> written() {
    return written;
  }

  MovedRows movedRows() {
    return movedRows;
  }

  OwnWrites ownWrites() {
    return ownWrites;
  }

  /** Whether a server has rolled it back, as for a deadlock. */
  boolean hasEnded() {
    return ended;
  }

  boolean hasBranch(Server server) {
    return branches.on(server) != null;
  }

  boolean hasChanged(Server server) {
    Branch branch = branches.on(server);
    return branch != null && branch.isChanged();
  }

  boolean hasSnapshot() {
    return snapshot.isOpen();
  }

  /** Whether its next consistent read would open snapshots on all servers. */
  boolean awaitsSnapshot() {
    return !snapshot.isOpen()
        && characteristics.isolation() == Isolation.REPEATABLE_READ
        && sessionConnections.runtime().order().checksReads();
  }

  /** See {@link Branches#useForHome}. */
  Transaction onHome(Connection lent) {
    branches.useForHome(lent);
    return this;
  }

  /**
   * Runs work that changes no rows. On one server, its statements go out together with any BEGIN.
   */
  <T> Future<T> read(
      Collection<Server> servers,
      Settings settings,
      Visibility visibility,
      Function<Connections, Future<T>> work) {
    boolean opens =
        visibility.isConsistent()
            && awaitsSnapshot()
            && (purpose == Purpose.ANY || servers.size() > 1);
    boolean restartable = visibility == Visibility.LOCKED && hasNothingToLose();
    usedTables |= visibility != Visibility.NO_TABLE;
    ownWrites.noteRead(visibility);
    return (opens ? openSnapshots(servers, settings) : Future.succeededFuture())
        .compose(ignored -> reach(servers, settings, List.of(), visibility.locks()))
        .compose(reached -> snapshot.readying(reached, visibility))
        .map(ready -> restartable ? ready.restartedBy(() -> restart(servers, settings)) : ready)
        .compose(
            connections ->
                (visibility.allowsRounds()
                        ? run(work, connections)
                        : watched(servers, () -> run(work, connections)))
                    .recover(failure -> settle(servers, List.of(), failure)))
        .andThen(
            (result, failure) -> {
              if (opens && failure != null && SqlError.is(failure, UNRESOLVED)) {
                giveUpSnapshots();
              }
            });
  }

  private boolean hasNothingToLose() {
    return (!usedTables || characteristics.isolation() == Isolation.READ_COMMITTED)
        && branches.all().stream().noneMatch(Branch::holdsLocks);
  }

  /** Rolls these servers' branches back, and begins them again on the same connections. */
  private Future<Void> restart(Collection<Server> servers, Settings settings) {
    return Steps.together(
            servers,
            server -> {
              Branch branch = requireNonNull(branches.on(server));
              return Future.join(branch.rollback(), enlistment.begin(branch, settings, false));
            })
        .mapEmpty();
  }

  /** MySQL would not have opened one. A branch that holds locks has to keep its own. */
  private void giveUpSnapshots() {
    if (branches.all().stream().noneMatch(Branch::holdsLocks)) {
      snapshot.forget();
      rollback();
    }
  }

  /** See {@link TransactionSnapshot#readWhileChecking}. */
  <T> Future<T> readWhileChecking(
      Collection<Server> servers,
      Settings settings,
      BiFunction<Connections, Future<Boolean>, Future<T>> work) {
    return snapshot.readWhileChecking(servers, settings, work);
  }

  /**
   * Runs work that changes rows, and with {@code undoable} takes all of it back if it fails.
   *
   * @param locked further servers, on which it only takes locks
   */
  <T> Future<T> write(
      Collection<Server> changed,
      Collection<Server> locked,
      Settings settings,
      boolean undoable,
      Function<Connections, Future<T>> work) {
    usedTables = true;
    Set<Server> servers = new HashSet<>(changed);
    servers.addAll(locked);
    return enlistment
        .mayWrite(changed)
        .compose(ignored -> reach(servers, settings, changed, true))
        .compose(
            reached ->
                sessionConnections.awaitCommitsForWrite(servers, characteristics).map(reached))
        .compose(
            connections -> {
              if (undoable) {
                // A failure closes the connection, which undoes all that was sent behind.
                changed.forEach(each -> connections.to(each).require(Savepoints.BEFORE_STATEMENT));
              }
              return watched(servers, () -> run(work, connections))
                  .recover(failure -> settle(servers, undoable ? changed : List.of(), failure));
            });
  }

  private <T> Future<T> run(Function<Connections, Future<T>> work, Connections connections) {
    working++;
    return Steps.attempt(() -> work.apply(connections)).andThen(ignored -> working--);
  }

  /**
   * Opens snapshots that agree. A later statement may need any server, so a client's transaction
   * opens one on each that it can reach.
   *
   * @param needed the servers without which it fails
   */
  Future<Void> openSnapshots(Collection<Server> needed, Settings settings) {
    List<Server> servers =
        sessionConnections.ordered(purpose == Purpose.ANY ? sessionConnections.all() : needed);
    usedTables = true;
    ownWrites.noteRead(Visibility.SNAPSHOT);
    return requireIntact()
        .compose(ignored -> snapshot.open(servers, needed, settings))
        .recover(failure -> withoutSnapshots(failure, settings));
  }

  /** Nothing has been read, so the next statement may try again with the branches that are left. */
  private Future<Void> withoutSnapshots(Throwable failure, Settings settings) {
    if (SqlError.is(failure, TransactionErrors.DEADLOCK)) {
      ended = true;
      rollback();
      // If a server has lost commits, only a reader that can start again finds that out.
      return new StandaloneRead(
              sessionConnections, Purpose.READ_APART, null, sessionConnections.all(), settings)
          .run(StandaloneRead.SNAPSHOT, Visibility.SNAPSHOT, all -> Future.succeededFuture())
          .transform(ignored -> Future.failedFuture(failure));
    }
    branches.all().stream().filter(branch -> !branch.holdsLocks()).forEach(branches::drop);
    snapshot.forgetLeftOut();
    return requireIntact().transform(ignored -> Future.failedFuture(failure));
  }

  private Future<Connections> reach(
      Collection<Server> servers, Settings settings, Collection<Server> changed, boolean locking) {
    return requireIntact()
        .compose(ignored -> enlistment.reach(servers, settings, snapshot, changed, locking));
  }

  private <T> Future<T> watched(Collection<Server> servers, Supplier<Future<T>> statement) {
    if (watching || !branches.mayLinkWaits(servers)) {
      return Steps.attempt(statement);
    }
    watching = true;
    return sessionConnections
        .runtime()
        .deadlocks()
        .watch(branches, statement)
        .andThen(ignored -> watching = false);
  }

  /**
   * After an error: finds out whether a server gave up the transaction, and has the rest follow.
   */
  private <T> Future<T> settle(
      Collection<Server> servers, Collection<Server> undone, Throwable failure) {
    List<Branch> used =
        branches.all().stream().filter(branch -> servers.contains(branch.server())).toList();
    return Steps.together(used, Branch::isAlive)
        .compose(
            alive ->
                requireIntact()
                    .compose(
                        ignored -> {
                          if (alive.contains(false)
                              || SqlError.is(failure, TransactionErrors.DEADLOCK)) {
                            ended = true;
                            return rollback();
                          }
                          return undoStatement(used, undone);
                        }))
        .transform(ignored -> requireIntact())
        .transform(ignored -> Future.failedFuture(failure));
  }

  private static Future<Void> undoStatement(List<Branch> used, Collection<Server> servers) {
    return Steps.together(
            used.stream().filter(branch -> servers.contains(branch.server())).toList(),
            branch -> branch.connection().require(Savepoints.UNDO_STATEMENT))
        .mapEmpty();
  }

  /** Once a branch is lost the others are rolled back, and every later statement fails. */
  Future<Void> requireIntact() {
    for (Branch branch : branches.all()) {
      if (!branch.connection().isOpen() && branch.isUsed()) {
        loss = TransactionErrors.lost(branch.connection().shards());
      } else if (!branch.connection().isOpen()) {
        snapshot.leaveOut(branch);
      }
    }
    SqlError lost = loss;
    return lost == null
        ? Future.succeededFuture()
        : rollback().compose(ignored -> Future.failedFuture(lost));
  }

  /**
   * Rolls back behind the client's back, unless nothing is held. Its later statements get this
   * error.
   */
  void expire(SqlError reason) {
    if (branches.size() > 0) {
      loss = reason;
      rollback();
    }
  }

  Future<Void> savepoint(String name) {
    forgetSavepointsFrom(savepoints.set(name, !usedTables));
    Branch home = branches.on(sessionConnections.home());
    if (home != null && usedTables && awaitsSnapshot()) {
      // It may have run nothing in InnoDB, and would then be alone in dropping its snapshot.
      enlistment.enlist(home);
    }
    return requireIntact().onSuccess(ignored -> setSavepoints());
  }

  /**
   * A savepoint for undoing one statement, which never gives up a snapshot. A server gets it with
   * the next statement that reaches it, unless work is under way that has its connection already.
   */
  Future<Void> savepointOfStatement(String name) {
    forgetSavepointsFrom(savepoints.set(name, false));
    if (working > 0) {
      setSavepoints();
    }
    return requireIntact();
  }

  /** Back at its start it has no snapshot, as in MySQL, so the next read opens and checks one. */
  Future<Void> rollBackTo(String name) {
    int index = savepoints.rollBackTo(name);
    if (!savepoints.areAllAtStart()) {
      // A failure closes its connection, which loses the transaction only if that server mattered.
      return requireIntact()
          .compose(
              ignored ->
                  Steps.together(branches.all(), branch -> branch.rollBackTo(index))
                      .<Void>mapEmpty()
                      .recover(failure -> requireIntact()));
    }
    return requireIntact()
        .compose(
            ignored -> {
              written.clear();
              usedTables = false;
              snapshot.forget();
              return rollback();
            });
  }

  Future<Void> release(String name) {
    forgetSavepointsFrom(savepoints.release(name));
    return requireIntact();
  }

  Future<Void> commit() {
    return sessionConnections.finishing(
        requireIntact()
            .compose(ignored -> movedRows.count(branches))
            .compose(ignored -> TwoPhaseCommit.of(branches, sessionConnections.runtime()))
            .andThen(ignored -> rollback()));
  }

  /** Never fails, and need not be waited for. */
  Future<Void> rollback() {
    return branches.dropAll();
  }

  private void setSavepoints() {
    branches.all().forEach(branch -> branch.setSavepoints(savepoints.count()));
  }

  private void forgetSavepointsFrom(int index) {
    branches.all().forEach(branch -> branch.forgetSavepointsFrom(index));
  }
}
