package io.quire.counter.query;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.counter.store.Buckets;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class BucketRangeTest {
  @Test
  void termsCountEachBucketOfARunOnceAndNoOther() {
    Random random = new Random(1);
    for (int i = 0; i < 20_000; i++) {
      long first = edge(random);
      long last = i % 10 == 0 ? RankSearch.LAST_BUCKET : first + edge(random) - 1;
      // How the number of times that a bucket is counted changes from one to the next.
      TreeMap<Long, Integer> steps = new TreeMap<>();
      steps.merge(first, -1, Integer::sum);
      steps.merge(last + 1, 1, Integer::sum);
      List<BucketRange.Term> terms = BucketRange.terms(first, last);
      for (BucketRange.Term term : terms) {
        BucketRange stretch = term.stretch();
        steps.merge(stretch.first(), term.sign(), Integer::sum);
        steps.merge(stretch.last() + 1, -term.sign(), Integer::sum);
        long width = 1L << stretch.shift();
        assertThat(List.of(stretch.first() % width, (stretch.last() + 1) % width)).containsOnly(0L);
        if (stretch.level() < Buckets.TOP_LEVEL) {
          assertThat((stretch.last() + 1 - stretch.first()) / width).isBetween(1L, 32L);
        }
      }
      assertThat(steps.values()).as("%d to %d: %s", first, last, terms).containsOnly(0);
    }
  }

  /** Mostly on or beside the edge of a bucket of some level, or its middle. */
  private static long edge(Random random) {
    long width = 1L << random.nextInt(20);
    return Math.max(0, random.nextInt(200) * width + random.nextInt(3) - 1);
  }
}
