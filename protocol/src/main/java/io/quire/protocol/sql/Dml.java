package io.quire.protocol.sql;

import java.util.List;
import java.util.Set;

/**
 * An UPDATE or DELETE of any form.
 *
 * @param verb where UPDATE or DELETE stands, after any WITH clause
 * @param targets the aliases of the tables whose rows a DELETE of several tables removes
 * @param assignments empty for DELETE
 * @param rest its WHERE, ORDER BY and LIMIT
 */
public record Dml(
    Tokens tokens,
    int verb,
    boolean ignore,
    List<String> targets,
    From from,
    List<Assignment> assignments,
    Span rest,
    Span orderBy) {
  private static final Set<String> OPTIONS = Words.of("LOW_PRIORITY QUICK IGNORE");
  private static final Set<String> AFTER = Words.of("WHERE ORDER LIMIT");

  public static Dml parse(Tokens tokens, int verb) {
    Cursor in = new Cursor(tokens, verb + 1);
    boolean ignore = in.acceptAny(OPTIONS).contains("IGNORE");
    List<String> targets = List.of();
    List<Assignment> assignments = List.of();
    Span tables;
    if (tokens.is(verb, "UPDATE")) {
      tables = in.until(Set.of("SET"));
      in.expect("SET");
      assignments = Assignment.parseAll(tokens, in.until(AFTER));
    } else if (in.accept("FROM")) {
      tables = in.until(Words.of("USING WHERE ORDER LIMIT"));
      if (in.accept("USING")) {
        targets = aliases(tokens, tables);
        tables = in.until(Set.of("WHERE"));
      }
    } else {
      targets = aliases(tokens, in.until(Set.of("FROM")));
      in.expect("FROM");
      tables = in.until(Set.of("WHERE"));
    }
    Span rest = in.rest();
    Span order = QueryBlock.clauses(tokens, rest).getOrDefault(QueryBlock.Clause.ORDER, Span.EMPTY);
    return new Dml(
        tokens,
        verb,
        ignore,
        targets,
        From.parse(tokens, tables, Span.EMPTY),
        assignments,
        rest,
        order);
  }

  private static List<String> aliases(Tokens tokens, Span list) {
    return tokens.split(list).stream()
        .map(
            each ->
                new Cursor(
                        tokens,
                        Math.max(each.from(), each.to() - (tokens.is(each.to() - 1, "*") ? 3 : 1)))
                    .name())
        .toList();
  }
}
