/**
 * The root of the syntax tree: one type for each kind of statement, and {@link
 * io.quire.protocol.statement.Statement#parse} as the parser's entry. The types say what the SQL
 * means, and nothing of what Quire does with it.
 */
@NullMarked
package io.quire.protocol.statement;

import org.jspecify.annotations.NullMarked;
