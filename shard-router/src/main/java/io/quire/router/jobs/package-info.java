/**
 * What background jobs share: timers, worker threads, and the rule that says which gateway of a
 * cluster runs each.
 */
@NullMarked
package io.quire.router.jobs;

import org.jspecify.annotations.NullMarked;
