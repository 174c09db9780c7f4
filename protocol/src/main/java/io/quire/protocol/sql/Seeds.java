package io.quire.protocol.sql;

import java.util.function.Predicate;

/**
 * Finds calls of RAND(seed). Each gives one sequence over all rows of its statement, which a
 * statement for each physical table would start anew.
 */
public final class Seeds {
  private Seeds() {}

  /** Whether RAND is called here with an argument. */
  public static boolean at(Tokens tokens, int index) {
    return tokens.is(index + 1, "(")
        && !tokens.is(index + 2, ")")
        && tokens.function(index).equals("RAND");
  }

  /** Leaves out a seed that reads a column, since that is set again for each row. */
  public static boolean in(Tokens tokens, Span span, Predicate<String> isColumn) {
    for (int i = span.from(); i < span.to(); i++) {
      if (at(tokens, i)
          && Expressions.uses(tokens, tokens.inside(i + 1)).stream()
              .noneMatch(use -> isColumn.test(use.column().name()))) {
        return true;
      }
    }
    return false;
  }
}
