package io.quire.counter.store;

import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.ShardMap;

/**
 * All by which one physical table's rows are counted. It decides the text of its triggers.
 *
 * @param countsWrites whether every row written moves the table's version, as the cache needs
 */
public record CounterLayout(Buckets buckets, CountBy countBy, boolean countsWrites) {
  /** What the map asks for. */
  public static CounterLayout of(
      ShardMap map, ShardedTable table, TableShard part, int bucketSeconds) {
    boolean cached =
        map.tables().values().stream()
            .anyMatch(rule -> rule.cache() && rule.physical().contains(part.table()));
    return new CounterLayout(
        Buckets.of(table, part, bucketSeconds), CountBy.of(table, part), cached);
  }

  public CounterLayout countingWritesAs(CounterLayout other) {
    return new CounterLayout(buckets, countBy, other.countsWrites);
  }
}
