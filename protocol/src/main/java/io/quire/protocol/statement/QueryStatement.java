package io.quire.protocol.statement;

import io.quire.protocol.sql.Tokens;

/** A query of any form, or DO. */
public record QueryStatement(Tokens text, Verb verb) implements Statement {}
