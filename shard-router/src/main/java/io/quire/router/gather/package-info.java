/**
 * The general way to answer a statement. Rows, or partial results where that is provably right, are
 * gathered from the shards to home, inline or into temporary tables, and MySQL runs the statement
 * on those.
 */
@NullMarked
package io.quire.router.gather;

import org.jspecify.annotations.NullMarked;
