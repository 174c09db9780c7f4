package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.backend.Connection;
import io.quire.router.config.Server;
import io.quire.router.xa.OutcomeResolver;
import io.quire.router.xa.XaParticipant;
import io.quire.router.xa.XaParticipants;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The end of a transaction that may have written several servers: write commit records on all,
 * prepare all but one, commit that one, and commit the rest. The one is the <em>decider</em>, and
 * its commit is the transaction's.
 */
final class TwoPhaseCommit {

  private final TransactionRuntime runtime;
  private final Branches branches;

  /** In the order in which everyone locks commit records. */
  private final List<Branch> written;

  private final Branch decider;
  private final List<Branch> followers;
  private final Map<Long, Long> serverIds = new HashMap<>();
  private Branch awaited;

  private TwoPhaseCommit(TransactionRuntime runtime, Branches branches, List<Branch> changed) {
    this.runtime = runtime;
    this.branches = branches;
    this.written =
        changed.stream()
            .sorted(
                Comparator.comparing(
                    branch -> branches.participants().of(branch.server()).orElseThrow().id()))
            .toList();
    this.decider = written.stream().filter(Branch::isPlain).findFirst().orElse(written.get(0));
    this.followers = written.stream().filter(branch -> !branch.equals(decider)).toList();
    this.awaited = decider;
  }

  /**
   * Nobody waits for a branch that only read its snapshot, since its loss would change nothing. One
   * that holds locks counts as written: whoever gets those locks next must find the commit, even if
   * this gateway dies. Where it cannot be prepared, it keeps its locks until the commit is made.
   */
  static Future<Void> of(Branches branches, TransactionRuntime runtime) {
    XaParticipants participants = branches.participants();
    List<Branch> changed = branches.all().stream().filter(Branch::isChanged).toList();
    boolean atomic =
        participants.refusal() == null
            && changed.stream().allMatch(branch -> participants.of(branch.server()).isPresent());
    List<Branch> written = new ArrayList<>();
    List<Future<?>> checks = new ArrayList<>();
    for (Branch branch : branches.all()) {
      boolean protects = branch.holdsLocks() && !changed.isEmpty();
      if (branch.isChanged()
          || (protects && atomic && participants.of(branch.server()).isPresent())) {
        written.add(branch);
      } else if (branch.isUsed() && !branch.holdsLocks()) {
        branch.commit();
      } else if (branch.isUsed()) {
        checks.add(
            (protects ? branch.connection().require("DO 0") : branch.commit())
                .recover(
                    cause ->
                        Future.failedFuture(
                            TransactionErrors.rolledBack(branch.connection().shards(), cause))));
      }
    }
    return Future.join(checks)
        .compose(
            ignored ->
                switch (written.size()) {
                  case 0 -> Future.succeededFuture();
                  case 1 -> inOnePhase(written.get(0), runtime);
                  default -> new TwoPhaseCommit(runtime, branches, written).run();
                });
  }

  private static Future<Void> inOnePhase(Branch branch, TransactionRuntime runtime) {
    return runtime
        .awaitWindows(branch.server(), branch.connection())
        .compose(ignored -> branch.commit())
        .recover(cause -> Future.failedFuture(ofOneServer(branch.connection(), cause)))
        .mapEmpty();
  }

  /** A server that says no has rolled back. One that says nothing may have committed. */
  static Throwable ofOneServer(Connection connection, Throwable cause) {
    return SqlError.is(cause, Errors.CONNECTION_LOST)
        ? TransactionErrors.outcomeUnknown(connection.shards(), cause)
        : cause;
  }

  private Future<Void> run() {
    CommitSlots.Slot slot = runtime.takeSlot();
    Future<Void> commit =
        Steps.together(written, this::getReady)
            .compose(ignored -> prepare(slot))
            .compose(ignored -> confirmRegistration())
            .compose(ignored -> enterGate(), this::giveUp)
            .andThen(ignored -> runtime.order().slots().giveBack(slot));
    runtime.noteCommit(commit);
    return commit;
  }

  /**
   * Other gateways' windows are awaited before any commit record is locked, since they may wait for
   * that.
   */
  private Future<Long> getReady(Branch branch) {
    Future<?> passed = runtime.passWindowLocks(branch.server(), branch.connection());
    return branch
        .connection()
        .serverId()
        .compose(id -> passed.map(id))
        .onSuccess(
            id -> {
              serverIds.put(participant(branch).id(), id);
              runtime.order().noteCommitOn(branch.server(), id);
            })
        .onFailure(ignored -> awaited = branch);
  }

  /**
   * A gateway that takes this one for gone looks once for locked commit records, and may then read
   * without comparing them. Those of this commit must have been locked by then.
   */
  private Future<?> confirmRegistration() {
    Registration registration = runtime.order().registration();
    return registration.isListed()
        ? Future.succeededFuture()
        : registration.confirm(runtime.context());
  }

  /** Readers wait from the decision until each server has its part, or else ask the servers. */
  private Future<Void> enterGate() {
    List<Server> servers = written.stream().map(Branch::server).toList();
    return runtime
        .order()
        .gate()
        .enter(CommitGate.Kind.COMMIT, servers, runtime.later())
        .compose(
            ticket ->
                runtime
                    .whileWaiting(decide(ticket), ignored -> leaveInDoubt(ticket))
                    .andThen(ignored -> ticket.leave()));
  }

  private void leaveInDoubt(CommitGate.Ticket ticket) {
    followers.forEach(branch -> runtime.order().doubt(branch.server()));
    ticket.leave();
  }

