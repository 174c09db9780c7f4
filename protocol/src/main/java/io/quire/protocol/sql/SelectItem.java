package io.quire.protocol.sql;

import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One entry of a select list. */
public record SelectItem(Span whole, Expression expression, @Nullable String alias) {
  private static final Set<String> LITERAL_PREFIXES = Words.of("DATE TIME TIMESTAMP N");
  private static final Set<String> NEVER_ALIASES = Words.of("NULL TRUE FALSE");

  static SelectItem parse(Tokens tokens, Span span) {
    int last = span.to() - 1;
    boolean namesSomething = tokens.isName(last) || tokens.kind(last) == TokenKind.STRING;
    if (span.size() > 2 && namesSomething && tokens.is(last - 1, "AS")) {
      return new SelectItem(
          span, new Expression(tokens, new Span(span.from(), last - 1)), tokens.name(last));
    }
    return span.size() > 1
            && namesSomething
            && endsOperand(tokens, last - 1)
            && !continues(tokens, span)
        ? new SelectItem(
            span, new Expression(tokens, new Span(span.from(), last)), tokens.name(last))
        : new SelectItem(span, new Expression(tokens, span), null);
  }

  /** The name of its column in the result. */
  public String label() {
    Tokens tokens = expression.tokens();
    Span span = expression.span();
    ColumnName name = expression.column();
    boolean introduced = tokens.is(span.from(), "N") || tokens.keyword(span.from()).startsWith("_");
    int first = span.from() + (introduced ? 1 : 0);
    boolean string =
        first < span.to()
            && IntStream.range(first, span.to()).allMatch(i -> tokens.kind(i) == TokenKind.STRING);
    String own = name != null ? name.name() : string ? tokens.name(first) : expression.text();
    return Objects.requireNonNullElse(alias, own).stripLeading();
  }

  /** Whether this is {@code *}, {@code t.*} or {@code db.t.*}. */
  public boolean isStar() {
    Tokens tokens = expression.tokens();
    return tokens.is(whole.to() - 1, "*")
        && (whole.size() == 1 || (whole.size() >= 3 && tokens.is(whole.to() - 2, ".")));
  }

  /** The {@code t} of {@code t.*}. Null for a bare star, or for no star. */
  public @Nullable String starTable() {
    return isStar() && !expression.isStar() ? expression.tokens().name(whole.to() - 3) : null;
  }

  /** The argument, if this is a COUNT without DISTINCT. */
  public @Nullable Expression counted() {
    Aggregate call = expression.tokens().is(whole.from(), "COUNT") ? expression.aggregate() : null;
    return call == null || call.isDistinct() ? null : call.argument();
  }

  /** Whether this is COUNT(*), or COUNT of a number. */
  public boolean countsRows() {
    Expression argument = counted();
    return argument != null && (argument.isStar() || argument.isNumber());
  }

  private static boolean endsOperand(Tokens tokens, int index) {
    return tokens.kind(index) == TokenKind.SYMBOL
        ? tokens.is(index, ")") || tokens.is(index, "}") || tokens.is(index, "?")
        : !Words.OPERATORS.contains(tokens.keyword(index));
  }

  /** Whether the last token belongs to the expression although an operand ends before it. */
  private static boolean continues(Tokens tokens, Span span) {
    int last = span.to() - 1;
    if (tokens.kind(last) == TokenKind.STRING) {
      String before = tokens.keyword(last - 1);
      return tokens.kind(last - 1) == TokenKind.STRING
          || LITERAL_PREFIXES.contains(before)
          || before.startsWith("_");
    }
    String word = tokens.keyword(last);
    if (word.equals("END")) {
      return count(tokens, span, Set.of("CASE")) >= count(tokens, span, Set.of("END"));
    }
    return NEVER_ALIASES.contains(word)
        || (Words.TIME_UNITS.contains(word) && awaitsUnit(tokens, new Span(span.from(), last)));
  }

  /** Whether an INTERVAL still lacks its unit. Where an operand is due, DAY is a column. */
  private static boolean awaitsUnit(Tokens tokens, Span span) {
    int open = 0;
    for (int i = span.from(); i < span.to(); i = tokens.after(i)) {
      if (tokens.is(i, "INTERVAL")) {
        boolean function = tokens.is(i + 1, "(") && isList(tokens, tokens.inside(i + 1));
        open += function ? 0 : 1;
      } else if (open > 0
          && Words.TIME_UNITS.contains(tokens.keyword(i))
          && endsOperand(tokens, i - 1)) {
        open--;
      }
    }
    return open > 0;
  }

  private static boolean isList(Tokens tokens, Span span) {
    return !tokens.is(span.from(), "SELECT")
        && !tokens.is(span.from(), "WITH")
        && tokens.split(span).size() > 1;
  }

  private static int count(Tokens tokens, Span span, Set<String> keywords) {
    int count = 0;
    for (int i = span.from(); i < span.to(); i = tokens.after(i)) {
      count += keywords.contains(tokens.keyword(i)) ? 1 : 0;
    }
    return count;
  }
}
