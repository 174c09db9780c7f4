package io.quire.pager;

import org.jspecify.annotations.Nullable;

/**
 * A place in the merged order: so many rows after the first whose key is not before {@code from}.
 * One key serves for all tables, so keys need not be unique.
 *
 * @param from null for the very start
 */
record Position<K>(@Nullable K from, long skip) {}
