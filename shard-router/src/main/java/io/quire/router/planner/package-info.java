/**
 * Turns a statement into operators: which physical tables, and by which strategy. {@link Planner}
 * is the one entry, and needs no server. It tries each {@link QueryRule} in turn, and other modules
 * add faster strategies as a {@link SelectRule}.
 */
@NullMarked
package io.quire.router.planner;

import org.jspecify.annotations.NullMarked;
