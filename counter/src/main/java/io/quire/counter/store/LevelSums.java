package io.quire.counter.store;

import java.util.Comparator;
import java.util.SortedMap;
import java.util.TreeMap;

/** Changes to a table's counts, on every level of the rank index. It keeps no zeros. */
public final class LevelSums {
  /** The key of a base row. */
  record Cell(int level, String combination, long bucket) {}

  private final SortedMap<Cell, Long> cells =
      new TreeMap<>(
          Comparator.comparingInt(Cell::level)
              .thenComparing(Cell::combination)
              .thenComparingLong(Cell::bucket));

  /** Adds rows to one of the finest buckets and to each above it. */
  public void add(String combination, long bucket, long rows) {
    for (int level = 0; level <= Buckets.TOP_LEVEL; level++) {
      addAt(new Cell(level, combination, bucket >> (level * Buckets.LEVEL_BITS)), rows);
    }
  }

  void addAt(Cell cell, long rows) {
    cells.merge(cell, rows, Long::sum);
    cells.remove(cell, 0L);
  }

  /** In the order of the primary key. */
  SortedMap<Cell, Long> cells() {
    return cells;
  }

  public long total() {
    return cells.tailMap(new Cell(Buckets.TOP_LEVEL, CountBy.ALL, 0)).values().stream()
        .mapToLong(Long::longValue)
        .sum();
  }

  public boolean isEmpty() {
    return cells.isEmpty();
  }
}
