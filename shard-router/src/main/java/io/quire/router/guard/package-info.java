/**
 * Refuses statements that name what a client may not use: another database, a physical table, one
 * of Quire's own, or a view that would read a stub table.
 */
@NullMarked
package io.quire.router.guard;

import org.jspecify.annotations.NullMarked;
