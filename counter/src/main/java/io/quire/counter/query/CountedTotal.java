package io.quire.counter.query;

import io.quire.router.engine.Execution;
import io.quire.router.engine.Scan;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.OptionalLong;

/** How many rows meet a query's filter, by the counters, whatever its order. */
public final class CountedTotal {
  private CountedTotal() {}

  /** Whether counters, if they are ready, cover the filter. */
  public static boolean mayBeKnown(Scan scan) {
    return Coverage.of(scan) != null;
  }

  /** In the snapshot of these connections. Empty if the counters cannot tell. */
  public static Future<OptionalLong> read(
      Scan scan, Connections connections, Execution execution, RankHints hints) {
    Coverage coverage = Coverage.of(scan);
    return coverage == null
        ? Future.succeededFuture(OptionalLong.empty())
        : new CounterCount(scan, coverage, hints).total(connections, execution);
  }
}
