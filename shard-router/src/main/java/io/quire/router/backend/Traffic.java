package io.quire.router.backend;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Metrics;
import java.util.concurrent.atomic.LongAdder;

/** What has gone over one connection, for EXPLAIN ANALYZE and the metrics. */
public final class Traffic {
  private static final LongAdder ALL_ROWS = new LongAdder();

  static {
    FunctionCounter.builder("quire.rows.read", ALL_ROWS, LongAdder::doubleValue)
        .description("Rows received from the servers for clients' statements")
        .register(Metrics.globalRegistry);
  }

  private long rounds;
  private long rows;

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

  void noteRows(long more) {
    rows += more;
    ALL_ROWS.add(more);
  }
}
