/**
 * Writes parameters into a statement's text, as SQL that means what MySQL makes of a parameter. A
 * prepared statement is then routed like any other, and belongs to no server connection.
 */
@NullMarked
package io.quire.protocol.parameter;

import org.jspecify.annotations.NullMarked;
