/**
 * The MySQL client/server protocol, with one codec for clients and servers. Rows stay the bytes
 * that a server sent, so no value is changed on its way through.
 */
@NullMarked
package io.quire.protocol.wire;

import org.jspecify.annotations.NullMarked;
