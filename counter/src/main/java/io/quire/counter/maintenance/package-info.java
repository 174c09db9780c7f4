/**
 * Installs, recounts, rebuilds and removes counters online, and folds their deltas into the base
 * counts. Calls block.
 */
@NullMarked
package io.quire.counter.maintenance;

import org.jspecify.annotations.NullMarked;
