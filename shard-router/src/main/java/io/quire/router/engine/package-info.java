/**
 * The operators that plans are made of. Each streams its rows to a sink, pauses when the sink is
 * full, and describes itself for EXPLAIN. The plans that are kept for look-ups and first pages, and
 * the queue in which scans wait, are here too.
 */
@NullMarked
package io.quire.router.engine;

import org.jspecify.annotations.NullMarked;
