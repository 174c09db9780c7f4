package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;

/**
 * PREPARE.
 *
 * @param source the string or the user variable that holds the statement
 */
public record Prepare(Tokens text, String name, Span source) implements Statement {

  static Prepare parse(Tokens text, Cursor in) {
    String name = in.name();
    in.expect("FROM");
    TokenKind source = text.kind(in.at());
    if (in.at() != text.size() - 1
        || (source != TokenKind.STRING && source != TokenKind.USER_VARIABLE)) {
      throw in.unexpected();
    }
    return new Prepare(text, name, in.rest());
  }

  @Override
  public Verb verb() {
    return Verb.PREPARE;
  }
}
