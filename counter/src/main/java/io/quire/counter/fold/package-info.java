/**
 * Writes a counter's folded counts: its rank trees, its groups and its header. Folding moves deltas
 * into them, and building makes them anew from the rows. The classes that edit trees talk to no
 * server.
 */
@NullMarked
package io.quire.counter.fold;

import org.jspecify.annotations.NullMarked;
