/**
 * The gateway's own SQL, such as schema look-up and counter upkeep, over Vert.x MySQL Client. Calls
 * block, so they run on worker threads. No client's SQL or rows come this way. Background jobs also
 * get their threads here, and learn whether they fall to this gateway.
 */
@NullMarked
package io.quire.router.admin;

import org.jspecify.annotations.NullMarked;
