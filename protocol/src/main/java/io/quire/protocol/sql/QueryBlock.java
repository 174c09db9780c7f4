package io.quire.protocol.sql;

import static java.util.Objects.requireNonNull;

import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One SELECT with its clauses, at any depth of a statement. Clauses that it lacks are empty spans.
 *
 * @param clauses each with its keywords
 * @param limit null when it has no LIMIT of its own
 */
public record QueryBlock(
    Tokens tokens,
    Span span,
    Set<String> options,
    List<SelectItem> items,
    From from,
    Map<Clause, Span> clauses,
    OrderBy orderBy,
    @Nullable Limit limit)
    implements Query {

  /** What may follow the select list. */
  public enum Clause {
    FROM,
    WHERE,
    GROUP,
    HAVING,
    WINDOW,
    ORDER,
    LIMIT,
    LOCK,
    INTO
  }

  static QueryBlock parse(Tokens tokens, int select) {
    Cursor in = new Cursor(tokens, select);
    in.expect("SELECT");
    Set<String> options = in.acceptAny(Words.SELECT_OPTIONS);
    Span rest = new Span(in.at(), end(tokens, select));
    Map<Clause, Span> clauses = clauses(tokens, rest);
    int listEnd = clauses.values().stream().mapToInt(Span::from).min().orElse(rest.to());
    List<Span> list = tokens.split(new Span(rest.from(), listEnd));
    if (list.isEmpty() || list.stream().anyMatch(Span::isEmpty)) {
      throw in.unexpected();
    }
    return new QueryBlock(
        tokens,
        new Span(select, rest.to()),
        Set.copyOf(options),
        list.stream().map(item -> SelectItem.parse(tokens, item)).toList(),
        clauses.containsKey(Clause.FROM)
            ? From.parse(tokens, body(clauses, Clause.FROM), body(clauses, Clause.WHERE))
            : From.NONE,
        Collections.unmodifiableMap(clauses),
        OrderBy.parse(tokens, body(clauses, Clause.ORDER)),
        limit(tokens, body(clauses, Clause.LIMIT)));
  }

  /** The clauses in a span, which must come once each and in their order. */
  static Map<Clause, Span> clauses(Tokens tokens, Span span) {
    Map<Clause, Span> clauses = new EnumMap<>(Clause.class);
    Clause open = null;
    for (int i = span.from(); i < span.to(); i = tokens.after(i)) {
      Clause next = clauseAt(tokens, i);
      if (next == null || (next == open && next == Clause.LOCK)) {
        continue;
      }
      if (open != null) {
        if (clauses.containsKey(next) || (open != Clause.INTO && next.compareTo(open) < 0)) {
          throw new Cursor(tokens, i).unexpected();
        }
        clauses.put(open, new Span(requireNonNull(clauses.get(open)).from(), i));
      }
      open = next;
      clauses.put(next, new Span(i, span.to()));
    }
    for (Map.Entry<Clause, Span> clause : clauses.entrySet()) {
      if (body(clauses, clause.getKey()).isEmpty()) {
        throw new Cursor(tokens, clause.getValue().from()).unexpected();
      }
    }
    return clauses;
  }

  /**
   * What the brackets of a bracketed query hold. They are the last before its ORDER BY or LIMIT.
   */
  static Span bracketed(Tokens tokens, Span query) {
    int end = tokens.find(query, Set.of("ORDER", "LIMIT"));
    Span inner = Span.EMPTY;
    for (int i = query.from(); i < end; i = tokens.after(i)) {
      inner = tokens.is(i, "(") ? tokens.inside(i) : inner;
    }
    return inner;
  }

  /** Whether FOR UPDATE, FOR SHARE or LOCK IN SHARE MODE starts here. */
  static boolean startsLock(Tokens tokens, int index) {
    return clauseAt(tokens, index) == Clause.LOCK;
  }

  /** Where its SELECT stands, after which options may be put. */
  public Span start() {
    return Span.at(span.from());
  }

  public Span clause(Clause clause) {
    return clauses.getOrDefault(clause, Span.EMPTY);
  }

  /** A clause without its keywords. */
  public Span body(Clause clause) {
    return body(clauses, clause);
  }

  public boolean has(Clause clause) {
    return clauses.containsKey(clause);
  }

  public boolean hasOnly(Clause... allowed) {
    return List.of(allowed).containsAll(clauses.keySet());
  }

  public Expression where() {
    return new Expression(tokens, body(Clause.WHERE));
  }

  public Expression having() {
    return new Expression(tokens, body(Clause.HAVING));
  }

  /** The terms of its GROUP BY, without WITH ROLLUP. */
  public List<Expression> groupBy() {
    Span list = body(Clause.GROUP);
    return new Expression(tokens, rollsUp() ? new Span(list.from(), list.to() - 2) : list)
        .members();
  }

  /** Whether it has WITH ROLLUP. */
  public boolean rollsUp() {
    return tokens.is(body(Clause.GROUP).to() - 2, "WITH");
  }

  public List<LockingClause> locks() {
    return LockingClause.in(tokens, clause(Clause.LOCK));
  }

  /** All its expressions, with those of its subqueries. */
  public Expression expressions() {
    return new Expression(tokens, span);
  }

  /** Where its options say SQL_CALC_FOUND_ROWS, which they may do more than once. */
  public List<Span> calcFoundRows() {
    return IntStream.range(span.from(), items.get(0).whole().from())
        .filter(i -> tokens.is(i, "SQL_CALC_FOUND_ROWS"))
        .mapToObj(Span::at)
        .toList();
  }

  /** Whether it is all that an EXISTS tests. */
  public boolean isUnderExists() {
    return tokens.is(span.from() - 2, "EXISTS") && tokens.is(span.to(), ")");
  }

  /** Whether it is all that an IN searches. */
  public boolean isUnderIn() {
    return tokens.is(span.from() - 2, "IN") && tokens.is(span.to(), ")");
  }

  /** Whether it stands in brackets with an ORDER BY after them, which can name its columns. */
  public boolean isSortedFromOutside() {
    int before = span.from() - 1;
    int after = span.to();
    while (tokens.is(before, "(") && tokens.is(after, ")")) {
      before--;
      after++;
    }
    boolean startsQuery = before < 0 || tokens.is(before, "(") || tokens.is(before, ")");
    return startsQuery && after > span.to() && tokens.is(after, "ORDER");
  }

  public boolean isDistinct() {
    return options.contains("DISTINCT") || options.contains("DISTINCTROW");
  }

  /** From the first of these clauses that it has to the last. */
  public Span span(Clause first, Clause last) {
    List<Span> found =
        clauses.entrySet().stream()
            .filter(
                each -> each.getKey().compareTo(first) >= 0 && each.getKey().compareTo(last) <= 0)
            .map(Map.Entry::getValue)
            .toList();
    return found.isEmpty()
        ? Span.EMPTY
        : new Span(found.get(0).from(), found.get(found.size() - 1).to());
  }

  static Span body(Map<Clause, Span> clauses, Clause clause) {
    Span span = clauses.get(clause);
    int keywords = clause == Clause.GROUP || clause == Clause.ORDER ? 2 : 1;
    return span == null ? Span.EMPTY : new Span(span.from() + keywords, span.to());
  }

  static @Nullable Limit limit(Tokens tokens, Span body) {
    if (body.isEmpty()) {
      return null;
    }
    Cursor in = new Cursor(tokens, body.from());
    Limit limit = Limit.parse(in);
    if (in.at() != body.to()) {
      throw in.unexpected();
    }
    return limit;
  }

  static Span beforeOrderAndLimit(Tokens tokens, Span query) {
    int i = query.from();
    while (i < query.to() && !startsOrderOrLimit(tokens, i)) {
      i = tokens.after(i);
    }
    return new Span(query.from(), i);
  }

  private static boolean startsOrderOrLimit(Tokens tokens, int i) {
    return clauseAt(tokens, i) == Clause.ORDER || tokens.is(i, "LIMIT");
  }

  /** After the last operand of a UNION, ORDER BY and LIMIT belong to the whole. */
  private static int end(Tokens tokens, int select) {
    boolean quantified = tokens.is(select - 1, "ALL") || tokens.is(select - 1, "DISTINCT");
    boolean operand = Words.SET_OPERATORS.contains(tokens.keyword(select - (quantified ? 2 : 1)));
    int i = select;
    while (i < tokens.size()
        && !tokens.is(i, ")")
        && !Words.SET_OPERATORS.contains(tokens.keyword(i))
        && !(tokens.is(i, "ON") && tokens.is(i + 1, "DUPLICATE") && tokens.is(i + 2, "KEY"))
        && !(operand && startsOrderOrLimit(tokens, i))) {
      i = tokens.after(i);
    }
    return i;
  }

  private static @Nullable Clause clauseAt(Tokens tokens, int i) {
    String word = tokens.keyword(i);
    return switch (word) {
      // NTH_VALUE has a FROM of its own, and index hints an ORDER BY and a GROUP BY.
      case "FROM" -> tokens.is(i + 2, "OVER") || tokens.is(i + 3, "NULLS") ? null : Clause.FROM;
      case "GROUP", "ORDER" ->
          tokens.is(i + 1, "BY") && !tokens.is(i - 1, "FOR") ? Clause.valueOf(word) : null;
      case "WHERE", "HAVING", "WINDOW", "LIMIT", "INTO" -> Clause.valueOf(word);
      case "FOR" -> tokens.is(i + 1, "UPDATE") || tokens.is(i + 1, "SHARE") ? Clause.LOCK : null;
      case "LOCK" -> tokens.is(i + 1, "IN") ? Clause.LOCK : null;
      default -> null;
    };
  }
}
