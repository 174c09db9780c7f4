package io.quire.router.txn;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.router.config.Server;
import io.quire.router.xa.XaParticipant;
import io.vertx.core.Future;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Gets one reader a window, as often as it needs one and for ten seconds in all. A reader that
 * compares the commit records of all servers, and can start again, needs no more. For any other,
 * the commits across servers that have begun must have ended first.
 */
final class WindowAttempts {

  /** A commit that is merely slow ends within this, and one that is stuck can be passed over. */
  private static final long SLOW_COMMIT_NANOS = TimeUnit.SECONDS.toNanos(2);

  private static final int LOCK_MILLIS = 250;
  private static final int MOST_LOCK_MILLIS = 1_000;
  private static final int PAUSE_MILLIS = 50;

  /** What is to be read. */
  interface Reader {
    /** It may leave out one that has stopped answering. */
    List<Server> servers();

    /** Whether it compares commit records, and can open its snapshots again if they differ. */
    boolean canStartAgain();

    /** Says whether it can do without this server, and if so leaves it out. */
    boolean spare(Server server);
  }

  private final SessionConnections sessionConnections;
  private final TransactionRuntime runtime;
  private final CommitOrder order;
  private final Reader reader;
  private final long began = System.nanoTime();
  private long lockMillis = LOCK_MILLIS;
  private Set<Integer> lockedSlots = Set.of();

  WindowAttempts(SessionConnections sessionConnections, Reader reader) {
    this.sessionConnections = sessionConnections;
    this.runtime = sessionConnections.runtime();
    this.order = runtime.order();
    this.reader = reader;
  }

  /** The slots in which no commit could be under way during the latest window. */
  Set<Integer> lockedSlots() {
    return lockedSlots;
  }

  /**
   * With {@code insist}, the commit records are locked even for a reader that could start again.
   */
  Future<SnapshotWindow> next(boolean insist) {
    List<Server> servers = reader.servers();
    if (comparesAll(servers)) {
      return open(servers, insist, insist);
    }
    boolean stuck = !runtime.recovery().stuckSlots(servers).isEmpty();
    boolean unsure =
        stuck
            || servers.stream().anyMatch(order::isDoubted)
            || (order.othersSpanServers() && !order.ordersReads());
    return Steps.together(unsure ? servers : List.of(), this::settle)
        .compose(
            ignored -> {
              List<Server> left = reader.servers();
              boolean waits =
                  !reader.canStartAgain()
                      && !runtime.recovery().stuckSlots(left).isEmpty()
                      && System.nanoTime() - began < SLOW_COMMIT_NANOS;
              return waits
                  ? pause().compose(over -> next(insist))
                  : open(left, insist || mustDrain(left), insist);
            });
  }

  /** Waits a moment, and has recovery look meanwhile. Fails once the time is up. */
  Future<Void> pause() {
    if (System.nanoTime() - began > runtime.map().timeouts().commitWait().toNanos()) {
      return Future.failedFuture(
          TransactionErrors.noSnapshot(
              reader.servers().stream().map(runtime.map()::describe).collect(joining(" and "))));
    }
    runtime.recovery().runPass();
    return sessionConnections.pause(PAUSE_MILLIS);
  }

  private Future<SnapshotWindow> open(List<Server> servers, boolean locksRecords, boolean insist) {
    lockedSlots = locksRecords ? slotsNotStuck(servers) : Set.of();
    long changes = order.changes();
    return SnapshotWindow.open(runtime, servers, lockedSlots, lockMillis, !reader.canStartAgain())
        .compose(
            window -> {
              // While it waited, a gateway may have joined or a commit may have got stuck.
              if (window.isUsable(order)
                  && (locksRecords
                      ? changes == order.changes()
                      : comparesAll(servers) || !mustDrain(servers))) {
                return Future.succeededFuture(window);
              }
              window.close();
              return pause().compose(ignored -> next(insist));
            },
            failure -> {
              lockMillis = Math.min(MOST_LOCK_MILLIS, lockMillis + LOCK_MILLIS);
              return pause().compose(ignored -> next(insist));
            });
  }

  private Set<Integer> slotsNotStuck(List<Server> servers) {
    Set<Integer> stuck = runtime.recovery().stuckSlots(servers);
    return IntStream.range(0, XaParticipant.SLOTS)
        .boxed()
        .filter(slot -> !stuck.contains(slot))
        .collect(Collectors.toSet());
  }

  private boolean comparesAll(List<Server> servers) {
    return reader.canStartAgain()
        && servers.containsAll(runtime.participants().current().byServer().keySet());
  }

  /** The gate knows only of this gateway's commits, and only of those that go well. */
  private boolean mustDrain(List<Server> servers) {
    return order.ordersReads()
        && (order.othersSpanServers() || servers.stream().anyMatch(order::isDoubted));
  }

  private Future<Void> settle(Server server) {
    return runtime
        .unfinished()
        .await(server, sessionConnections, reader.servers().size() > 1)
        .recover(
            failure ->
                !SqlError.is(failure, Errors.INTERRUPTED) && reader.spare(server)
                    ? Future.succeededFuture()
                    : Future.failedFuture(failure));
  }
}
