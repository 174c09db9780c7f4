package io.quire.protocol.sql;

/** A name without its quotes, or a bare word, which may also be a keyword. */
public record Identifier(String name, Span span) {}
