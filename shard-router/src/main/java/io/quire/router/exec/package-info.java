/**
 * The operators that plans are made of. Each streams its rows to a sink, pauses when the sink is
 * full, and describes itself for EXPLAIN.
 */
@NullMarked
package io.quire.router.exec;

import org.jspecify.annotations.NullMarked;
