package io.quire.router.txn;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.quire.router.xa.CommitRecords;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Opens a snapshot on each server of a transaction, inside one {@link SnapshotWindow}, and checks
 * that every commit is in all of them or in none. They are <em>torn</em> exactly when two servers
 * disagree about a commit record that they share.
 */
final class Snapshots implements WindowAttempts.Reader {
  private static final int TRIES_WITHOUT_LOCKS = 3;

  private enum Outcome {
    SOUND,
    /** Commits were let through before a snapshot was open, or a server was not checked. */
    UNCHECKED,
    TORN
  }

  private final TransactionRuntime runtime;
  private final SessionConnections sessionConnections;
  private final Branches branches;
  private final Function<Branch, Future<?>> begin;
  private final Consumer<Branch> leaveOut;
  private final WindowAttempts windows;
  private final LostCommits.Inquiry inquiry;

  /**
   * @param begin starts a branch with its snapshot, as far as that statement can open one
   * @param leaveOut is given each branch that is lost or slow and that no statement has needed
   */
  Snapshots(
      SessionConnections sessionConnections,
      Branches branches,
      Function<Branch, Future<?>> begin,
      Consumer<Branch> leaveOut) {
    this.runtime = sessionConnections.runtime();
    this.sessionConnections = sessionConnections;
    this.branches = branches;
    this.begin = begin;
    this.leaveOut = leaveOut;
    this.windows = new WindowAttempts(sessionConnections, this);
    this.inquiry = runtime.recovery().lostCommits().new Inquiry();
  }

  /** Branches that hold no locks are begun anew, as often as it takes. */
  Future<Void> open() {
    return attempt(1);
  }

  /** Tries once. The work may send its statements at once, and is told whether they were right. */
  <T> Future<T> openOnce(Function<Future<Boolean>, Future<T>> work) {
    return windows
        .next(false)
        .compose(
            window ->
                work.apply(
                    openIn(window, false)
                        .map(outcome -> outcome == Outcome.SOUND)
                        .onSuccess(
                            sound -> runtime.meters().snapshotsRetried.increment(sound ? 0 : 1))));
  }

  @Override
  public List<Server> servers() {
    dropSilent();
    return branches.all().stream().map(Branch::server).toList();
  }

  @Override
  public boolean canStartAgain() {
    return branches.all().stream().noneMatch(Branch::holdsLocks);
  }

  @Override
  public boolean spare(Server server) {
    Branch branch = branches.on(server);
    if (branch != null && !branch.isUsed()) {
      leaveOut.accept(branch);
    }
    return branches.on(server) == null;
  }

  private void dropSilent() {
    for (Branch branch : branches.all()) {
      if (!branch.isUsed() && runtime.pools().of(branch.server()).isSilent()) {
        branch.letGo();
        leaveOut.accept(branch);
      }
    }
  }

  private Future<Void> attempt(int number) {
    return windows
        .next(number > TRIES_WITHOUT_LOCKS)
        // Whatever differs under locks is looked into as a lost commit, which sums cannot show.
        .compose(window -> openIn(window, canStartAgain() && !windows.lockedSlots().isEmpty()))
        .compose(
            outcome ->
                outcome == Outcome.TORN && !windows.lockedSlots().isEmpty() && canStartAgain()
                    ? lacksOnlyLostCommits()
                    : Future.succeededFuture(outcome == Outcome.SOUND))
        .compose(
            sound -> {
              if (sound) {
                return Future.succeededFuture();
              }
              if (!canStartAgain()) {
                return Future.failedFuture(
                    TransactionErrors.noSecondSnapshot(Branches.describe(branches.all())));
              }
              runtime.meters().snapshotsRetried.increment(number < TRIES_WITHOUT_LOCKS ? 1 : 0);
              runtime.meters().snapshotsLocked.increment(number == TRIES_WITHOUT_LOCKS ? 1 : 0);
              return number <= TRIES_WITHOUT_LOCKS
                  ? attempt(number + 1)
                  : windows.pause().compose(ignored -> attempt(number + 1));
            });
  }

  /**
   * @param exact whether sums will not do
   */
  private Future<Outcome> openIn(SnapshotWindow window, boolean exact) {
    XaParticipants participants = runtime.participants().current();
    List<Branch> all = branches.all();
    long changes = runtime.order().changes();
    // Going without may turn out to need a second try.
    boolean compares =
        !canStartAgain()
            || !sessionConnections.hasCompared()
            || !runtime.compared().vouchFor(branches.connections());
    RecordComparison comparison =
        compares ? new RecordComparison(runtime, branches, participants, exact) : null;
    if (compares && runtime.order().gateSeesAllCommits()) {
      // Asked now, the answer is there when the comparison is noted.
      all.forEach(branch -> branch.connection().serverId());
    }
    Future<List<Boolean>> opened =
        Steps.together(
            all,
            branch ->
                open(branch, participants, comparison)
                    .transform(
                        checked -> {
                          boolean inTime = window.closeOn(branch.server());
                          if (checked.succeeded()) {
                            return Future.succeededFuture(
                                (inTime && checked.result())
                                    || (!canStartAgain() && spare(branch.server())));
                          }
                          // The others were opened in the belief that this one would be compared.
                          return spare(branch.server())
                              ? Future.succeededFuture(!canStartAgain())
                              : Future.failedFuture(checked.cause());
                        }));
    return unlessSilent(opened)
        .andThen(ignored -> window.close())
        .compose(
            checked -> {
              if (checked.contains(false)) {
                return Future.succeededFuture(Outcome.UNCHECKED);
              }
              return comparison != null
                  ? judge(comparison, participants, changes)
                  : Future.succeededFuture(
                      runtime.compared().stillHolds(changes) ? Outcome.SOUND : Outcome.UNCHECKED);
            });
  }

