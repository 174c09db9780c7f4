package io.quire.protocol.sql;

import io.quire.protocol.sql.Condition.Comparison;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the ANDs, ORs and plain comparisons of a WHERE clause. All else is opaque. */
public final class ConditionParser {
  private static final Map<String, Comparison> SYMBOLS =
      Map.of(
          "=", Comparison.IN,
          "<=>", Comparison.IN,
          "<", Comparison.LESS,
          "<=", Comparison.AT_MOST,
          ">", Comparison.GREATER,
          ">=", Comparison.AT_LEAST);

  /** No index has more columns. */
  private static final int WIDEST_KEY = 16;

  private final Tokens tokens;

  private ConditionParser(Tokens tokens) {
    this.tokens = tokens;
  }

  public static Condition parse(Tokens tokens, Span where) {
    return new ConditionParser(tokens).disjunction(where);
  }

  /**
   * Whether a clause is absent, or no more than the {@code 1 = 1} that templates start one with.
   */
  static boolean isIdle(Tokens tokens, Span where) {
    int from = where.from();
    for (int i = from; i < where.to(); i = tokens.after(i)) {
      if (tokens.is(i, "AND")) {
        if (!isTruism(tokens, new Span(from, i))) {
          return false;
        }
        from = i + 1;
      }
    }
    return where.isEmpty() || isTruism(tokens, new Span(from, where.to()));
  }

  private static boolean isTruism(Tokens tokens, Span span) {
    int from = span.from();
    if (tokens.is(from, "(") && tokens.after(from) == span.to()) {
      return span.size() > 2 && isIdle(tokens, tokens.inside(from));
    }
    boolean number =
        tokens.kind(from) == TokenKind.NUMBER && tokens.latin1(from).matches("\\d{1,9}");
    return span.size() == 1
        ? tokens.is(from, "TRUE") || (number && tokens.latin1(from).equals("1"))
        : span.size() == 3
            && number
            && tokens.is(from + 1, "=")
            && tokens.latin1(from).equals(tokens.latin1(from + 2));
  }

  private Condition disjunction(Span span) {
    List<Condition> parts = new ArrayList<>();
    int from = span.from();
    for (int i = from; i < span.to(); i = tokens.after(i)) {
      if (swallowsConnectives(i)) {
        return Condition.OPAQUE;
      }
      if (tokens.is(i, "OR") || (tokens.is(i, "||") && !tokens.dialect().pipesAsConcat())) {
        parts.add(conjunction(new Span(from, i)));
        from = i + 1;
      }
    }
    parts.add(conjunction(new Span(from, span.to())));
    return parts.size() == 1 ? parts.get(0) : new Condition.Any(parts);
  }

  /** Whether an AND or OR after this token may belong to something other than the clause. */
  private boolean swallowsConnectives(int index) {
    if (tokens.is(index, "INTERVAL")) {
      int amount = tokens.is(index + 1, "-") ? index + 2 : index + 1;
      return !Words.TIME_UNITS.contains(tokens.keyword(tokens.after(amount)));
    }
    return tokens.is(index, "CASE") || tokens.is(index, "XOR") || tokens.is(index, ":=");
  }

  private Condition conjunction(Span span) {
    List<Condition> parts = new ArrayList<>();
    int from = span.from();
    int openBetweens = 0;
    for (int i = from; i < span.to(); i = tokens.after(i)) {
      if (tokens.is(i, "BETWEEN")) {
        openBetweens++;
      } else if (tokens.is(i, "AND") || tokens.is(i, "&&")) {
        if (openBetweens > 0) {
          openBetweens--;
        } else {
          addLeaf(parts, new Span(from, i));
          from = i + 1;
        }
      }
    }
    addLeaf(parts, new Span(from, span.to()));
    return parts.size() == 1 ? parts.get(0) : new Condition.All(parts);
  }

