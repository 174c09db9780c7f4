package io.quire.protocol.statement;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.Tokens;

/**
 * One statement, as its parser has understood it. Queries, writes, loads and definitions are told
 * by their first words and parsed further only on demand: a cached plan needs no parse, and home
 * may run syntax that Quire does not know.
 */
public sealed interface Statement
    permits QueryStatement,
        WriteStatement,
        LoadDataStatement,
        DefinitionStatement,
        CheckTables,
        CallProcedure,
        SetVariables,
        Show,
        ShowCreate,
        ShowWarnings,
        Describe,
        Explain,
        TransactionControl,
        LockTables,
        UnlockTables,
        Prepare,
        Execute,
        Deallocate,
        Use,
        Administration,
        EmptyStatement,
        Unsupported {

  /** Never fails: what it cannot follow is {@link Unsupported}. */
  static Statement parse(Tokens text) {
    return StatementParser.parse(text);
  }

  /** For a statement that Quire has written itself, in the dialect of a client's. */
  static Statement parse(byte[] sql, Dialect dialect) {
    return parse(Lexer.lex(sql, dialect));
  }

  /** What the spans of its parts refer to. */
  Tokens text();

  Verb verb();

  /** The statement that a rewrite of this one gave. It is parsed only if anything changed. */
  default Statement rewritten(Tokens text) {
    return text.equals(text()) ? this : parse(text);
  }

  default StatementFacts facts() {
    return text().facts();
  }

  /** The error for a statement that is refused as a whole, which quotes its first words. */
  default SqlError unsupported() {
    return new Cursor(text(), 0).unexpected();
  }
}
