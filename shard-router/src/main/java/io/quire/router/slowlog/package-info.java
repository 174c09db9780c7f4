/**
 * The log of slow statements. Literals are left out before an entry is made, so no store ever holds
 * users' values. A store keeps the latest entries, in this process or for a whole cluster.
 */
@NullMarked
package io.quire.router.slowlog;

import org.jspecify.annotations.NullMarked;
