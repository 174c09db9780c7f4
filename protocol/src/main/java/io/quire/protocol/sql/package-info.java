/**
 * A lexer over bytes and a parser of statement structure. Statements keep spans of the client's
 * text, and SQL for the shards is spliced from those spans and never reprinted.
 */
@NullMarked
package io.quire.protocol.sql;

import org.jspecify.annotations.NullMarked;
