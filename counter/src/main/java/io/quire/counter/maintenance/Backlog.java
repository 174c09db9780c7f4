package io.quire.counter.maintenance;

import io.quire.counter.store.CounterTables;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;

/** The deltas that wait to be folded. Every count has to add them up. */
public final class Backlog {
  /** Counting stops here, so that watching a shard that has fallen behind does not add to it. */
  private static final int MOST = 100_000;

  private Backlog() {}

  /** Blocks. */
  public static long of(AdminConnection shard) {
    return new MetadataStore(shard).has(MetadataTable.DELTAS)
        ? Long.parseLong(
            shard.value(
                "SELECT COUNT(*) FROM (SELECT 1 FROM %s LIMIT %s) AS d"
                    .formatted(CounterTables.DELTAS, MOST)))
        : 0;
  }
}
