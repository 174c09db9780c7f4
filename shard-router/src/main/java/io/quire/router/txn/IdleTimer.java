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
  private @Nullable TransactionRuntime armedBy;
  private long timer = NONE;
  private boolean idle;
  private long idleSince;

  IdleTimer(Runnable expire) {
    this.expire = expire;
  }

  void busy() {
    idle = false;
  }

  void idleInTransaction(TransactionRuntime runtime) {
    idle = true;
    idleSince = System.nanoTime();
    if (timer == NONE) {
      armedBy = runtime;
      check(runtime);
    }
  }

  void cancel() {
    idle = false;
    if (armedBy != null) {
      armedBy.context().owner().cancelTimer(timer);
    }
  }

  private void check(TransactionRuntime runtime) {
    timer = NONE;
    long left =
        TimeUnit.SECONDS.toMillis(runtime.map().transactions().idleSeconds())
            - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - idleSince);
    if (idle && left > 0) {
      timer = runtime.context().owner().setTimer(left, ignored -> check(runtime));
    } else if (idle) {
      expire.run();
    }
  }
}
