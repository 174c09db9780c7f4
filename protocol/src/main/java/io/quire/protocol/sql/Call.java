package io.quire.protocol.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A name with a bracket after it. Every call of a function is one, and so is a keyword such as IN,
 * or the table of an INSERT: only the server knows all of its functions.
 *
 * @param name in capitals
 * @param database what qualifies the name, as written
 * @param span from the name, without its qualifier, to the closing bracket
 */
public record Call(Tokens tokens, String name, @Nullable String database, Span span) {
  static Call at(Tokens tokens, int name) {
    String database =
        tokens.is(name - 1, ".") && tokens.isName(name - 2) ? tokens.name(name - 2) : null;
    return new Call(
        tokens, tokens.function(name), database, new Span(name, tokens.after(name + 1)));
  }

  public Span nameSpan() {
    return Span.at(span.from());
  }

  /** A quoted or qualified name may be a stored function's, though a built-in one has it too. */
  public boolean hasBareName() {
    return tokens.kind(span.from()) == TokenKind.WORD && !tokens.is(span.from() - 1, ".");
  }

  /** What stands between the brackets. */
  public Span argumentList() {
    return tokens.inside(span.from() + 1);
  }

  public List<Span> arguments() {
    return tokens.split(argumentList());
  }

  public boolean hasArguments() {
    return !argumentList().isEmpty();
  }

  /** Whether it may give another value each time that the same row is read. */
  public boolean isVolatile() {
    return Words.VOLATILE.contains(name);
  }

  /** Whether it gives the time at which its statement started, as NOW() does. */
  public boolean readsClock() {
    return Words.CLOCK.contains(name);
  }

  /** Whether it takes, releases or looks at a named lock, which belongs to one connection. */
  public boolean usesNamedLock() {
    return Words.NAMED_LOCKS.contains(name);
  }

  /** Whether it is RAND(seed), which gives one sequence over all rows of its statement. */
  public boolean isSeededRandom() {
    return name.equals("RAND") && hasArguments();
  }
}
