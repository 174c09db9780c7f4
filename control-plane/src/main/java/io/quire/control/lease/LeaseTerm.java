package io.quire.control.lease;

import java.time.Duration;

/** The time until which something may be believed. */
final class LeaseTerm {
  private volatile long end = System.nanoTime();

  /** Counts from before the look that justifies it, however long that look took. */
  void renew(long lookBegan) {
    end = lookBegan + Lease.TERM.toNanos();
  }

  boolean lasts() {
    return lastsFor(Duration.ZERO);
  }

  boolean lastsFor(Duration more) {
    return end - System.nanoTime() > more.toNanos();
  }
}
