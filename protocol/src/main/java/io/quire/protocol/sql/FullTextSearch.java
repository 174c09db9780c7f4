package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * {@code MATCH (columns) AGAINST (words)}.
 *
 * @param column the first of its columns, which are all of one table
 */
public record FullTextSearch(
    Span span, ColumnName column, Expression words, boolean inBooleanMode, boolean expandsQuery) {
  /** Those in an expression, at any depth. One without brackets after MATCH is refused. */
  public static List<FullTextSearch> in(Expression expression) {
    Tokens tokens = expression.tokens();
    List<FullTextSearch> found = new ArrayList<>();
    if (tokens.facts().calls("AGAINST")) {
      for (int i = expression.span().from(); i < expression.span().to(); i++) {
        if (tokens.is(i, "MATCH") && !tokens.is(i - 1, ".")) {
          found.add(parse(tokens, new Cursor(tokens, i + 1)));
        }
      }
    }
    return found;
  }

  private static FullTextSearch parse(Tokens tokens, Cursor in) {
    int from = in.at() - 1;
    List<Span> columns = tokens.split(in.bracketed());
    ColumnName column = columns.isEmpty() ? null : ColumnName.parse(tokens, columns.get(0));
    if (column == null) {
      throw new Cursor(tokens, from).unexpected();
    }
    in.expect("AGAINST");
    Span inside = in.bracketed();
    int modifier = tokens.find(inside, Set.of("IN", "WITH"));
    return new FullTextSearch(
        new Span(from, in.at()),
        column,
        new Expression(tokens, new Span(inside.from(), modifier)),
        modifier < inside.to() && tokens.is(modifier + 1, "BOOLEAN"),
        modifier < inside.to() && tokens.is(inside.to() - 1, "EXPANSION"));
  }

  /** How many words from here on say how to search, and so name no column. */
  static int modifierLength(Tokens tokens, int at) {
    Cursor in = new Cursor(tokens, at);
    boolean found =
        in.accept("IN", "BOOLEAN", "MODE")
            || in.accept("IN", "NATURAL", "LANGUAGE", "MODE")
            || in.accept("WITH", "QUERY", "EXPANSION");
    return found ? in.at() - at : 0;
  }
}
