/**
 * Connections to one Redis or to a cluster. A request is answered or fails within the map's
 * timeout, and a node that has failed is passed over until it answers again. The shared slow log is
 * kept here; nothing here knows what the cache's keys hold.
 */
@NullMarked
package io.quire.counter.redis;

import org.jspecify.annotations.NullMarked;