  /** No branch may be prepared before every commit record is written. */
  private Future<?> prepare(CommitSlots.Slot slot) {
    Map<Branch, Long> shares = shares();
    List<List<Branch>> rounds = roundsOfRecords(slot);
    Map<Branch, Future<?>> prepared = new HashMap<>();
    Future<Void> marked =
        Steps.inTurn(
            rounds,
            round -> {
              Map<Branch, Future<?>> replies = new HashMap<>();
              round.forEach(
                  branch ->
                      replies.put(
                          branch,
                          writeRecords(branch, slot.number(), shares.getOrDefault(branch, 0L))));
              Branch first = round.get(0);
              // The last to get its records needs no round trip in between.
              if (rounds.get(rounds.size() - 1).equals(List.of(first)) && !first.equals(decider)) {
                prepared.put(first, first.prepare());
              }
              return awaitEach(round, replies);
            });
    return runtime
        .whileWaiting(marked, this::hurry)
        .compose(
            ignored -> {
              followers.forEach(branch -> prepared.computeIfAbsent(branch, Branch::prepare));
              return awaitEach(followers, prepared);
            });
  }

  private List<List<Branch>> roundsOfRecords(CommitSlots.Slot slot) {
    if (!slot.exclusive()) {
      return written.stream().map(List::of).toList();
    }
    return followers.size() == 1 ? List.of(List.of(decider), followers) : List.of(written);
  }

  private Future<Void> awaitEach(List<Branch> some, Map<Branch, Future<?>> replies) {
    return Steps.inTurn(
        some,
        branch -> {
          awaited = branch;
          return requireNonNull(replies.get(branch));
        });
  }

  /** What it adds to each server's sum: random numbers whose XOR is 0. */
  private Map<Branch, Long> shares() {
    Map<Branch, Long> shares = new HashMap<>();
    if (runtime.order().keepsSums()) {
      followers.forEach(branch -> shares.put(branch, runtime.newTransactionId()));
      shares.put(decider, shares.values().stream().reduce(0L, (a, b) -> a ^ b));
    }
    return shares;
  }

  private Future<?> writeRecords(Branch branch, int slot, long share) {
    int rows = written.size() - 1 + (share == 0 ? 0 : 1);
    return branch
        .connection()
        .require(participant(branch).writeSql(serverIds, slot, branches.id(), share))
        .compose(
            ok ->
                ok.affectedRows() == rows
                    ? Future.succeededFuture()
                    : Future.failedFuture(TransactionErrors.marksUnavailable("are missing")))
        .onFailure(ignored -> runtime.participants().doubt());
  }

  /** The slot may be held by what a lost gateway has left. */
  private void hurry(int halfSeconds) {
    runtime.recovery().runPass();
    if (halfSeconds == Math.max(1, runtime.map().timeouts().commitWait().toMillis() / 500)) {
      awaited
          .connection()
          .abandon(TransactionErrors.marksUnavailable("stayed locked by an unfinished commit"));
    }
  }

  /**
   * The decider has not been told to commit and never will be, so recovery rolls back whatever this
   * cannot.
   */
  private Future<Void> giveUp(Throwable cause) {
    runtime.meters().rolledBack.increment();
    return branches
        .dropAll()
        .compose(
            ignored ->
                Future.failedFuture(
                    TransactionErrors.rolledBack(awaited.connection().shards(), cause)));
  }

  private Future<Void> decide(CommitGate.Ticket ticket) {
    if (!decider.connection().isOpen()) {
      awaited = decider;
      return giveUp(Errors.connectionLost(decider.connection().shards()));
    }
    Runnable unseen = runtime.order().unseen().watch(branches.id(), decider.server());
    return decider
        .commit()
        .compose(
            ignored ->
                commitFollowers(ticket)
                    .onFailure(failure -> leaveInDoubt(ticket))
                    // It is committed whatever becomes of this. But the client's next read should
                    // find all of it.
                    .recover(
                        failure ->
                            runtime
                                .recovery()
                                .follow(branches.id(), participantsOf(followers))
                                .mapEmpty())
                    .onSuccess(done -> runtime.meters().committed.increment()),
            cause -> {
              unseen.run();
              leaveInDoubt(ticket);
              return findOut(cause);
            });
  }

  private Future<Void> commitFollowers(CommitGate.Ticket ticket) {
    ticket.leave(decider.server());
    return Steps.together(
            followers,
            branch -> branch.commitPrepared().onSuccess(ignored -> ticket.leave(branch.server())))
        .mapEmpty();
  }

  private Future<Void> findOut(Throwable cause) {
    followers.forEach(Branch::letGo);
    String shards = decider.connection().shards();
    return runtime
        .recovery()
        .follow(branches.id(), participantsOf(followers))
        .compose(
            verdict -> {
              (verdict == OutcomeResolver.Verdict.COMMIT
                      ? runtime.meters().committed
                      : verdict == OutcomeResolver.Verdict.ROLLBACK
                          ? runtime.meters().rolledBack
                          : runtime.meters().outcomeUnknown)
                  .increment();
              return switch (verdict) {
                case COMMIT -> Future.succeededFuture();
                case ROLLBACK -> Future.failedFuture(TransactionErrors.rolledBack(shards, cause));
                case UNDECIDED ->
                    Future.failedFuture(TransactionErrors.outcomeUnknown(shards, cause));
              };
            });
  }

  private List<XaParticipant> participantsOf(List<Branch> some) {
    return some.stream().map(this::participant).toList();
  }

  private XaParticipant participant(Branch branch) {
    return branches.participants().of(branch.server()).orElseThrow();
  }
}
