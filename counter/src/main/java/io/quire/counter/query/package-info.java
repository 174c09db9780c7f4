/**
 * Answers counts from the counters, and finds a page's position in the rank index. It reads through
 * the query's own connections, and so in its snapshot.
 */
@NullMarked
package io.quire.counter.query;

import org.jspecify.annotations.NullMarked;
