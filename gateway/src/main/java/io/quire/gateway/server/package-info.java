/**
 * A running gateway: it wires the router, the counter and the pager together and listens for
 * clients.
 */
@NullMarked
package io.quire.gateway.server;

import org.jspecify.annotations.NullMarked;
