package io.quire.counter;

import io.quire.router.catalog.Part;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.map.ShardMap;

/**
 * All by which one physical table's rows are counted. It decides the text of its triggers.
 *
 * @param countsWrites whether every row written moves the table's version, as the cache needs
 */
record Layout(Buckets buckets, CountBy countBy, boolean countsWrites) {
  /** What the map asks for. */
  static Layout of(ShardMap map, ShardedTable table, Part part, int bucketSeconds) {
    boolean cached =
        map.tables().values().stream()
            .anyMatch(rule -> rule.cache() && rule.physical().contains(part.table()));
    return new Layout(Buckets.of(table, part, bucketSeconds), CountBy.of(table, part), cached);
  }

  Layout countingWritesAs(Layout other) {
    return new Layout(buckets, countBy, other.countsWrites);
  }
}
