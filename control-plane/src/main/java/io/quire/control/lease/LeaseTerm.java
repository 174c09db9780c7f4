package io.quire.control.lease;

import java.time.Duration;

/** The time until which something may be believed. */
final class LeaseTerm {
  private final Duration length;
  private volatile long end = System.nanoTime();

  LeaseTerm(Duration length) {
    this.length = length;
  }

  /** Counts from before the check that justifies it, however long that took. */
  void renew(long checkBegan) {
    end = checkBegan + length.toNanos();
  }

  boolean lasts() {
    return lastsFor(Duration.ZERO);
  }

  boolean lastsFor(Duration more) {
    return end - System.nanoTime() > more.toNanos();
  }
}
