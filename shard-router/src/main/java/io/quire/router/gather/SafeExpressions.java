package io.quire.router.gather;

import io.quire.protocol.sql.Arithmetic;
import io.quire.protocol.sql.CalendarUse;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Condition;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.planner.Colocation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Tells the expressions that neither warn nor fail, whatever a row holds. Only those may be
 * computed for rows that one MySQL would have dropped, or be left out where it would compute them.
 */
record SafeExpressions(Binder binder, QueryBlock block) {
  /** A sum or product has at most as many bits, or digits, as its operands together. */
  private static final int BITS_OF_A_BIGINT = 62;

  private static final int DIGITS_OF_A_DECIMAL = 65;
  private static final int DIGITS_OF_A_BIGINT = 20;

  private static final Set<String> GIVING_DATES = Set.of("DATE", "CAST", "LAST_DAY");

  boolean isSafe(Expression expression) {
    Expression inner = expression.unbracketed();
    return inner.column() != null
        || isExactArithmetic(inner)
        || (isPartOfDate(inner) && !mayGiveZeroDate(inner))
        || equatesLikeColumns(inner)
        || isPlainTest(inner);
  }

  /** SQL that is safe, and puts rows in one group only if this term does. Null if none is known. */
  @Nullable Fragment groupingLike(Expression term, Fragment sql) {
    Expression inner = term.unbracketed();
    if (isSafe(inner)) {
      return sql;
    }
    return isPartOfDate(inner)
        ? new SqlBuilder(binder.tokens())
            .add("DATE_FORMAT(")
            .add(inner.columns().get(0).span())
            .add(", '%Y%m%d')")
            .fragment()
        : null;
  }

  private boolean isExactArithmetic(Expression expression) {
    Arithmetic arithmetic = Arithmetic.of(expression);
    if (arithmetic == null) {
      return false;
    }
    List<Column> integers = new ArrayList<>();
    int digits = arithmetic.numbers().stream().mapToInt(BigDecimal::precision).sum();
    for (Expression.Use use : arithmetic.columns()) {
      Column column = column(use.column(), expression);
      if (column != null && column.kind() == TypeKind.INTEGER) {
        integers.add(column);
        digits += DIGITS_OF_A_BIGINT;
      } else if (column != null && column.kind() == TypeKind.DECIMAL) {
        digits += Integer.parseInt(column.columnType().replaceFirst("\\D*(\\d+).*", "$1"));
      } else {
        return false;
      }
    }
    return !arithmetic.computes() || (digits <= DIGITS_OF_A_DECIMAL && fit(arithmetic, integers));
  }

  /** Whether no part that MySQL computes as a BIGINT can leave that type's range. */
  private static boolean fit(Arithmetic arithmetic, List<Column> integers) {
    List<BigDecimal> whole =
        arithmetic.numbers().stream().filter(number -> number.scale() == 0).toList();
    if (integers.size() + whole.size() == 1 && !arithmetic.subtracts()) {
      return true;
    }
    int bits =
        integers.stream().mapToInt(column -> column.greatestInteger().bitLength()).sum()
            + whole.stream().mapToInt(number -> number.toBigInteger().bitLength()).sum();
    // One unsigned operand makes the result unsigned, which must then not be negative.
    return bits <= BITS_OF_A_BIGINT
        && (integers.stream().noneMatch(Column::isUnsigned)
            || (!arithmetic.subtracts() && integers.stream().allMatch(Column::isUnsigned)));
  }

  private boolean isPartOfDate(Expression expression) {
    List<Expression.Use> uses = expression.columns();
    Column column = uses.size() == 1 ? column(uses.get(0).column(), expression) : null;
    CalendarUse calendar =
        column == null || !column.kind().isDated() || expression.call() == null
            ? null
            : CalendarUse.of(List.of(expression), column.name());
    return calendar != null && expression.calls().size() == (calendar.converts() ? 2 : 1);
  }

  /** MySQL warns when it stores one to group by it. CONVERT_TZ would first make it NULL. */
  private static boolean mayGiveZeroDate(Expression partOfDate) {
    List<Call> calls = partOfDate.calls();
    return calls.size() == 1 && GIVING_DATES.contains(calls.get(0).name());
  }

  private boolean equatesLikeColumns(Expression expression) {
    List<ColumnName> pair = expression.equatedColumns();
    Column left = pair.isEmpty() ? null : column(pair.get(0), expression);
    Column right = pair.isEmpty() ? null : column(pair.get(1), expression);
    return left != null && right != null && Colocation.compareAlike(left, right);
  }

  /** IS NULL, or a comparison of text with strings that any character set can hold. */
  private boolean isPlainTest(Expression expression) {
    if (!(expression.condition() instanceof Condition.Test test)) {
      return false;
    }
    Column column = column(test.column(), expression);
    return column != null
        && (test.comparison() == Condition.Comparison.IS_NULL
            || (column.kind() == TypeKind.TEXT
                && test.values().stream()
                    .allMatch(
                        value ->
                            value.kind() == Literal.Kind.STRING
                                && value.text().matches("[ -~]*"))));
  }

  private @Nullable Column column(ColumnName name, Expression place) {
    Binder.Field field = binder.resolve(block, name, place.span());
    return field == null ? null : field.column();
  }
}
