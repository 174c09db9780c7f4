/**
 * Prepared statements in the binary protocol. Each is run as text, and its rows are turned into
 * binary ones on their way out.
 */
@NullMarked
package io.quire.gateway.prepared;

import org.jspecify.annotations.NullMarked;
