package io.quire.router.txn;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Metrics;
import io.quire.router.error.SqlError;
import io.quire.router.error.TransactionErrors;
import io.quire.router.wire.TextRow;
import io.quire.router.xa.Marks;
import io.quire.router.xa.Site;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Opens a snapshot on each of several servers, such that every commit is in all of them or in none.
 * They are <em>torn</em> exactly when two servers disagree about a mark that they share.
 */
final class Snapshots {
  private static final int TRIES_WITHOUT_LOCKS = 3;
  private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);
  private static final int PAUSE_MILLIS = 50;
  private static final Counter RETRIED = counter("retried");
  private static final Counter LOCKED = counter("locked");

  private final Borrower borrower;
  private final Coordinator coordinator;
  private final Branches branches;
  private final Settings settings;
  private final Consumer<Branch> begin;
  private final Consumer<Branch> leaveOut;
  private final long deadline = System.nanoTime() + PATIENCE_NANOS;

  /**
   * @param begin starts a branch anew, without a snapshot
   * @param leaveOut is given each branch that was lost before any statement needed it
   */
  Snapshots(
      Borrower borrower,
      Branches branches,
      Settings settings,
      Consumer<Branch> begin,
      Consumer<Branch> leaveOut) {
    this.borrower = borrower;
    this.coordinator = borrower.coordinator();
    this.branches = branches;
    this.settings = settings;
    this.begin = begin;
    this.leaveOut = leaveOut;
  }

  /**
   * Takes branches that have begun and read nothing. Reading the marks is what opens their
   * snapshots.
   */
  Future<Void> open() {
    return attempt(1);
  }

  /** As {@link #open}, but only says whether they agree. Statements may be sent behind it. */
  Future<Boolean> openOnce() {
    return digests().map(this::agree).onSuccess(agreed -> RETRIED.increment(agreed ? 0 : 1));
  }

  private Future<Map<Site, List<TextRow>>> digests() {
    if (marked().size() < branches.size()) {
      coordinator.sites().doubt();
    }
    return read(Site::digestSql);
  }

  private Future<Void> attempt(int number) {
    return digests()
        .compose(
            digests -> {
              if (!coordinator.map().transactions().checksSnapshots() || agree(digests)) {
                return Future.succeededFuture();
              }
              restart();
              (number < TRIES_WITHOUT_LOCKS ? RETRIED : LOCKED).increment();
              return number < TRIES_WITHOUT_LOCKS ? attempt(number + 1) : underLocks();
            });
  }

  private boolean agree(Map<Site, List<TextRow>> digests) {
    Map<List<Long>, Long> unmatched = new HashMap<>();
    for (Map.Entry<Site, List<TextRow>> each : digests.entrySet()) {
      long site = each.getKey().id();
      if (each.getValue().isEmpty()) {
        coordinator.sites().doubt();
      }
      for (TextRow row : each.getValue()) {
        long peer = row.number(0);
        Long other =
            unmatched.put(List.of(Math.min(site, peer), Math.max(site, peer)), row.number(1));
        if (other != null && other != row.number(1)) {
          return false;
        }
      }
    }
    return true;
  }

  /** Commits keep coming, or one is stuck. Hold them off for a moment. */
  private Future<Void> underLocks() {
    Set<Integer> stuck = coordinator.recovery().stuckLanes();
    List<Site> sites = marked().stream().map(this::site).toList();
    return new MarkLocks(borrower, sites, stuck, deadline)
        .hold(settings.variables(), () -> read(Site::readSql))
        .compose(
            marks -> {
              if (marks.isPresent() && !isTorn(marks.get(), stuck)) {
                return Future.succeededFuture();
              }
              if (System.nanoTime() - deadline > 0) {
                return Future.failedFuture(
                    TransactionErrors.noSnapshot(Branches.describe(branches.all())));
              }
              restart();
              coordinator.recovery().look();
              return coordinator
                  .context()
                  .owner()
                  .timer(PAUSE_MILLIS)
                  .compose(ignored -> underLocks());
            });
  }

  /**
   * Marks that differ while they are locked will never agree: a server has lost commits, and no
   * snapshot can bring them back.
   */
  private boolean isTorn(Map<Site, List<TextRow>> rows, Set<Integer> unlocked) {
    Map<Site, Marks> marks = new HashMap<>();
    rows.forEach((site, own) -> marks.put(site, Marks.of(own)));
    boolean torn = false;
    for (Map.Entry<Site, Marks> one : marks.entrySet()) {
      for (Map.Entry<Site, Marks> other : marks.entrySet()) {
        if (one.getKey().id() < other.getKey().id()) {
          Set<Integer> unlike =
              new HashSet<>(
                  one.getValue().lanesUnlike(one.getKey(), other.getKey(), other.getValue()));
          torn |= unlike.removeAll(unlocked);
          if (!unlike.isEmpty()) {
            coordinator
                .recovery()
                .lostCommits()
                .level(one.getKey(), other.getKey(), unlike, coordinator.newTransactionId());
          }
        }
      }
    }
    return torn;
  }

  private Future<Map<Site, List<TextRow>>> read(Function<Site, String> sql) {
    Map<Site, List<TextRow>> found = new HashMap<>();
    return Steps.together(
            marked(),
            branch ->
                branch
                    .connection()
                    .rowsAgain(branch.connection().encode(sql.apply(site(branch))), false)
                    .onSuccess(rows -> found.put(site(branch), rows))
                    .<Void>mapEmpty()
                    .recover(
                        failure -> {
                          if (SqlError.is(failure, SqlError.NO_SUCH_TABLE)) {
                            coordinator.sites().doubt();
                          } else if (branch.isUsed()) {
                            return Future.failedFuture(failure);
                          } else {
                            leaveOut.accept(branch);
                          }
                          return Future.succeededFuture();
                        }))
        .map(found);
  }

  private void restart() {
    for (Branch branch : branches.all()) {
      branch.rollback();
      begin.accept(branch);
    }
  }

  private List<Branch> marked() {
    return branches.all().stream()
        .filter(branch -> branches.sites().byServer().containsKey(branch.server()))
        .toList();
  }

  private Site site(Branch branch) {
    return branches.sites().of(branch.server()).orElseThrow();
  }

  private static Counter counter(String remedy) {
    return Counter.builder("quire.snapshots.torn")
        .description("Snapshots that saw a commit half done and were taken again")
        .tag("remedy", remedy)
        .register(Metrics.globalRegistry);
  }
}
