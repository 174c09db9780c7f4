/**
 * Writes to tables that have a copy in home and on every shard. Home runs the client's statement
 * and answers for it. The other copies run it too where that must give the same rows, and are
 * otherwise given home's rows.
 */
@NullMarked
package io.quire.router.broadcast;

import org.jspecify.annotations.NullMarked;
