/**
 * Turns a statement on one sharded table into operators: which physical tables, and by which
 * strategy. Other modules add faster strategies as a {@link SelectRule}. Plans of look-ups and
 * first pages are kept by the shape of their query.
 */
@NullMarked
package io.quire.router.planner;

import org.jspecify.annotations.NullMarked;
