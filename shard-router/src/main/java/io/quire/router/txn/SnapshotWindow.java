package io.quire.router.txn;

import io.quire.router.config.Server;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The moment in which one reader opens its snapshots. No commit is sent to a server until the
 * snapshot there is open. So any commit that a snapshot shows was sent before the window, and all
 * that came before that commit is in every snapshot.
 */
final class SnapshotWindow {
  /** Less than the time for which a server keeps an idle gateway's lock. */
  static final Duration LONGEST = Duration.ofSeconds(WindowLocks.IDLE_SECONDS).minusMillis(100);

  private static final int HALF_SECONDS_IF_PATIENT = 2 * WindowLocks.IDLE_SECONDS;

  private final CommitGate.Ticket ticket;
  private final WindowLocks.@Nullable Share share;
  private final long began;
  private final Promise<Void> closed = Promise.promise();

  private SnapshotWindow(CommitGate.Ticket ticket, WindowLocks.@Nullable Share share) {
    this.ticket = ticket;
    this.share = share;
    this.began = share == null ? System.nanoTime() : share.since();
  }

  /**
   * Fails if the servers' locks cannot be had in so many milliseconds.
   *
   * @param slots those whose commit records are to be locked
   * @param patient whether commits are to wait as long as they can, since there is no second try
   */
  static Future<SnapshotWindow> open(
      TransactionRuntime loop,
      List<Server> servers,
      Set<Integer> slots,
      long millis,
      boolean patient) {
    CommitOrder order = loop.order();
    Future<WindowLocks.@Nullable Share> locked =
        order.needsLocks() || !slots.isEmpty()
            ? order.locks().acquire(loop, servers, slots, millis).map(share -> share)
            : Future.succeededFuture();
    return locked.compose(
        share ->
            order
                .gate()
                .enter(CommitGate.Kind.WINDOW, servers, loop.later())
                .map(
                    ticket -> {
                      SnapshotWindow window = new SnapshotWindow(ticket, share);
                      loop.whileWaiting(
                          window.closed.future(),
                          halfSeconds -> {
                            if (!patient || halfSeconds >= HALF_SECONDS_IF_PATIENT) {
                              ticket.giveWay();
                            }
                          });
                      return window;
                    }));
  }

  /** Whether it holds off other gateways too, and has most of its time left. */
  boolean isUsable(CommitOrder order) {
    return (share != null || !order.needsLocks())
        && System.nanoTime() - began < LONGEST.toNanos() * 2 / 3;
  }

  /** Lets commits reach a server whose snapshot is open. Says whether they had all been held. */
  boolean closeOn(Server server) {
    boolean locked = share == null || share.release(server);
    return ticket.leave(server) && locked && System.nanoTime() - began < LONGEST.toNanos();
  }

  void close() {
    if (closed.tryComplete()) {
      ticket.leave();
      if (share != null) {
        share.release();
      }
    }
  }
}
