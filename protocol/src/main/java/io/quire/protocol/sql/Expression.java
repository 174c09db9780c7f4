package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An expression of a statement. Only MySQL evaluates expressions, so this tells no more of one than
 * is certain, and never fails: what it is (a column, a constant, a call, a comparison, a subquery,
 * or none of them) and what it holds. Operands are read when they are asked for, so a long list or
 * a long chain of operators costs neither memory nor stack. An absent clause is an empty
 * expression. What it holds can also be asked of a list of expressions, or of whole clauses.
 */
public record Expression(Tokens tokens, Span span) {
  private static final Set<String> BEYOND_A_ROW = Words.of("SELECT OVER GROUPING VALUES DEFAULT");

  private static final Set<String> BEFORE_A_SET = Words.of("IN ANY SOME ALL");

  /** A column where a statement names it. */
  public record Use(ColumnName column, Span span) {}

  public boolean isEmpty() {
    return span.isEmpty();
  }

  public String text() {
    return tokens.text(span);
  }

  public Fragment sql() {
    return new SqlBuilder(tokens).add(span).fragment();
  }

  /** Without the brackets around it, but for a subquery's own. */
  public Expression unbracketed() {
    Span inner = span;
    while (isBracketed(inner) && !Words.QUERIES.contains(tokens.keyword(inner.from() + 1))) {
      inner = tokens.inside(inner.from());
    }
    return part(inner);
  }

  /** The column, if it is one and nothing else. */
  public @Nullable ColumnName column() {
    return ColumnName.parse(tokens, span);
  }

  /** In lower case, the character set before a lone string, as in {@code _utf8mb4 X'41'}. */
  public @Nullable String introducer() {
    String word = introduced() == null ? "" : tokens.latin1(span.from());
    return word.startsWith("_") ? word.substring(1).toLowerCase(Locale.ROOT) : null;
  }

  /** The string after the {@link #introducer}. */
  public @Nullable Literal introduced() {
    return span.size() == 2 && tokens.kind(span.from()) == TokenKind.WORD
        ? Literal.parse(tokens, Span.at(span.from() + 1))
        : null;
  }

  /** The constant, if it is one and nothing else. */
  public @Nullable Literal literal() {
    return Literal.parse(tokens, span);
  }

  /** The call, if it is one and nothing else. */
  public @Nullable Call call() {
    int name = span.from();
    return !tokens.function(name).isEmpty() && tokens.after(name + 1) == span.to()
        ? Call.at(tokens, name)
        : null;
  }

  /** The call, if it is one with or without a window, and nothing else. */
  public @Nullable Call callOverWindow() {
    int over = tokens.after(span.from() + 1);
    return tokens.is(over, "OVER") && tokens.after(over + 1) == span.to()
        ? part(new Span(span.from(), over)).call()
        : call();
  }

  /** The aggregate, if it is one and nothing else. */
  public @Nullable Aggregate aggregate() {
    Call call = call();
    return call != null && Words.AGGREGATES.contains(call.name()) ? new Aggregate(call) : null;
  }

  /** The comparison, if it is one and nothing else. */
  public @Nullable Comparison comparison() {
    return Comparison.parse(tokens, span);
  }

  /** The block, if it is a subquery of one block and nothing else. */
  public @Nullable QueryBlock subquery() {
    return isBracketed(span) ? tokens.queries().blockAt(tokens.inside(span.from())) : null;
  }

  /** The block, if it is EXISTS of one block and nothing else. */
  public @Nullable QueryBlock existing() {
    return tokens.is(span.from(), "EXISTS")
        ? part(new Span(span.from() + 1, span.to())).subquery()
        : null;
  }

  /** The block, if it is NOT EXISTS of one block and nothing else. */
  public @Nullable QueryBlock notExisting() {
    return tokens.is(span.from(), "NOT")
        ? part(new Span(span.from() + 1, span.to())).unbracketed().existing()
        : null;
  }

