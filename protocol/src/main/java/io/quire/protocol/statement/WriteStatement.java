package io.quire.protocol.statement;

import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;

/**
 * INSERT, REPLACE, UPDATE or DELETE.
 *
 * @param with the WITH clause before its verb, or an empty span
 */
public record WriteStatement(Tokens text, Verb verb, Span with) implements Statement {}
