/**
 * A client's transactions over several servers. This is the one place that takes server connections
 * from the pools and gives them back, so it also lets point selects of several clients share one.
 */
@NullMarked
package io.quire.router.txn;

import org.jspecify.annotations.NullMarked;
