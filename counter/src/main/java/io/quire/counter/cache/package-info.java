/**
 * Keeps filtered counts and the cuts of deep pages, in Redis and in a small cache of this process.
 * Each entry is sealed with the versions of the tables that it was computed from, and opens only
 * for a reader whose snapshot has the same. So whatever becomes of Redis costs speed alone.
 */
@NullMarked
package io.quire.counter.cache;

import org.jspecify.annotations.NullMarked;