  /** If all of an AND is left out, what remains is opaque. */
  private void addLeaf(List<Condition> parts, Span span) {
    if (!isTruism(tokens, span)) {
      parts.add(leaf(span));
    }
  }

  private Condition leaf(Span span) {
    if (tokens.is(span.from(), "(") && tokens.after(span.from()) == span.to()) {
      return disjunction(tokens.inside(span.from()));
    }
    if (tokens.is(span.from(), "NOT")) {
      int next = span.from() + 1;
      boolean bracketed = tokens.is(next, "(") && tokens.after(next) == span.to();
      return bracketed || !(tokens.dialect().highNotPrecedence() || tokens.is(next, "NOT"))
          ? negated(leaf(new Span(next, span.to())))
          : Condition.OPAQUE;
    }
    for (int i = span.from(); i < span.to(); i = tokens.after(i)) {
      Span left = new Span(span.from(), i);
      Span right = new Span(i + 1, span.to());
      Comparison symbol = tokens.kind(i) == TokenKind.SYMBOL ? SYMBOLS.get(tokens.latin1(i)) : null;
      if (symbol != null && symbol != Comparison.IN && isRow(left) && isRow(right)) {
        Condition row = row(left, symbol, right);
        return row instanceof Condition.Row ? row : row(right, mirrored(symbol), left);
      }
      if (symbol != null) {
        return compared(left, symbol, right);
      }
      if (tokens.is(i, "<>") || tokens.is(i, "!=")) {
        return negated(compared(left, Comparison.IN, right));
      }
      if (tokens.is(i, "NOT")) {
        return tokens.is(i + 1, "IS") ? Condition.OPAQUE : negated(worded(left, i + 1, span.to()));
      }
      if (tokens.is(i, "IN") || tokens.is(i, "BETWEEN") || tokens.is(i, "IS")) {
        return worded(left, i, span.to());
      }
    }
    return Condition.OPAQUE;
  }

  private Condition compared(Span left, Comparison symbol, Span right) {
    return ColumnName.parse(tokens, left) != null || datePart(left) != null
        ? test(left, symbol, List.of(right))
        : test(right, mirrored(symbol), List.of(left));
  }

  /** An operand, and a comparison that starts with the word at an index. */
  private Condition worded(Span operand, int at, int end) {
    if (tokens.is(at, "IN") && tokens.is(at + 1, "(") && tokens.after(at + 1) == end) {
      return test(operand, Comparison.IN, tokens.split(tokens.inside(at + 1)));
    }
    if (tokens.is(at, "BETWEEN")) {
      int and = tokens.find(new Span(at + 1, end), Set.of("AND"));
      return test(
          operand, Comparison.BETWEEN, List.of(new Span(at + 1, and), new Span(and + 1, end)));
    }
    boolean not = tokens.is(at + 1, "NOT");
    if (tokens.is(at, "IS") && end == at + (not ? 3 : 2) && tokens.is(end - 1, "NULL")) {
      Condition test = test(operand, Comparison.IS_NULL, List.of());
      return not ? negated(test) : test;
    }
    return Condition.OPAQUE;
  }

  private static Condition negated(Condition condition) {
    return condition.equals(Condition.OPAQUE) ? condition : new Condition.Not(condition);
  }

  private record DateCall(Condition.DatePart part, Span column) {}

  /** DATE(c), CAST(c AS DATE), YEAR(c) or EXTRACT(YEAR FROM c). */
  private @Nullable DateCall datePart(Span span) {
    int name = span.from();
    if (!tokens.is(name + 1, "(") || tokens.after(name + 1) != span.to()) {
      return null;
    }
    Span inside = tokens.inside(name + 1);
    DateCall call =
        switch (tokens.keyword(name)) {
          case "DATE" -> new DateCall(Condition.DatePart.DATE, inside);
          case "YEAR" -> new DateCall(Condition.DatePart.YEAR, inside);
          case "CAST" ->
              tokens.is(inside.to() - 2, "AS") && tokens.is(inside.to() - 1, "DATE")
                  ? new DateCall(Condition.DatePart.DATE, new Span(inside.from(), inside.to() - 2))
                  : null;
          case "EXTRACT" ->
              tokens.is(inside.from(), "YEAR") && tokens.is(inside.from() + 1, "FROM")
                  ? new DateCall(Condition.DatePart.YEAR, new Span(inside.from() + 2, inside.to()))
                  : null;
          default -> null;
        };
    return call != null && ColumnName.parse(tokens, call.column) != null ? call : null;
  }

