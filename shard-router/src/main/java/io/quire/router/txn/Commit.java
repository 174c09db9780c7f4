package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Metrics;
import io.quire.router.backend.Connection;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.error.TransactionErrors;
import io.quire.router.xa.Evidence;
import io.quire.router.xa.Site;
import io.vertx.core.Future;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The end of a transaction that may have written several servers: mark them all, prepare all but
 * one, commit that one, and commit the rest. The one is the <em>decider</em>, and its commit is the
 * transaction's.
 */
final class Commit {
  private static final int MOST_HALF_SECONDS_FOR_MARKS = 20;
  private static final Counter COMMITTED = counter("committed");
  private static final Counter ROLLED_BACK = counter("rolled_back");
  private static final Counter UNKNOWN = counter("unknown");

  private final Coordinator coordinator;
  private final Branches branches;

  /** In the order in which everyone locks marks. */
  private final List<Branch> written;

  private final Branch decider;
  private final List<Branch> followers;
  private Branch awaited;

  private Commit(Coordinator coordinator, Branches branches, List<Branch> changed) {
    this.coordinator = coordinator;
    this.branches = branches;
    this.written =
        changed.stream()
            .sorted(
                Comparator.comparing(
                    branch -> branches.sites().of(branch.server()).orElseThrow().id()))
            .toList();
    this.decider = written.stream().filter(Branch::isPlain).findFirst().orElse(written.get(0));
    this.followers = written.stream().filter(branch -> !branch.equals(decider)).toList();
    this.awaited = decider;
  }

  /**
   * Branches that only read go first. They have nothing to lose, but their locks must have held
   * until now.
   */
  static Future<Void> of(Branches branches, Coordinator coordinator) {
    List<Branch> changed = branches.all().stream().filter(Branch::isChanged).toList();
    return Steps.together(
            branches.all().stream()
                .filter(branch -> branch.isUsed() && !branch.isChanged())
                .toList(),
            branch ->
                branch
                    .commit()
                    .recover(
                        cause ->
                            Future.failedFuture(
                                TransactionErrors.rolledBack(branch.connection().shards(), cause))))
        .compose(
            ignored ->
                switch (changed.size()) {
                  case 0 -> Future.succeededFuture();
                  case 1 ->
                      changed
                          .get(0)
                          .commit()
                          .recover(
                              cause ->
                                  Future.failedFuture(
                                      ofOneServer(changed.get(0).connection(), cause)))
                          .mapEmpty();
                  default -> new Commit(coordinator, branches, changed).run();
                });
  }

  /** A server that says no has rolled back. One that says nothing may have committed. */
  static Throwable ofOneServer(Connection connection, Throwable cause) {
    return SqlError.is(cause, Errors.CONNECTION_LOST)
        ? TransactionErrors.outcomeUnknown(connection.shards(), cause)
        : cause;
  }

  private Future<Void> run() {
    Future<Void> commit = prepare().compose(ignored -> decide(), this::giveUp);
    coordinator.noteCommit(commit);
    return commit;
  }

  /**
   * No branch may be prepared before every mark is written. The last to be marked needs no round
   * trip for that.
   */
  private Future<?> prepare() {
    int lane = coordinator.nextLane();
    Branch last = written.get(written.size() - 1);
    Map<Branch, Future<?>> prepared = new HashMap<>();
    Future<Void> marked =
        Steps.inTurn(
            written,
            branch -> {
              awaited = branch;
              Future<?> mark = mark(branch, lane);
              if (branch.equals(last) && !branch.equals(decider)) {
                prepared.put(branch, branch.prepare());
              }
              return mark;
            });
    return coordinator
        .whileWaiting(marked, this::hurry)
        .compose(
            ignored -> {
              followers.forEach(branch -> prepared.computeIfAbsent(branch, Branch::prepare));
              return Steps.inTurn(
                  followers,
                  branch -> {
                    awaited = branch;
                    return requireNonNull(prepared.get(branch));
                  });
            });
  }

  private Future<?> mark(Branch branch, int lane) {
    List<Site> sites = written.stream().map(this::site).toList();
    return branch
        .connection()
        .require(site(branch).writeSql(sites, lane, branches.id()))
        .compose(
            ok ->
                ok.affectedRows() == sites.size() - 1
                    ? Future.succeededFuture()
                    : Future.failedFuture(TransactionErrors.marksUnavailable("are missing")))
        .onFailure(ignored -> coordinator.sites().doubt());
  }

  /** The lane may be held by what a lost gateway has left. */
  private void hurry(int halfSeconds) {
    coordinator.recovery().look();
    if (halfSeconds == MOST_HALF_SECONDS_FOR_MARKS) {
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
    ROLLED_BACK.increment();
    return branches
        .dropAll()
        .compose(
            ignored ->
                Future.failedFuture(
                    TransactionErrors.rolledBack(awaited.connection().shards(), cause)));
  }

  private Future<Void> decide() {
    if (!decider.connection().isOpen()) {
      awaited = decider;
      return giveUp(Errors.connectionLost(decider.connection().shards()));
    }
    return decider
        .commit()
        .compose(
            ignored ->
                Steps.together(followers, Branch::commitPrepared)
                    .<Void>mapEmpty()
                    // It is committed whatever becomes of this. But the client's next read should
                    // find all of it.
                    .recover(
                        failure ->
                            coordinator
                                .recovery()
                                .follow(branches.id(), sitesOf(followers))
                                .mapEmpty())
                    .onSuccess(done -> COMMITTED.increment()),
            this::findOut);
  }

  private Future<Void> findOut(Throwable cause) {
    followers.forEach(Branch::letGo);
    String shards = decider.connection().shards();
    return coordinator
        .recovery()
        .follow(branches.id(), sitesOf(followers))
        .compose(
            verdict -> {
              (verdict == Evidence.Verdict.COMMIT
                      ? COMMITTED
                      : verdict == Evidence.Verdict.ROLLBACK ? ROLLED_BACK : UNKNOWN)
                  .increment();
              return switch (verdict) {
                case COMMIT -> Future.succeededFuture();
                case ROLLBACK -> Future.failedFuture(TransactionErrors.rolledBack(shards, cause));
                case UNDECIDED ->
                    Future.failedFuture(TransactionErrors.outcomeUnknown(shards, cause));
              };
            });
  }

  private List<Site> sitesOf(List<Branch> some) {
    return some.stream().map(this::site).toList();
  }

  private Site site(Branch branch) {
    return branches.sites().of(branch.server()).orElseThrow();
  }

  private static Counter counter(String outcome) {
    return Counter.builder("quire.transactions.cross.server")
        .description("Commits that spanned servers, by what the client was told")
        .tag("outcome", outcome)
        .register(Metrics.globalRegistry);
  }
}
