/**
 * The tables and triggers that keep a shard's counts, and how rows fall into buckets. All of this
 * is a stored format.
 */
@NullMarked
package io.quire.counter.store;

import org.jspecify.annotations.NullMarked;