  private Condition onDatePart(DateCall call, Comparison comparison, List<Span> constants) {
    Condition test =
        comparison == Comparison.IN
                && constants.size() == 1
                && ClockTimes.matches(tokens, constants.get(0))
            ? test(call.column, Comparison.BETWEEN, List.of(constants.get(0), constants.get(0)))
            : test(call.column, comparison, constants);
    return test.equals(Condition.OPAQUE) ? test : new Condition.OnDatePart(call.part, test);
  }

  private Condition test(Span operand, Comparison comparison, List<Span> constants) {
    DateCall call = datePart(operand);
    if (call != null) {
      return onDatePart(call, comparison, constants);
    }
    ColumnName column = ColumnName.parse(tokens, operand);
    if (column != null
        && comparison != Comparison.IN
        && !constants.isEmpty()
        && constants.stream().allMatch(constant -> ClockTimes.matches(tokens, constant))) {
      return comparison == Comparison.BETWEEN
          ? new Condition.All(
              List.of(
                  new Condition.ByClock(column, Comparison.AT_LEAST, constants.get(0)),
                  new Condition.ByClock(column, Comparison.AT_MOST, constants.get(1))))
          : new Condition.ByClock(column, comparison, constants.get(0));
    }
    List<Literal> values = new ArrayList<>();
    for (Span constant : constants) {
      Literal value = literal(constant);
      if (value == null) {
        return Condition.OPAQUE;
      }
      values.add(value);
    }
    return column == null ? Condition.OPAQUE : new Condition.Test(column, comparison, values);
  }

  private @Nullable Literal literal(Span span) {
    boolean truth = tokens.is(span.from(), "TRUE");
    return span.size() == 1 && (truth || tokens.is(span.from(), "FALSE"))
        ? new Literal(Literal.Kind.NUMBER, truth ? "1" : "0", span)
        : Literal.parse(tokens, span);
  }

  private boolean isRow(Span span) {
    int bracket = span.from() + (tokens.is(span.from(), "ROW") ? 1 : 0);
    return tokens.is(bracket, "(")
        && tokens.after(bracket) == span.to()
        && members(span).size() > 1;
  }

  private List<Span> members(Span row) {
    return tokens.split(tokens.inside(row.from() + (tokens.is(row.from(), "ROW") ? 1 : 0)));
  }

  private Condition row(Span operand, Comparison comparison, Span constant) {
    List<Span> operands = members(operand);
    List<Span> constants = members(constant);
    if (operands.size() != constants.size() || operands.size() > WIDEST_KEY) {
      return Condition.OPAQUE;
    }
    List<ColumnName> columns = new ArrayList<>();
    List<Literal> values = new ArrayList<>();
    for (int i = 0; i < operands.size(); i++) {
      ColumnName column = ColumnName.parse(tokens, operands.get(i));
      Literal value = literal(constants.get(i));
      if (column == null || value == null) {
        return Condition.OPAQUE;
      }
      columns.add(column);
      values.add(value);
    }
    return new Condition.Row(columns, comparison, values);
  }

  private static Comparison mirrored(Comparison comparison) {
    return switch (comparison) {
      case LESS -> Comparison.GREATER;
      case AT_MOST -> Comparison.AT_LEAST;
      case GREATER -> Comparison.LESS;
      case AT_LEAST -> Comparison.AT_MOST;
      default -> comparison;
    };
  }
}
