/**
 * SHOW QUIRE ADVICE. Slow lists and counts are kept by their pattern, each with the index and the
 * keys of the map that it lacks. A key is named only if the counters would then cover the query.
 */
@NullMarked
package io.quire.pager.advice;

import org.jspecify.annotations.NullMarked;
