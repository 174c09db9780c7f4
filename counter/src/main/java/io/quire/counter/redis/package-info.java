/**
 * Connections to one Redis or to a cluster. A request is answered or fails within the map's
 * timeout, and a node that has failed is passed over until it answers again. Nothing here knows
 * what the keys hold.
 */
@NullMarked
package io.quire.counter.redis;

import org.jspecify.annotations.NullMarked;
