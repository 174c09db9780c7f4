package io.quire.protocol.sql.ddl;

import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import java.util.Set;

/**
 * The query that fills a new table, or the table whose definition it takes.
 *
 * @param definition the elements and options that the statement gives besides a query
 * @param namesEngine whether those have ENGINE
 * @param query the whole of it, with any brackets and WITH, or empty
 * @param rest what follows LIKE and its table, which is not MySQL's syntax
 */
public record TableSource(
    boolean ifNotExists,
    Span definition,
    boolean namesEngine,
    Duplicates duplicates,
    Span query,
    Span rest) {
  private static final Set<String> QUERY_STARTS = Set.of("IGNORE", "REPLACE", "AS", "WITH");

  /** What becomes of a row that repeats a unique key. */
  public enum Duplicates {
    REFUSE,
    IGNORE,
    REPLACE
  }

  public static TableSource of(Tokens tokens, Ddl.CreateTable create) {
    boolean ifNotExists = tokens.is(create.table().span().from() - 1, "EXISTS");
    Span body = create.body();
    TableName like = create.like();
    if (like != null) {
      int end = tokens.is(body.from(), "(") ? like.span().to() + 1 : like.span().to();
      return new TableSource(
          ifNotExists,
          Span.EMPTY,
          false,
          Duplicates.REFUSE,
          Span.EMPTY,
          new Span(Math.min(end, body.to()), body.to()));
    }
    int start = body.from();
    while (tokens.after(start) <= create.query().from()
        && !QUERY_STARTS.contains(tokens.keyword(start))) {
      start = tokens.after(start);
    }
    Duplicates duplicates =
        tokens.is(start, "IGNORE")
            ? Duplicates.IGNORE
            : tokens.is(start, "REPLACE") ? Duplicates.REPLACE : Duplicates.REFUSE;
    int query = duplicates == Duplicates.REFUSE ? start : start + 1;
    Span definition = new Span(body.from(), start);
    return new TableSource(
        ifNotExists,
        definition,
        tokens.find(definition, Set.of("ENGINE")) < definition.to(),
        duplicates,
        new Span(tokens.is(query, "AS") ? query + 1 : query, body.to()),
        Span.EMPTY);
  }
}
