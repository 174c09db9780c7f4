package io.quire.protocol.sql;

import java.util.Set;

/** Limits the rows of a query, also of one that only MySQL can parse. */
public final class RowCap {
  private RowCap() {}

  /** The query with this LIMIT, unless it has a lower one. */
  public static Tokens apply(Tokens query, long mostRows) {
    // Before 8.0.31, a limit outside brackets replaces one inside.
    Span body = insideBrackets(query, query.all());
    int at = query.find(body, Set.of("LIMIT"));
    Limit written = Limit.NONE;
    if (at < body.to()) {
      Cursor in = new Cursor(query, at + 1);
      written = Limit.parse(in);
      if (in.at() != body.to()) {
        throw in.unexpected();
      }
    }
    Limit limit = new Limit(written.offset(), Math.min(written.count(), mostRows));
    return Lexer.lex(
        new SqlBuilder(query)
            .add(new Span(0, at))
            .add(limit.sql())
            .add(")".repeat(query.size() - body.to()))
            .build(),
        query.dialect());
  }

  /** Steps into the brackets around a whole query, which may follow a WITH clause. */
  private static Span insideBrackets(Tokens query, Span span) {
    int last = span.from();
    while (query.after(last) < span.to()) {
      last = query.after(last);
    }
    boolean whole =
        last == span.from() || (query.is(span.from(), "WITH") && query.is(last - 1, ")"));
    return whole && query.is(last, "(") ? insideBrackets(query, query.inside(last)) : span;
  }
}
