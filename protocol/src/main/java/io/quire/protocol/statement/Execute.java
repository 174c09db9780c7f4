package io.quire.protocol.statement;

import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import java.util.List;

/**
 * EXECUTE.
 *
 * @param arguments the user variables after USING
 */
public record Execute(Tokens text, String name, List<Span> arguments) implements Statement {

  static Execute parse(Tokens text, Cursor in) {
    String name = in.name();
    List<Span> arguments = in.accept("USING") ? text.split(in.rest()) : List.of();
    in.expectEnd();
    if (arguments.stream()
        .anyMatch(each -> each.size() != 1 || text.kind(each.from()) != TokenKind.USER_VARIABLE)) {
      throw new Cursor(text, arguments.get(0).from()).unexpected();
    }
    return new Execute(text, name, List.copyOf(arguments));
  }

  @Override
  public Verb verb() {
    return Verb.EXECUTE;
  }
}
