package io.quire.protocol.sql;

import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Two operands and the operator between them. After IN, the right one has its brackets. */
public record Comparison(Expression left, Operator operator, Expression right) {
  /** How they are compared. */
  public enum Operator {
    EQUAL,
    NULL_SAFE_EQUAL,
    NOT_EQUAL,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
    IN
  }

  private static final Map<String, Operator> OPERATORS =
      Map.of(
          "=", Operator.EQUAL,
          "<=>", Operator.NULL_SAFE_EQUAL,
          "<>", Operator.NOT_EQUAL,
          "!=", Operator.NOT_EQUAL,
          "<", Operator.LESS,
          "<=", Operator.AT_MOST,
          ">", Operator.GREATER,
          ">=", Operator.AT_LEAST,
          "IN", Operator.IN);

  /** Beside one of these, what stands around the operator need not be its operands. */
  private static final Set<String> BIND_NO_TIGHTER =
      Words.of("AND && OR || XOR NOT IS LIKE RLIKE REGEXP BETWEEN MEMBER CASE INTERVAL := ,");

  static @Nullable Comparison parse(Tokens tokens, Span span) {
    Comparison found = null;
    for (int i = span.from(); i < span.to(); i = tokens.after(i)) {
      String word = tokens.kind(i) == TokenKind.SYMBOL ? tokens.latin1(i) : tokens.keyword(i);
      Operator operator = OPERATORS.get(word);
      if (BIND_NO_TIGHTER.contains(word) || (operator != null && found != null)) {
        return null;
      }
      if (operator != null) {
        found =
            new Comparison(
                new Expression(tokens, new Span(span.from(), i)),
                operator,
                new Expression(tokens, new Span(i + 1, span.to())));
      }
    }
    return found;
  }
}