  /**
   * The column of {@code c IN (...)}, {@code c NOT IN (...)} or {@code NOT (c IN (...))}, if it is
   * one of these with this subquery.
   */
  public @Nullable ColumnName soughtIn(QueryBlock query) {
    Span negated = new Span(span.from() + 1, span.to());
    Expression test =
        tokens.is(span.from(), "NOT") && isBracketed(negated) ? part(negated).unbracketed() : this;
    int in = query.span().from() - 2;
    return in > test.span.from() && tokens.is(in, "IN") && query.span().to() + 1 == test.span.to()
        ? part(new Span(test.span.from(), tokens.is(in - 1, "NOT") ? in - 1 : in)).column()
        : null;
  }

  /** Whether it is a bare {@code *}. */
  public boolean isStar() {
    return isAtom() && tokens.is(span.from(), "*");
  }

  /** Whether it is the keyword DEFAULT. */
  public boolean isDefault() {
    return isAtom() && tokens.is(span.from(), "DEFAULT");
  }

  /** Whether it is a number without a sign. */
  public boolean isNumber() {
    return isAtom() && tokens.kind(span.from()) == TokenKind.NUMBER;
  }

  /** Whether it has no parts, like a constant, a variable or a bare name. */
  public boolean isAtom() {
    return span.size() == 1;
  }

  /** The column of the result that it means in ORDER BY or GROUP BY, counted from 1, or else 0. */
  public int position() {
    return isNumber() && text().matches("\\d{1,9}") ? Integer.parseInt(text()) : 0;
  }

  /** The members of a list, between its own commas. */
  public List<Expression> members() {
    return tokens.split(span).stream().map(this::part).toList();
  }

  /** The parts of a condition that must all hold. */
  public List<Expression> conjuncts() {
    return Expressions.conjuncts(tokens, span).stream().map(this::part).toList();
  }

  /** As much of a condition as is certain. */
  public Condition condition() {
    return tokens.queries().condition(span);
  }

  /** Whether a condition is absent, or no more than the {@code 1 = 1} of a template. */
  public boolean isAlwaysTrue() {
    return ConditionParser.isIdle(tokens, span);
  }

  /** The two columns of a condition that says only that they are equal, or none. */
  public List<ColumnName> equatedColumns() {
    Comparison comparison = comparison();
    if (comparison == null || comparison.operator() != Comparison.Operator.EQUAL) {
      return List.of();
    }
    ColumnName left = comparison.left().column();
    ColumnName right = comparison.right().column();
    return left == null || right == null ? List.of() : List.of(left, right);
  }

  /** The columns and aliases in it. A rare keyword may be taken for one. */
  public List<Use> columns() {
    return Expressions.uses(tokens, span);
  }

  /** All its names but qualifiers, keywords too. No column that it reads can be missing. */
  public List<Use> names() {
    return indexes()
        .filter(i -> tokens.isName(i) && !tokens.is(i + 1, "."))
        .mapToObj(
            i ->
                tokens.is(i - 1, ".") && tokens.isName(i - 2)
                    ? new Use(
                        new ColumnName(tokens.name(i - 2), tokens.name(i)), new Span(i - 2, i + 1))
                    : new Use(new ColumnName(null, tokens.name(i)), Span.at(i)))
        .toList();
  }

  /** The names of tables and databases that qualify its other names. */
  public List<Identifier> qualifiers() {
    return indexes()
        .filter(i -> tokens.isName(i) && tokens.is(i + 1, "."))
        .mapToObj(i -> new Identifier(tokens.name(i), Span.at(i)))
        .toList();
  }

  /** Whether it has a subquery, be it only {@code TABLE t}. */
  public boolean hasQuery() {
    return hasSubquery() || has("TABLE");
  }

  /** Whether it asks for a column's default, as a value or by DEFAULT(). */
  public boolean usesDefault() {
    return has("DEFAULT");
  }

  /** The calls in it, at any depth. */
  public List<Call> calls() {
    return indexes()
        .filter(i -> tokens.isName(i) && tokens.is(i + 1, "("))
        .mapToObj(i -> Call.at(tokens, i))
        .toList();
  }

