/**
 * Row counts by time bucket, which triggers write in the same transaction as the rows. They give
 * exact counts and the rank index, both read in the reader's own snapshot. Their tables are a
 * stored format, stated in {@code docs/stored-formats.md}.
 */
@NullMarked
package io.quire.counter;

import org.jspecify.annotations.NullMarked;
