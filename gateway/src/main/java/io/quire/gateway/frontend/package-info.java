/**
 * The server's side of the MySQL protocol: logging a client in, taking its commands one at a time
 * and writing their results.
 */
@NullMarked
package io.quire.gateway.frontend;

import org.jspecify.annotations.NullMarked;
