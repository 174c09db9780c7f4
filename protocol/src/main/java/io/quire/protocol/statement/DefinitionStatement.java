package io.quire.protocol.statement;

import io.quire.protocol.sql.Tokens;

/** CREATE, ALTER, DROP, TRUNCATE, RENAME, ANALYZE or OPTIMIZE, of any object. */
public record DefinitionStatement(Tokens text, Verb verb) implements Statement {}
