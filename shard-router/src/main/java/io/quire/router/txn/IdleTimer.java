package io.quire.router.txn;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Notices that a client has left its transaction alone for too long. One timer serves many
 * statements.
 */
final class IdleTimer {
  private static final long NONE = -1;

  private final Runnable expire;
  private @Nullable Coordinator armedBy;
  private long timer = NONE;
  private boolean idle;
  private long idleSince;

  IdleTimer(Runnable expire) {
    this.expire = expire;
  }

  void busy() {
    idle = false;
  }

  void idleInTransaction(Coordinator coordinator) {
    idle = true;
    idleSince = System.nanoTime();
    if (timer == NONE) {
      armedBy = coordinator;
      check(coordinator);
    }
  }

  void cancel() {
    idle = false;
    if (armedBy != null) {
      armedBy.context().owner().cancelTimer(timer);
    }
  }

  private void check(Coordinator coordinator) {
    timer = NONE;
    long left =
        TimeUnit.SECONDS.toMillis(coordinator.map().transactions().idleSeconds())
            - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - idleSince);
    if (idle && left > 0) {
      timer = coordinator.context().owner().setTimer(left, ignored -> check(coordinator));
    } else if (idle) {
      expire.run();
    }
  }
}
