package io.quire.counter.query;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.counter.store.Buckets;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Scan;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What earlier descents saw in rank indexes. It only tells a descent which rows to ask for at once,
 * so a hint that is out of date costs a round and never an answer.
 */
public final class RankHints {
  /** About 8 MB. */
  private static final int MOST_ENTRIES = 100_000;

  private static final int ENTRIES_FOR_A_KEY = 8;
  private static final int MOST_DRIFTS = 200;

  private record Index(String table, List<Integer> positions, Set<String> combinations) {}

  private record Node(Index index, List<BucketRange> stretches) {}

  private record Order(Index index, long first, long last, boolean descending) {}

  private record Drift(long rows, boolean atRest) {
    static final Drift NONE = new Drift(0, true);
  }

  /** One for each table of the map. */
  private final Map<String, Buckets> buckets = new ConcurrentHashMap<>();

  private final Cache<Order, Drift> drifts =
      Caffeine.newBuilder().maximumSize(MOST_DRIFTS).executor(Runnable::run).build();

  private final Cache<Node, NavigableMap<Long, Long>> seen =
      Caffeine.newBuilder()
          .maximumWeight(MOST_ENTRIES)
          .weigher(
              (Node node, NavigableMap<Long, Long> counts) ->
                  ENTRIES_FOR_A_KEY
                      + node.index.positions.size()
                      + node.index.combinations.size()
                      + counts.size())
          .executor(Runnable::run)
          .build();

  /** How the table's counters were last seen to divide time. */
  @Nullable Buckets bucketsOf(Scan scan) {
    return buckets.get(scan.table().name());
  }

  void noteBuckets(Scan scan, @Nullable Buckets seen) {
    if (!Objects.equals(seen, bucketsOf(scan))) {
      buckets.compute(scan.table().name(), (name, earlier) -> seen);
    }
  }

  private Drift driftOf(Order order) {
    return Objects.requireNonNullElse(drifts.getIfPresent(order), Drift.NONE);
  }

  RankSearch.Memory of(Scan scan, Set<String> combinations, CoveredBuckets window) {
    Index index =
        new Index(
            scan.table().name(),
            scan.parts().stream().map(TableShard::position).toList(),
            Set.copyOf(combinations));
    Order order = new Order(index, window.first(), window.last(), scan.order().get(0).descending());
    return new RankSearch.Memory() {
      @Override
      public long drift() {
        return driftOf(order).rows;
      }

      @Override
      public boolean isAtRest() {
        return driftOf(order).atRest;
      }

      @Override
      public void noteDrift(long rows) {
        drifts
            .asMap()
            .compute(
                order,
                (ignored, earlier) ->
                    rows == 0 ? null : new Drift(rows, earlier != null && earlier.rows == rows));
      }

      @Override
      public @Nullable NavigableMap<Long, Long> recall(List<BucketRange> stretches) {
        return seen.getIfPresent(new Node(index, stretches));
      }

      @Override
      public void note(List<BucketRange> stretches, NavigableMap<Long, Long> counts) {
        seen.put(new Node(index, stretches), counts);
      }
    };
  }
}
