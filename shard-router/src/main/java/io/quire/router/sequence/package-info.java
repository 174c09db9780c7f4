/**
 * AUTO_INCREMENT values that are unique over all shards. A gateway takes them from home in blocks,
 * and numbers each statement's rows from its block as InnoDB would.
 */
@NullMarked
package io.quire.router.sequence;

import org.jspecify.annotations.NullMarked;
