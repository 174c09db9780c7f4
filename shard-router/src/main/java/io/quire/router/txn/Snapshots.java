package io.quire.router.txn;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.quire.router.xa.CommitRecords;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
                    openIn(window)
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
        .compose(this::openIn)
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

  private Future<Outcome> openIn(SnapshotWindow window) {
    XaParticipants participants = runtime.participants().current();
    List<Branch> all = branches.all();
    Map<XaParticipant, List<TextRow>> digests = new HashMap<>();
    long changes = runtime.order().changes();
    // Going without may turn out to need a second try.
    boolean compares =
        !canStartAgain()
            || !sessionConnections.hasCompared()
            || !runtime.compared().vouchFor(branches.connections());
    if (compares && runtime.order().gateSeesAllCommits()) {
      // Asked now, the answer is there when the comparison is noted.
      all.forEach(branch -> branch.connection().serverId());
    }
    Future<List<Boolean>> opened =
        Steps.together(
            all,
            branch ->
                open(branch, participants, compares ? digests : null)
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
    return (all.stream().allMatch(Branch::isUsed)
            ? opened
            : runtime.whileWaiting(opened, ignored -> dropSilent()))
        .andThen(ignored -> window.close())
        .map(
            checked ->
                checked.contains(false) || !(compares || runtime.compared().stillHolds(changes))
                    ? Outcome.UNCHECKED
                    : compares ? compare(digests, participants, changes) : Outcome.SOUND);
  }

  private Outcome compare(
      Map<XaParticipant, List<TextRow>> digests, XaParticipants participants, long changes) {
    if (!agree(digests, participants)) {
      runtime.compared().forgetAll();
      return Outcome.TORN;
    }
    if (runtime.order().gateSeesAllCommits()) {
      sessionConnections.noteCompared();
      runtime.compared().noteAgreement(branches.connections(), changes);
      branches.all().forEach(branch -> runtime.unfinished().review(branch.server()));
    }
    return Outcome.SOUND;
  }

  /**
   * Opens one snapshot, and says whether its commit records were read if they had to be.
   *
   * @param digests null if they are not to be compared
   */
  private Future<Boolean> open(
      Branch branch,
      XaParticipants participants,
      @Nullable Map<XaParticipant, List<TextRow>> digests) {
    Connection connection = branch.connection();
    Future<?> begun = Future.succeededFuture();
    if (!branch.holdsLocks()) {
      branch.rollback();
      begun = begin.apply(branch);
    }
    XaParticipant participant = participants.byServer().get(branch.server());
    boolean openedByBegin = !branch.holdsLocks() && branch.isPlain();
    if (participant != null) {
      if (digests == null && openedByBegin) {
        return begun.map(true);
      }
      String read = digests == null ? participant.firstRecordSql() : participant.digestSql();
      return connection
          .rowsAgain(connection.encode(read), false)
          .compose(
              rows -> {
                if (digests != null) {
                  digests.put(participant, rows);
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
    if (runtime.map().readOnly() && participants.withTable().contains(branch.server())) {
      runtime.participants().doubt();
      return Future.failedFuture(TransactionErrors.foreignMarks(connection.shards()));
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

  private Future<Boolean> findRecords(Branch branch) {
    return branch
        .connection()
        .ask(XaParticipant.presenceSql(XaParticipants.databasesOn(branch.server(), runtime.map())))
        .map(rows -> !rows.isEmpty());
  }

  private boolean agree(Map<XaParticipant, List<TextRow>> digests, XaParticipants participants) {
    Map<List<Long>, Long> unmatched = new HashMap<>();
    for (Map.Entry<XaParticipant, List<TextRow>> each : digests.entrySet()) {
      long site = each.getKey().id();
      if (each.getValue().isEmpty()) {
        runtime.participants().doubt();
      }
      for (TextRow row : each.getValue()) {
        long peer = row.number(0);
        unmatched.merge(
            List.of(Math.min(site, peer), Math.max(site, peer)), row.number(1), (a, b) -> a ^ b);
      }
    }
    // A replica that has yet to get its commit records has none of the commits that its peers
    // count.
    Set<Long> read = new HashSet<>();
    participants
        .possibleIds()
        .forEach(
            (id, server) -> {
              XaParticipant participant = participants.byServer().get(server);
              boolean lags = runtime.map().readOnly() && branches.on(server) != null;
              if (participant == null
                  ? lags
                  : participant.id() == id && (lags || hasRows(digests, participant))) {
                read.add(id);
              }
            });
    return unmatched.entrySet().stream()
        .noneMatch(pair -> pair.getValue() != 0 && read.containsAll(pair.getKey()));
  }

  private static boolean hasRows(
      Map<XaParticipant, List<TextRow>> digests, XaParticipant participant) {
    return !digests.getOrDefault(participant, List.of()).isEmpty();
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
