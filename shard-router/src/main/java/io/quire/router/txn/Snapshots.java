package io.quire.router.txn;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Metrics;
import io.quire.router.backend.Connection;
import io.quire.router.error.SqlError;
import io.quire.router.error.TransactionErrors;
import io.quire.router.map.Server;
import io.quire.router.wire.TextRow;
import io.quire.router.xa.Marks;
import io.quire.router.xa.Site;
import io.quire.router.xa.Sites;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Opens a snapshot on each server of a transaction, inside one {@link Window}, and checks that
 * every commit is in all of them or in none. They are <em>torn</em> exactly when two servers
 * disagree about a mark that they share.
 */
final class Snapshots implements WindowAttempts.Reader {
  private static final int TRIES_WITHOUT_LOCKS = 3;
  private static final Counter RETRIED = counter("retried");
  private static final Counter LOCKED = counter("locked");

  private enum Outcome {
    SOUND,
    /** Commits were let through before a snapshot was open, or a server was not checked. */
    UNCHECKED,
    TORN
  }

  private final Coordinator coordinator;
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
      Borrower borrower,
      Branches branches,
      Function<Branch, Future<?>> begin,
      Consumer<Branch> leaveOut) {
    this.coordinator = borrower.coordinator();
    this.branches = branches;
    this.begin = begin;
    this.leaveOut = leaveOut;
    this.windows = new WindowAttempts(borrower, this);
    this.inquiry = coordinator.recovery().lostCommits().new Inquiry();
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
                        .onSuccess(sound -> RETRIED.increment(sound ? 0 : 1))));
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
      if (!branch.isUsed() && coordinator.pools().of(branch.server()).isSilent()) {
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
                outcome == Outcome.TORN && !windows.lockedLanes().isEmpty() && canStartAgain()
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
              RETRIED.increment(number < TRIES_WITHOUT_LOCKS ? 1 : 0);
              LOCKED.increment(number == TRIES_WITHOUT_LOCKS ? 1 : 0);
              return number <= TRIES_WITHOUT_LOCKS
                  ? attempt(number + 1)
                  : windows.pause().compose(ignored -> attempt(number + 1));
            });
  }

  private Future<Outcome> openIn(Window window) {
    Sites sites = coordinator.sites().current();
    List<Branch> all = branches.all();
    Map<Site, List<TextRow>> digests = new HashMap<>();
    Future<List<Boolean>> opened =
        Steps.together(
            all,
            branch ->
                open(branch, sites, digests)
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
            : coordinator.whileWaiting(opened, ignored -> dropSilent()))
        .andThen(ignored -> window.close())
        .map(
            checked ->
                checked.contains(false)
                    ? Outcome.UNCHECKED
                    : agree(digests, sites) ? Outcome.SOUND : Outcome.TORN);
  }

  /** Opens one snapshot, and says whether its marks were read if it has any. */
  private Future<Boolean> open(Branch branch, Sites sites, Map<Site, List<TextRow>> digests) {
    Connection connection = branch.connection();
    Future<?> begun = Future.succeededFuture();
    if (!branch.holdsLocks()) {
      branch.rollback();
      begun = begin.apply(branch);
    }
    Site site = sites.byServer().get(branch.server());
    if (site != null) {
      return connection
          .rowsAgain(connection.encode(site.digestSql()), false)
          .compose(
              rows -> {
                digests.put(site, rows);
                return Future.succeededFuture(true);
              },
              failure -> {
                if (!SqlError.is(failure, SqlError.NO_SUCH_TABLE)) {
                  return Future.failedFuture(failure);
                }
                // They have been uninstalled, so no commit spans servers any more.
                coordinator.sites().doubt();
                return lookForMarks(branch).map(true);
              });
    }
    if (coordinator.map().readOnly() && sites.withTable().contains(branch.server())) {
      coordinator.sites().doubt();
      return Future.failedFuture(TransactionErrors.foreignMarks(connection.shards()));
    }
    boolean mayGain = coordinator.order().mayGainMarks(branch.server());
    if (!mayGain && !branch.holdsLocks() && branch.isPlain()) {
      return begun.map(true);
    }
    return lookForMarks(branch)
        .compose(
            found ->
                found && mayGain
                    ? coordinator.sites().lookAgain(coordinator.context()).map(false)
                    : Future.succeededFuture(true));
  }

  private Future<Boolean> lookForMarks(Branch branch) {
    return branch
        .connection()
        .ask(Site.presenceSql(Sites.databasesOn(branch.server(), coordinator.map())))
        .map(rows -> !rows.isEmpty());
  }

  private boolean agree(Map<Site, List<TextRow>> digests, Sites sites) {
    Map<List<Long>, Long> unmatched = new HashMap<>();
    for (Map.Entry<Site, List<TextRow>> each : digests.entrySet()) {
      long site = each.getKey().id();
      if (each.getValue().isEmpty()) {
        coordinator.sites().doubt();
      }
      for (TextRow row : each.getValue()) {
        long peer = row.number(0);
        unmatched.merge(
            List.of(Math.min(site, peer), Math.max(site, peer)), row.number(1), (a, b) -> a ^ b);
      }
    }
    // A replica that has yet to get its marks has none of the commits that its peers count.
    Set<Long> read = new HashSet<>();
    sites
        .possibleIds()
        .forEach(
            (id, server) -> {
              Site site = sites.byServer().get(server);
              boolean lags = coordinator.map().readOnly() && branches.on(server) != null;
              if (site == null ? lags : site.id() == id && (lags || hasRows(digests, site))) {
                read.add(id);
              }
            });
    return unmatched.entrySet().stream()
        .noneMatch(pair -> pair.getValue() != 0 && read.containsAll(pair.getKey()));
  }

  private static boolean hasRows(Map<Site, List<TextRow>> digests, Site site) {
    return !digests.getOrDefault(site, List.of()).isEmpty();
  }

  /** Marks that differ while they are locked never agree, unless a replica is catching up. */
  private Future<Boolean> lacksOnlyLostCommits() {
    Sites sites = coordinator.sites().current();
    Map<Site, Marks> marks = new HashMap<>();
    return Steps.together(
            branches.all().stream()
                .filter(branch -> sites.of(branch.server()).isPresent())
                .toList(),
            branch -> {
              Site site = sites.of(branch.server()).orElseThrow();
              return branch
                  .connection()
                  .ask(site.readSql())
                  .onSuccess(rows -> marks.put(site, Marks.of(rows)));
            })
        .compose(
            ignored ->
                inquiry.areLost(marks, windows.lockedLanes(), coordinator.newTransactionId()));
  }

  private static Counter counter(String remedy) {
    return Counter.builder("quire.snapshots.torn")
        .description("Snapshots that saw a commit half done and were taken again")
        .tag("remedy", remedy)
        .register(Metrics.globalRegistry);
  }
}
