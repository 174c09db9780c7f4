package io.quire.protocol.sql;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An UPDATE or DELETE of any form.
 *
 * @param with the WITH clause before its verb, or an empty span
 * @param targets the aliases of the tables whose rows a DELETE of several tables removes
 * @param set the list of its assignments; both are empty for DELETE
 * @param rest its WHERE, ORDER BY and LIMIT
 * @param orderBy with its keywords
 * @param limit null when it has no LIMIT
 */
public record Dml(
    Tokens tokens,
    Span with,
    boolean ignore,
    List<String> targets,
    From from,
    Span set,
    List<Assignment> assignments,
    Span rest,
    Expression where,
    Expression orderBy,
    @Nullable Long limit)
    implements Modification {
  private static final Set<String> OPTIONS = Words.of("LOW_PRIORITY QUICK IGNORE");
  private static final Set<String> AFTER_TARGETS = Words.of("USING WHERE ORDER LIMIT");

  /** Takes the index of UPDATE or DELETE. */
  public static Dml parse(Tokens tokens, int verb) {
    Cursor in = new Cursor(tokens, verb + 1);
    boolean ignore = in.acceptAny(OPTIONS).contains("IGNORE");
    List<String> targets = List.of();
    Span set = Span.EMPTY;
    Span tables;
    if (tokens.is(verb, "UPDATE")) {
      tables = in.until(Set.of("SET"));
      in.expect("SET");
      set = in.until(Words.CLAUSES);
    } else if (in.accept("FROM")) {
      tables = in.until(AFTER_TARGETS);
      if (in.accept("USING")) {
        targets = aliases(tokens, tables);
        tables = in.until(Set.of("WHERE"));
      }
    } else {
      targets = aliases(tokens, in.until(Set.of("FROM")));
      in.expect("FROM");
      tables = in.until(Set.of("WHERE"));
    }
    From from = From.parse(tokens, tables, Span.EMPTY);
    List<Assignment> assignments = Assignment.parseAll(tokens, set);
    Span rest = new Span(in.at(), tokens.size());
    Span where = in.accept("WHERE") ? in.until(Words.CLAUSES) : Span.EMPTY;
    int order = in.at();
    Span orderBy =
        in.accept("ORDER", "BY") ? new Span(order, in.until(Words.CLAUSES).to()) : Span.EMPTY;
    Long limit = in.accept("LIMIT") ? in.rowCount() : null;
    in.expectEnd();
    return new Dml(
        tokens,
        new Span(0, verb),
        ignore,
        targets,
        from,
        set,
        assignments,
        rest,
        new Expression(tokens, where),
        new Expression(tokens, orderBy),
        limit);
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

  public boolean deletes() {
    return assignments.isEmpty();
  }

  /** The terms of its ORDER BY. */
  public OrderBy order() {
    Span clause = orderBy.span();
    return clause.isEmpty()
        ? OrderBy.NONE
        : OrderBy.parse(tokens, new Span(clause.from() + 2, clause.to()));
  }

  /** All of it but its LIMIT clause. */
  public Span beforeLimit() {
    return new Span(0, tokens.size() - (limit == null ? 0 : 2));
  }

  /** Whether it has LIMIT 0. */
  public boolean changesNothing() {
    return limit != null && limit == 0;
  }

  @Override
  public boolean isSingleTable() {
    return with.isEmpty()
        && targets.isEmpty()
        && from.tables().size() == 1
        && from.tables().get(0).name() != null
        && from.tables().get(0).span().equals(from.span());
  }

  @Override
  public TableName table() {
    return requireNonNull(from.tables().get(0).name());
  }

  /** What its columns know its one table by. */
  public String alias() {
    return from.tables().get(0).alias();
  }

  public boolean hasAlias() {
    return !from.tables().get(0).named().equals(table().span());
  }

  /** Starts a query for the rows that its WHERE clause finds, in the table that some SQL names. */
  public SqlBuilder select(String selectList, String table) {
    return new SqlBuilder(tokens)
        .add("SELECT " + selectList + " FROM " + table + " AS " + SqlBuilder.quoted(alias()))
        .add(where.isEmpty() ? "" : " WHERE ")
        .add(where);
  }
}
