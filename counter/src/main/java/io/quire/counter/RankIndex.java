package io.quire.counter;

import io.quire.router.exec.Scan;
import io.quire.router.schema.Column;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the time bucket that holds an offset, by descending the counters' levels. */
public final class RankIndex {
  /** What the descent found. */
  public sealed interface Rank {
    /** Some table has no counter that follows this order. */
    record Unknown() implements Rank {}

    /** There are no more rows than the offset. */
    record PastTheEnd() implements Rank {}

    /**
     * The offset lies among the rows from this time on.
     *
     * @param time as MySQL prints the column, a TIMESTAMP as seconds since 1970; null for NULL
     */
    record Found(@Nullable String time, long rowsBefore) implements Rank {}
  }

  private final Scan scan;
  private final SnapshotCounts counts;

  public RankIndex(Scan scan, Connections connections) {
    this.scan = scan;
    this.counts = new SnapshotCounts(scan, connections);
  }

  /** Whether counters, if they are there, say anything about this query's rows in its order. */
  public static boolean mayCover(Scan scan) {
    return SnapshotCounts.applyTo(scan)
        && scan.order().get(0).column().equals(scan.table().timeColumn());
  }

  public Future<Boolean> isReady() {
    return counts.ready().map(ready -> buckets(ready) != null);
  }

  public Future<Rank> locate(long offset) {
    Future<Map<Integer, SnapshotCounts.Ready>> ready = counts.ready();
    Future<NavigableMap<Long, Long>> top = counts.level(Buckets.TOP_LEVEL, 0, Long.MAX_VALUE);
    return Future.join(ready, top)
        .transform(ignored -> ready)
        .compose(
            found -> {
              Buckets buckets = buckets(found);
              return buckets == null
                  ? Future.succeededFuture(new Rank.Unknown())
                  : top.compose(level -> descend(buckets, Buckets.TOP_LEVEL, level, offset, 0));
            });
  }

  private Future<Rank> descend(
      Buckets buckets, int level, NavigableMap<Long, Long> rows, long offset, long before) {
    SortKey time = scan.order().get(0);
    long passed = before;
    for (Map.Entry<Long, Long> bucket :
        (time.descending() ? rows.descendingMap() : rows).entrySet()) {
      if (offset - passed < bucket.getValue()) {
        long rowsBefore = passed;
        long first = bucket.getKey() << Buckets.LEVEL_BITS;
        return level == 0
            ? Future.succeededFuture(
                new Rank.Found(
                    buckets.edge(bucket.getKey(), time.descending(), time.column()), rowsBefore))
            : counts
                .level(level - 1, first, first + (1 << Buckets.LEVEL_BITS) - 1)
                .compose(finer -> descend(buckets, level - 1, finer, offset, rowsBefore));
      }
      passed += bucket.getValue();
    }
    // Below the top this means that the levels disagree, and then the rows must decide.
    return Future.succeededFuture(
        level == Buckets.TOP_LEVEL ? new Rank.PastTheEnd() : new Rank.Unknown());
  }

  /** The buckets that all tables share, or null. */
  private @Nullable Buckets buckets(Map<Integer, SnapshotCounts.Ready> ready) {
    Column time = scan.order().get(0).column();
    List<Integer> widths =
        ready.values().stream()
            .filter(SnapshotCounts.Ready::byTime)
            .map(SnapshotCounts.Ready::bucketSeconds)
            .toList();
    return widths.size() == scan.parts().size() && Set.copyOf(widths).size() == 1
        ? new Buckets(time.name(), time.kind() == TypeKind.TIMESTAMP, widths.get(0))
        : null;
  }
}