  private <T> Future<T> unlessSilent(Future<T> replies) {
    return branches.all().stream().allMatch(Branch::isUsed)
        ? replies
        : runtime.whileWaiting(replies, ignored -> dropSilent());
  }

  private Future<Outcome> judge(
      RecordComparison comparison, XaParticipants participants, long changes) {
    if (comparison.agrees()) {
      if (runtime.order().gateSeesAllCommits()) {
        sessionConnections.noteCompared();
        runtime.compared().noteAgreement(branches.connections(), changes);
      }
      if (!runtime.map().readOnly()) {
        branches.all().forEach(branch -> runtime.unfinished().review(branch.server()));
      }
      return Future.succeededFuture(Outcome.SOUND);
    }
    if (comparison.isExact() || canStartAgain()) {
      runtime.compared().forgetAll();
      return Future.succeededFuture(Outcome.TORN);
    }
    // Sums can be off in snapshots that are whole, and these cannot be opened again.
    RecordComparison exact = new RecordComparison(runtime, branches, participants, true);
    return unlessSilent(
            Steps.together(
                branches.all(),
                branch ->
                    participants
                        .of(branch.server())
                        .map(participant -> readRecords(branch, participant, exact))
                        .orElse(Future.succeededFuture(true))
                        .recover(
                            failure ->
                                spare(branch.server())
                                    ? Future.succeededFuture(true)
                                    : Future.failedFuture(failure))))
        .compose(ignored -> judge(exact, participants, changes));
  }

  /** Opens one snapshot, and says whether its commit records were read if they had to be. */
  private Future<Boolean> open(
      Branch branch, XaParticipants participants, @Nullable RecordComparison comparison) {
    Future<?> begun = Future.succeededFuture();
    if (!branch.holdsLocks()) {
      branch.rollback();
      begun = begin.apply(branch);
    }
    XaParticipant participant = participants.byServer().get(branch.server());
    boolean openedByBegin = !branch.holdsLocks() && branch.isPlain();
    if (participant != null) {
      return comparison == null && openedByBegin
          ? begun.map(true)
          : readRecords(branch, participant, comparison);
    }
    if (runtime.map().readOnly() && participants.withTable().contains(branch.server())) {
      runtime.participants().doubt();
      return Future.failedFuture(TransactionErrors.foreignMarks(branch.connection().shards()));
    }
    boolean mayGain = runtime.order().mayGainRecords(branch.server());
    if (!mayGain && openedByBegin) {
      return begun.map(true);
    }
    return findRecords(branch)
        .compose(
            found ->
                found && mayGain
                    ? runtime.participants().reread(runtime.context()).map(false)
                    : Future.succeededFuture(true));
  }

  /** Without a comparison, it reads only enough to open the snapshot. */
  private Future<Boolean> readRecords(
      Branch branch, XaParticipant participant, @Nullable RecordComparison comparison) {
    Connection connection = branch.connection();
    String sql = comparison == null ? participant.firstRecordSql() : comparison.sql(participant);
    return connection
        .rowsAgain(connection.encode(sql), false)
        .compose(
            rows -> {
              if (comparison != null) {
                comparison.add(participant, rows);
              }
              return Future.succeededFuture(true);
            },
            failure -> {
              if (!SqlError.is(failure, SqlError.NO_SUCH_TABLE)) {
                return Future.failedFuture(failure);
              }
              // They have been uninstalled, so no commit spans servers any more.
              runtime.participants().doubt();
              return findRecords(branch).map(true);
            });
  }

  private Future<Boolean> findRecords(Branch branch) {
    return branch
        .connection()
        .ask(XaParticipant.presenceSql(XaParticipants.databasesOn(branch.server(), runtime.map())))
        .map(rows -> !rows.isEmpty());
  }

  /**
   * Commit records that differ while they are locked never agree, unless a replica is catching up.
   */
  private Future<Boolean> lacksOnlyLostCommits() {
    XaParticipants participants = runtime.participants().current();
    Map<XaParticipant, CommitRecords> entries = new HashMap<>();
    return Steps.together(
            branches.all().stream()
                .filter(branch -> participants.of(branch.server()).isPresent())
                .toList(),
            branch -> {
              XaParticipant participant = participants.of(branch.server()).orElseThrow();
              return branch
                  .connection()
                  .ask(participant.readSql())
                  .onSuccess(rows -> entries.put(participant, CommitRecords.of(rows)));
            })
        .compose(
            ignored -> inquiry.areLost(entries, windows.lockedSlots(), runtime.newTransactionId()));
  }
}
