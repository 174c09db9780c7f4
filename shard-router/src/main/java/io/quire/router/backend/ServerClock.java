package io.quire.router.backend;

/**
 * What is known of one server's clock, from the times that it has told. Each was read between a
 * question and its answer, which bounds it. All times are in microseconds.
 */
final class ServerClock {
  /** Two quartz clocks part by less than 1 in so many. */
  private static final int DRIFT = 10_000;

  // By how much it is ahead of this machine's steady clock, at the least and at the most.
  private long least;
  private long most;
  private long heardAt;
  private boolean known;

  static long steady() {
    return System.nanoTime() / 1000;
  }

  void heard(long time, long askedAt, long answeredAt) {
    long drift = (answeredAt - heardAt) / DRIFT;
    long newLeast = time - answeredAt;
    long newMost = time - askedAt;
    // Bounds that do not meet the old ones are those of a clock that has been set.
    boolean agrees = known && newLeast <= most + drift && newMost >= least - drift;
    least = agrees ? Math.max(newLeast, least - drift) : newLeast;
    most = agrees ? Math.min(newMost, most + drift) : newMost;
    heardAt = answeredAt;
    known = true;
  }

  boolean isKnown() {
    return known;
  }

  /** Whether nothing shows that the two clocks differ. */
  boolean agreesWith(ServerClock other) {
    return known && other.known && least <= other.most && other.least <= most;
  }

  /** The time nearest to a guess that the server's clock may show now. */
  long nearest(long guess) {
    long now = steady();
    return Math.max(now + least, Math.min(now + most, guess));
  }
}
