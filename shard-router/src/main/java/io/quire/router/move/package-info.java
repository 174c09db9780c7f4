/**
 * What tells a statement that rows have moved between physical tables while it visited those in
 * turn. Movers count their rows on the servers, and gateways remember which tables have no counts.
 */
@NullMarked
package io.quire.router.move;

import org.jspecify.annotations.NullMarked;
