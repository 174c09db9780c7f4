/**
 * Turns a statement on one sharded table into operators: which physical tables, and by which
 * strategy. Other modules add faster strategies as a {@link SelectRule}.
 */
@NullMarked
package io.quire.router.plan;

import org.jspecify.annotations.NullMarked;
