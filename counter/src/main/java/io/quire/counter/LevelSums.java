package io.quire.counter;

import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Changes to a table's counts, on every level of the rank index. It keeps no zeros. */
final class LevelSums {
  private final List<SortedMap<Long, Long>> levels =
      Stream.<SortedMap<Long, Long>>generate(TreeMap::new).limit(Buckets.TOP_LEVEL + 1L).toList();

  /** Adds rows to one of the finest buckets and to each above it. */
  void add(long bucket, long rows) {
    for (int level = 0; level < levels.size(); level++) {
      addAt(level, bucket >> (level * Buckets.LEVEL_BITS), rows);
    }
  }

  void addAt(int level, long bucket, long rows) {
    levels.get(level).merge(bucket, rows, Long::sum);
    levels.get(level).remove(bucket, 0L);
  }

  SortedMap<Long, Long> at(int level) {
    return levels.get(level);
  }

  long total() {
    return at(Buckets.TOP_LEVEL).values().stream().mapToLong(Long::longValue).sum();
  }

  boolean isEmpty() {
    return levels.stream().allMatch(Map::isEmpty);
  }
}
