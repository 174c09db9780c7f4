package io.quire.router.backend;

import java.util.concurrent.atomic.LongAdder;

/** What has gone over one connection, for EXPLAIN ANALYZE and the metrics. */
public final class Traffic {
  private final LongAdder allRows;
  private long rounds;
  private long rows;

  Traffic(LongAdder allRows) {
    this.allRows = allRows;
  }

  /** How often it has sent something while it awaited nothing. */
  public long rounds() {
    return rounds;
  }

  public long rows() {
    return rows;
  }

  void noteRound() {
    rounds++;
  }

  void noteRow() {
    rows++;
    allRows.increment();
  }
}
