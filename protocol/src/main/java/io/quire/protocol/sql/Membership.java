package io.quire.protocol.sql;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * {@code a IN (SELECT ...)} or {@code (a, b) NOT IN (SELECT ...)}.
 *
 * @param operands what stands before IN: a column, or the members of a row
 */
public record Membership(Span span, List<Expression> operands, boolean negated) {
  /** After anything else, what stands before IN may be only the end of its operand. */
  private static final Set<String> BEFORE_A_PREDICATE =
      Words.of("WHERE ON AND OR XOR SELECT WHEN THEN ELSE");

  /** The test whose whole subquery a block is, or null. */
  public static @Nullable Membership around(QueryBlock block) {
    Tokens tokens = block.tokens();
    int bracket = block.span().from() - 1;
    if (!tokens.is(bracket, "(")
        || !tokens.is(bracket - 1, "IN")
        || !tokens.is(block.span().to(), ")")) {
      return null;
    }
    boolean negated = tokens.is(bracket - 2, "NOT");
    int end = bracket - (negated ? 2 : 1);
    boolean row = tokens.is(end - 1, ")");
    int start = end - (!row && tokens.is(end - 2, ".") ? 3 : 1);
    while (row && start > 0 && !(tokens.is(start, "(") && tokens.after(start) == end)) {
      start--;
    }
    boolean whole =
        BEFORE_A_PREDICATE.contains(tokens.keyword(start - 1))
            || (tokens.is(start - 1, "(") && !tokens.is(start - 2, "POSITION"));
    if (!whole || (row && Words.QUERIES.contains(tokens.keyword(start + 1)))) {
      return null;
    }
    Span operands = row ? tokens.inside(start) : new Span(start, end);
    return new Membership(
        new Span(start, block.span().to() + 1),
        new Expression(tokens, operands).members(),
        negated);
  }
}
