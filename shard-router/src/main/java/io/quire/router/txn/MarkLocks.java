package io.quire.router.txn;

import static java.util.Objects.requireNonNull;

import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.error.SqlError;
import io.quire.router.error.TransactionErrors;
import io.quire.router.map.Server;
import io.quire.router.xa.Site;
import io.vertx.core.Future;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Shared locks on marks, which keep commits across their servers waiting. They need connections of
 * their own, since only the end of a transaction frees a lock.
 */
final class MarkLocks {
  /** Recovery cannot see who holds a shared lock, so the server ends a stalled gateway's. */
  private static final String IDLE_SECONDS = "5";

  private final Borrower borrower;
  private final List<Site> sites;
  private final Set<Integer> skipped;
  private final long deadline;
  private final Map<Server, Connection> connections = new HashMap<>();
  private boolean givenUp;

  /**
   * @param skipped lanes that a commit is known to hold for long
   */
  MarkLocks(Borrower borrower, List<Site> sites, Set<Integer> skipped, long deadline) {
    this.borrower = borrower;
    this.sites = sites.stream().sorted(Comparator.comparing(Site::id)).toList();
    this.skipped = skipped;
    this.deadline = deadline;
  }

  /** Runs work under the locks. Empty if they could not be had, or did not last until its end. */
  <T> Future<Optional<T>> hold(Variables variables, Supplier<Future<T>> work) {
    List<Integer> lanes =
        IntStream.range(0, Site.LANES).boxed().filter(lane -> !skipped.contains(lane)).toList();
    Variables usual = variables.withExactFloats(false);
    return Steps.inTurn(
            borrower.ordered(sites.stream().map(Site::server).toList()),
            server ->
                borrower
                    .borrowAnother(server, usual.with("wait_timeout", IDLE_SECONDS))
                    .onSuccess(connection -> connections.put(server, connection)))
        .compose(
            ignored ->
                borrower
                    .coordinator()
                    .whileWaiting(
                        Steps.inTurn(
                            lanes.isEmpty() || sites.size() < 2 ? List.of() : sites,
                            site -> lock(site, lanes)),
                        calls -> hurry()))
        .compose(ignored -> work.get())
        .compose(result -> unlock().map(Optional.of(result)))
        .recover(
            failure ->
                givenUp
                        || !connections.values().stream().allMatch(Connection::isOpen)
                        || SqlError.is(failure, 1205, TransactionErrors.DEADLOCK)
                    ? Future.succeededFuture(Optional.empty())
                    : Future.failedFuture(failure))
        .andThen(
            ignored -> connections.values().forEach(connection -> giveBack(connection, usual)));
  }

  /** Fails if a server has already let go. */
  private Future<?> unlock() {
    return Steps.together(connections.values(), connection -> connection.require("ROLLBACK"));
  }

  private void giveBack(Connection connection, Variables usual) {
    connection.assume(usual);
    borrower.giveBack(connection, true);
  }

  private Future<?> lock(Site site, List<Integer> lanes) {
    Connection connection = requireNonNull(connections.get(site.server()));
    connection.require("START TRANSACTION READ ONLY");
    return connection.rows(connection.encode(site.lockSql(sites, lanes)));
  }

  /**
   * A live commit takes milliseconds. Recovery ends any other, or finds that its lane must be
   * skipped.
   */
  private void hurry() {
    Recovery recovery = borrower.coordinator().recovery();
    recovery.look();
    if (!skipped.containsAll(recovery.stuckLanes()) || System.nanoTime() - deadline > 0) {
      givenUp = true;
      connections.values().forEach(Connection::interrupt);
    }
  }
}
