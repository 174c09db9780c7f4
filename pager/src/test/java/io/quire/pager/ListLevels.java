package io.quire.pager;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.counter.query.BucketRange;
import io.quire.counter.query.RankSearch;
import io.vertx.core.Future;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A list of rows' buckets in place of the counter tables. It counts how often it is read. */
final class ListLevels implements RankSearch.Levels {
  private static final int TOP_LEVEL = 3;

  private final List<Integer> buckets;
  private int reads;

  ListLevels(List<Integer> buckets) {
    this.buckets = buckets;
  }

  int reads() {
    return reads;
  }

  @Override
  public Future<NavigableMap<Long, Long>> read(List<BucketRange> stretches) {
    reads++;
    NavigableMap<Long, Long> counts = new TreeMap<>();
    for (BucketRange stretch : stretches) {
      // As in the tables, only whole buckets of a level can be had.
      int shift = stretch.shift();
      long first = stretch.first() >> shift;
      long last = stretch.last() >> shift;
      assertThat(stretch.level() == TOP_LEVEL || last - first < 126).isTrue();
      for (long bucket : buckets) {
        if (bucket >> shift >= first && bucket >> shift <= last) {
          counts.merge(bucket >> shift << shift, 1L, Long::sum);
        }
      }
    }
    return Future.succeededFuture(counts);
  }

  @Override
  public Future<RankSearch.PrefixSum> prefixSum(
      BucketRange stretch, long firstSummed, long lastSummed) {
    long sum = buckets.stream().filter(each -> firstSummed <= each && each <= lastSummed).count();
    return read(List.of(stretch)).map(counts -> new RankSearch.PrefixSum(counts, sum));
  }
}
