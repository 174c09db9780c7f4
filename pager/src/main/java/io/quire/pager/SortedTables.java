package io.quire.pager;

import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Several tables in one order, as locating needs them. Their rows must not change meanwhile. Calls
 * made together cost one round trip.
 *
 * <p>A {@code from} is inclusive, and null for the start.
 *
 * @param <K> a row's key
 */
interface SortedTables<K> {
  int size();

  int compare(K left, K right);

  /** Whether no two rows of this table have the same key. */
  boolean isUnique(int table);

  /** Up to {@code count} keys, after skipping some. */
  Future<List<K>> keys(int table, @Nullable K from, long skip, long count);

  /** The number of rows from one key up to, and without, another. */
  Future<Long> count(int table, @Nullable K from, K before);
}
