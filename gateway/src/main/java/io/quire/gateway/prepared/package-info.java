/**
 * Prepared statements in the binary protocol. Parameters are written into the text as literals, so
 * a statement is routed like any other and belongs to no server connection. Its rows are turned
 * into binary ones on their way out.
 */
@NullMarked
package io.quire.gateway.prepared;

import org.jspecify.annotations.NullMarked;
