/**
 * Reads the lookup indexes, which tell the physical tables that hold a value of some column other
 * than the shard key. Wherever an index cannot vouch for a database, all its tables are asked.
 */
@NullMarked
package io.quire.router.lookup;

import org.jspecify.annotations.NullMarked;
