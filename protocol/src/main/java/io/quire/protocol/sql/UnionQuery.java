package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Plain queries joined by UNION ALL, with one ORDER BY and LIMIT for all of them. It may also be
 * written as {@code SELECT * FROM (... UNION ALL ...) x ORDER BY ... LIMIT ...}.
 *
 * @param arms each with a FROM clause, perhaps a WHERE clause, and no other
 */
public record UnionQuery(Tokens tokens, List<QueryBlock> arms, Span orderBy, Limit limit) {
  private static final Set<QueryBlock.Clause> OF_AN_ARM =
      Set.of(QueryBlock.Clause.FROM, QueryBlock.Clause.WHERE);

  /** Null for a statement of any other shape. It must be one that MySQL has accepted. */
  public static @Nullable UnionQuery parse(Tokens tokens) {
    Cursor in = new Cursor(tokens, 0);
    boolean wrapped = in.accept("SELECT", "*", "FROM", "(");
    int from = in.at();
    int end =
        wrapped
            ? tokens.inside(from - 1).to()
            : tokens.find(new Span(0, tokens.size()), Set.of("ORDER"));
    List<QueryBlock> arms = arms(tokens, new Span(from, end));
    Cursor rest = new Cursor(tokens, wrapped ? end + 1 : end);
    if (arms.size() < 2
        || (wrapped && Select.alias(tokens, rest) == null)
        || !rest.accept("ORDER", "BY")) {
      return null;
    }
    Span orderBy = rest.until(Words.CLAUSES);
    Limit limit = rest.accept("LIMIT") ? Limit.parse(rest) : null;
    return limit != null && rest.atEnd() ? new UnionQuery(tokens, arms, orderBy, limit) : null;
  }

  private static List<QueryBlock> arms(Tokens tokens, Span span) {
    List<QueryBlock> arms = new ArrayList<>();
    for (int from = span.from(); from < span.to(); ) {
      int to = tokens.find(new Span(from, span.to()), Set.of("UNION"));
      Span body = new Span(from, to);
      while (tokens.is(body.from(), "(") && tokens.after(body.from()) == body.to()) {
        body = tokens.inside(body.from());
      }
      QueryBlock arm =
          tokens.is(body.from(), "SELECT") ? QueryBlock.parse(tokens, body.from()) : null;
      if (arm == null
          || !arm.span().equals(body)
          || !arm.options().isEmpty()
          || !arm.has(QueryBlock.Clause.FROM)
          || !OF_AN_ARM.containsAll(arm.clauses().keySet())
          || (to < span.to() && !tokens.is(to + 1, "ALL"))) {
        return List.of();
      }
      arms.add(arm);
      from = to + 2;
    }
    return arms;
  }
}
