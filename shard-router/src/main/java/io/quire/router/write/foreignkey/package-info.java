/**
 * Keeps the foreign keys that InnoDB cannot, since a sharded or broadcast table is at one end. It
 * locks the parents of new rows, and follows cascades in InnoDB's order.
 */
@NullMarked
package io.quire.router.write.foreignkey;

import org.jspecify.annotations.NullMarked;
