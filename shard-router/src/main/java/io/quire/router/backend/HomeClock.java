package io.quire.router.backend;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/** Home's time for one event loop, without a round trip. It is the time of every statement. */
public final class HomeClock {
  /** A server's time in microseconds since 1970, whatever its zone. */
  public static final String SQL = "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))";

  /** A longer way back is that of a clock that has been set, and is followed. */
  private static final long LONGEST_HOLD_MICROS = 1_000_000;

  private final ServerClock home;
  private final List<ServerClock> all;
  private long last;

  /** Takes home's first. */
  HomeClock(List<ServerClock> all) {
    this.home = all.get(0);
    this.all = all;
  }

  /**
   * Microseconds since 1970.
   *
   * @param lead how far home's clock was ahead of this machine's at start
   */
  public long now(Duration lead) {
    long guess = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now().plus(lead));
    long time = home.isKnown() ? home.nearest(guess) : guess;
    last = time < last && last - time < LONGEST_HOLD_MICROS ? last : time;
    return last;
  }

  /** Whether each server's own clock can stand for home's. */
  public boolean isEveryServers() {
    for (ServerClock other : all) {
      if (!other.agreesWith(home)) {
        return false;
      }
    }
    return true;
  }
}
