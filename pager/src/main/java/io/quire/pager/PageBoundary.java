package io.quire.pager;

import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Exactly which rows make a page.
 *
 * @param start its skip covers only rows with the same key as the page's first
 * @param rows how many rows to read from each table, from the start's key
 */
record PageBoundary<K>(Position<K> start, List<Long> rows) {
  private record Entry<K>(K key, int table) {}

  /**
   * Merges keys alone to find the page, or none if it is empty.
   *
   * @param reversed whether rows with equal keys come from the last table first
   */
  static <K> Future<Optional<PageBoundary<K>>> find(
      SortedTables<K> tables, Position<K> position, long count, boolean reversed) {
    List<Integer> all = IntStream.range(0, tables.size()).boxed().toList();
    return Steps.together(
            all, table -> tables.keys(table, position.from(), 0, position.skip() + count))
        .map(
            keys -> {
              List<Entry<K>> merged = new ArrayList<>();
              all.forEach(
                  table -> keys.get(table).forEach(key -> merged.add(new Entry<>(key, table))));
              merged.sort(
                  Comparator.<Entry<K>, K>comparing(Entry::key, tables::compare)
                      .thenComparingInt(entry -> reversed ? -entry.table : entry.table));
              return merged.size() <= position.skip()
                  ? Optional.empty()
                  : Optional.of(of(tables, merged, (int) position.skip(), count));
            });
  }

  private static <K> PageBoundary<K> of(
      SortedTables<K> tables, List<Entry<K>> merged, int first, long count) {
    K key = merged.get(first).key;
    int from = first;
    while (from > 0 && tables.compare(merged.get(from - 1).key, key) == 0) {
      from--;
    }
    long[] rows = new long[tables.size()];
    merged
        .subList(from, (int) Math.min(merged.size(), first + count))
        .forEach(entry -> rows[entry.table]++);
    return new PageBoundary<>(
        new Position<>(key, first - from), Arrays.stream(rows).boxed().toList());
  }
}
