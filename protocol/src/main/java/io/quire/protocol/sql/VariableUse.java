package io.quire.protocol.sql;

/**
 * A user or system variable where a statement names it.
 *
 * @param assigned whether {@code :=} follows
 */
public record VariableUse(Span span, boolean system, boolean assigned) {}
