package io.quire.protocol.statement;

import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Tells calls of functions from the other names with a bracket that a {@link Call} may be. */
public final class FunctionCalls {
  private static final Set<String> BEFORE_BRACKETS =
      Words.of("SELECT FROM JOIN ON WHERE AND OR NOT IN AS USING EXISTS");

  private static final Set<String> BEFORE_ANOTHER_NAME =
      Words.of("INTO INSERT REPLACE IGNORE TABLE CALL");

  /**
   * A call without arguments of what may be a built-in function. CURRENT_USER needs no brackets.
   *
   * @param name in capitals
   */
  public record Niladic(String name, Span span) {}

  private FunctionCalls() {}

  /** False only if a query surely calls no function. */
  public static boolean mayOccurIn(Tokens text) {
    return text.facts()
        .hasCall(call -> !BEFORE_BRACKETS.contains(text.keyword(call.span().from())));
  }

  public static List<Niladic> niladic(Tokens text) {
    List<Niladic> found = new ArrayList<>();
    for (int i = 0; i < text.size(); i++) {
      boolean brackets = text.is(i + 1, "(") && text.is(i + 2, ")");
      if (text.is(i, "CURRENT_USER")) {
        found.add(new Niladic("CURRENT_USER", new Span(i, brackets ? i + 3 : i + 1)));
      } else if (brackets
          && text.isName(i)
          && !BEFORE_ANOTHER_NAME.contains(text.keyword(i - 1))
          && !text.is(i - 1, ".")) {
        found.add(new Niladic(text.function(i), new Span(i, i + 3)));
      }
    }
    return found;
  }
}
