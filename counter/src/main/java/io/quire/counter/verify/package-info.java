/**
 * Notices tables that were changed behind the gateway, and keeps readers from believing their
 * counters.
 */
@NullMarked
package io.quire.counter.verify;

import org.jspecify.annotations.NullMarked;
