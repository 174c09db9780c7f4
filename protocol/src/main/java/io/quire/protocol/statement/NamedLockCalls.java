package io.quire.protocol.statement;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What a statement does with the locks of GET_LOCK. */
public record NamedLockCalls(Tokens text) {
  /** How the name of a lock is given. */
  public enum Form {
    /** Literals, or CONCAT of them. */
    CONSTANT,
    USER_VARIABLE,
    COMPUTED
  }

  /** The first argument of a GET_LOCK. */
  public record Name(Span span, Form form) {}

  /** A call of IS_USED_LOCK, with its first and its last token. */
  public record Lookup(Span call, Span function, Span closingBracket) {}

  public List<Name> taken() {
    return calls("GET_LOCK")
        .map(call -> call.arguments().get(0))
        .map(name -> new Name(name, formOf(name)))
        .toList();
  }

  public List<Lookup> lookups() {
    return calls("IS_USED_LOCK")
        .map(call -> new Lookup(call.span(), call.nameSpan(), Span.at(call.span().to() - 1)))
        .toList();
  }

  /** Whether RELEASE_ALL_LOCKS() is all that it evaluates, so that it surely does. */
  public boolean releasesAll() {
    return text.size() == 4 && text.function(1).equals("RELEASE_ALL_LOCKS");
  }

  private Stream<Call> calls(String function) {
    return text.facts().calls().stream()
        .filter(call -> call.name().equals(function) && call.hasArguments());
  }

  private Form formOf(Span name) {
    if (name.size() == 1 && text.kind(name.from()) == TokenKind.USER_VARIABLE) {
      return Form.USER_VARIABLE;
    }
    return IntStream.range(name.from(), name.to()).allMatch(this::isConstant)
        ? Form.CONSTANT
        : Form.COMPUTED;
  }

  private boolean isConstant(int i) {
    return switch (text.kind(i)) {
      case STRING, BINARY, NUMBER, SYMBOL -> true;
      case WORD ->
          text.is(i, "CONCAT")
              || (text.keyword(i).startsWith("_") && text.kind(i + 1) == TokenKind.BINARY);
      default -> false;
    };
  }
}
