/**
 * The errors that clients see. A server's own error travels as it came, and every error that the
 * gateway raises itself is made in one catalogue.
 */
@NullMarked
package io.quire.protocol.error;

import org.jspecify.annotations.NullMarked;
