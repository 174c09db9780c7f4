package io.quire.protocol.sql;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An expression that only adds, subtracts, multiplies, compares and chooses among columns and exact
 * numbers.
 *
 * @param computes whether it does any of the first three
 * @param subtracts whether it has a minus sign
 */
public record Arithmetic(
    List<Expression.Use> columns, List<BigDecimal> numbers, boolean computes, boolean subtracts) {
  private static final List<String> COMPUTING = List.of("+", "-", "*");
  private static final List<String> SYMBOLS =
      List.of("(", ")", ",", "=", "<", ">", "<=", ">=", "<>", "!=", "<=>");
  private static final Set<String> WORDS =
      Words.of("CASE WHEN THEN ELSE END AND OR NOT IS NULL FALSE IN BETWEEN");

  /** Null if it has anything else. */
  public static @Nullable Arithmetic of(Expression expression) {
    Tokens tokens = expression.tokens();
    List<Expression.Use> columns = expression.columns();
    List<BigDecimal> numbers = new ArrayList<>();
    boolean computes = false;
    boolean subtracts = false;
    int column = 0;
    for (int i = expression.span().from(); i < expression.span().to(); i++) {
      if (column < columns.size() && columns.get(column).span().from() == i) {
        i = columns.get(column++).span().to() - 1;
      } else if (tokens.kind(i) == TokenKind.NUMBER && tokens.latin1(i).matches("[\\d.]{1,18}")) {
        numbers.add(new BigDecimal(tokens.latin1(i)));
      } else if (tokens.is(i, "TRUE")) {
        numbers.add(BigDecimal.ONE);
      } else if (isAny(tokens, i, COMPUTING)) {
        computes = true;
        subtracts |= tokens.is(i, "-");
      } else if (!isAny(tokens, i, SYMBOLS) && !WORDS.contains(tokens.keyword(i))) {
        return null;
      }
    }
    return new Arithmetic(columns, numbers, computes, subtracts);
  }

  private static boolean isAny(Tokens tokens, int index, List<String> symbols) {
    return symbols.stream().anyMatch(symbol -> tokens.is(index, symbol));
  }
}
