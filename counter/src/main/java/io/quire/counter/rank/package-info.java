/**
 * Rank trees: counted B-trees over the keys of one order, and how a place is found among several.
 * Nothing here talks to a server.
 */
@NullMarked
package io.quire.counter.rank;

import org.jspecify.annotations.NullMarked;
