/**
 * The gateway's own SQL, such as schema look-up and counter maintenance, over Vert.x MySQL Client.
 * Calls block, so they run on worker threads. No client's SQL or rows come this way.
 */
@NullMarked
package io.quire.router.metadata;

import org.jspecify.annotations.NullMarked;
