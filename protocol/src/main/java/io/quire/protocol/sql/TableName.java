package io.quire.protocol.sql;

import org.jspecify.annotations.Nullable;

/** A table as a statement names it. */
public record TableName(@Nullable String database, String name, Span span) {}
