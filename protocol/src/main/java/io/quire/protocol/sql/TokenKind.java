package io.quire.protocol.sql;

/** What a token is. */
public enum TokenKind {
  /** A bare word: a keyword or a name. */
  WORD,
  /** Surely a name: quoted, or part of a dotted one. */
  NAME,
  STRING,
  NUMBER,
  /** A hexadecimal or bit literal. */
  BINARY,
  USER_VARIABLE,
  SYSTEM_VARIABLE,
  SYMBOL,
  /** What lies before the first token and after the last. */
  END
}
