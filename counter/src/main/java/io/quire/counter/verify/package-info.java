/**
 * Notices tables that were changed behind the gateway, and keeps readers from believing their
 * counters and lookup indexes. It also audits the counters in the background.
 */
@NullMarked
package io.quire.counter.verify;

import org.jspecify.annotations.NullMarked;
