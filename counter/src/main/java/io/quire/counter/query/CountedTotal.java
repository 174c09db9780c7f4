package io.quire.counter.query;

import io.quire.router.engine.Scan;

/** How many rows meet a query's filter, by the counters, whatever its order. */
public final class CountedTotal {
  private CountedTotal() {}

  /** Whether counters, if they are ready, cover the filter. */
  public static boolean mayBeKnown(Scan scan) {
    return Coverage.of(scan) != null;
  }
}
