package io.quire.protocol.sql;

import java.util.List;

/**
 * An ORDER BY clause, which has no terms where a query has none.
 *
 * @param span without its keywords
 */
public record OrderBy(Span span, List<Term> terms) {
  static final OrderBy NONE = new OrderBy(Span.EMPTY, List.of());

  /** One sort key, and its direction. */
  public record Term(Expression expression, boolean descending) {}

  static OrderBy parse(Tokens tokens, Span span) {
    return span.isEmpty()
        ? NONE
        : new OrderBy(span, tokens.split(span).stream().map(each -> term(tokens, each)).toList());
  }

  public boolean isEmpty() {
    return span.isEmpty();
  }

  private static Term term(Tokens tokens, Span span) {
    int last = span.to() - 1;
    boolean descending = tokens.is(last, "DESC");
    boolean directed = descending || tokens.is(last, "ASC");
    return new Term(
        new Expression(tokens, directed ? new Span(span.from(), last) : span), descending);
  }
}