  /** Its aggregates that have no OVER, with those of its subqueries. */
  public List<Aggregate> aggregates() {
    return Expressions.aggregates(tokens, span).stream()
        .map(call -> new Aggregate(Call.at(tokens, call.from())))
        .toList();
  }

  /** Its outermost subqueries in their brackets, and with EXISTS where that precedes one. */
  public List<Expression> subqueries() {
    List<Expression> found = new ArrayList<>();
    for (int i = span.from(); i < span.to(); i++) {
      if (tokens.is(i, "(")
          && Words.QUERIES.contains(tokens.keyword(i + 1))
          && !tokens.is(i + 1, "VALUES")) {
        found.add(part(new Span(tokens.is(i - 1, "EXISTS") ? i - 1 : i, tokens.after(i))));
        i = tokens.after(i) - 1;
      }
    }
    return found;
  }

  /** The subqueries of IN, ANY, SOME and ALL in their brackets, at any depth. */
  public List<Span> comparedSets() {
    List<Span> found = new ArrayList<>();
    for (int i = span.from() + 1; i < span.to(); i++) {
      if (tokens.is(i, "(") && BEFORE_A_SET.contains(tokens.keyword(i - 1))) {
        int first = i;
        while (tokens.is(first, "(")) {
          first++;
        }
        if (Words.QUERIES.contains(tokens.keyword(first))) {
          found.add(new Span(i, tokens.after(i)));
        }
      }
    }
    return found;
  }

  /** Whether it is the subquery of IN, ANY, SOME or ALL, and so no value by itself. */
  public boolean isComparedAsSet() {
    return BEFORE_A_SET.contains(tokens.keyword(span.from() - 1));
  }

  /** Whether it is one of the {@link #subqueries} that EXISTS tests. */
  public boolean isExists() {
    return tokens.is(span.from(), "EXISTS");
  }

  public boolean hasSubquery() {
    return has("SELECT");
  }

  public boolean hasWindowFunction() {
    return has("OVER");
  }

  /** Whether a table or a database qualifies any of its names. */
  public boolean hasQualifiedName() {
    return has(".");
  }

  /** Whether it divides with {@code /}, which gives more digits than the result's type shows. */
  public boolean hasDivision() {
    return has("/");
  }

  /** The same, or it calls AVG. */
  public boolean hasQuotient() {
    return hasDivision() || calls().stream().anyMatch(call -> call.name().equals("AVG"));
  }

  /** Whether it has {@code &&}, whose warning is lost if its conjuncts are sent one by one. */
  public boolean hasDeprecatedAnd() {
    return has("&&");
  }

  /** Whether it has a {@code :=}. */
  public boolean assigns() {
    return has(":=");
  }

  /** Whether it may give another value each time that the same row is read. */
  public boolean isVolatile() {
    return calls().stream().anyMatch(Call::isVolatile);
  }

  /**
   * Whether it calls RAND(seed), which gives one sequence over all rows of its statement. A seed
   * that reads a column does not count, since that is set again for each row.
   */
  public boolean hasRandomSequence(Predicate<String> isColumn) {
    return calls().stream()
        .filter(Call::isSeededRandom)
        .anyMatch(
            call ->
                part(call.argumentList()).columns().stream()
                    .noneMatch(use -> isColumn.test(use.column().name())));
  }

  /** Whether it needs more than the values of the rows that it is computed on. */
  public boolean readsBeyondItsRows() {
    return indexes().anyMatch(i -> BEYOND_A_ROW.contains(tokens.keyword(i)));
  }

  private boolean has(String keywordOrSymbol) {
    return indexes().anyMatch(i -> tokens.is(i, keywordOrSymbol));
  }

  private IntStream indexes() {
    return IntStream.range(span.from(), span.to());
  }

  private boolean isBracketed(Span some) {
    return tokens.is(some.from(), "(") && tokens.after(some.from()) == some.to();
  }

  private Expression part(Span inner) {
    return new Expression(tokens, inner);
  }
}
