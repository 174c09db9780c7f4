package io.quire.counter;

import io.quire.router.catalog.Part;
import io.quire.router.catalog.ShardedTable;

/** All by which one physical table's rows are counted. It decides the text of its triggers. */
record Layout(Buckets buckets, CountBy countBy) {
  /** What the map asks for. */
  static Layout of(ShardedTable table, Part part, int bucketSeconds) {
    return new Layout(Buckets.of(table, part, bucketSeconds), CountBy.of(table, part));
  }
}
