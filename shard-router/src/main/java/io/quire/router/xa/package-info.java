/**
 * What the servers hold of commits that span them, and what can be concluded from it. Nothing here
 * runs on a client's connection: {@code txn} does that.
 */
@NullMarked
package io.quire.router.xa;

import org.jspecify.annotations.NullMarked;
