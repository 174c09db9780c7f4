package io.quire.protocol.sql;

import java.util.List;

/**
 * As much of a WHERE clause as is certain. Where no part is opaque it holds for the same rows as
 * the clause, except that a test with a NULL among its values may also stand for {@code <=>}.
 */
public sealed interface Condition {
  /** Anything at all. It may hold for any row. */
  Condition OPAQUE = new All(List.of());

  /** What an AND or OR joins. Other conditions have none, and neither has an opaque one. */
  List<Condition> parts();

  /** The conditions that must all hold, however they are bracketed. Opaque ones are among them. */
  static List<Condition> conjuncts(Condition whole) {
    return whole instanceof All && !whole.parts().isEmpty()
        ? whole.parts().stream().flatMap(part -> conjuncts(part).stream()).toList()
        : List.of(whole);
  }

  /** AND. */
  record All(List<Condition> parts) implements Condition {}

  /** OR. */
  record Any(List<Condition> parts) implements Condition {}

  /** A column against constants. MySQL picks one type in which to compare them all. */
  record Test(ColumnName column, Comparison comparison, List<Literal> values) implements Condition {
    @Override
    public List<Condition> parts() {
      return List.of();
    }
  }

  /** A column before or after a time in whole seconds, such as {@code NOW() - INTERVAL 7 DAY}. */
  record ByClock(ColumnName column, Comparison comparison, Span time) implements Condition {
    @Override
    public List<Condition> parts() {
      return List.of();
    }
  }

  /** Columns before or after as many constants, as in {@code (a, b) > (1, 2)}. */
  record Row(List<ColumnName> columns, Comparison comparison, List<Literal> values)
      implements Condition {

    @Override
    public List<Condition> parts() {
      return List.of();
    }

    /** The same as {@code a > 1 OR a = 1 AND b > 2}. */
    public Condition spelledOut() {
      int size = columns.size();
      if (size == 1) {
        return new Test(columns.get(0), comparison, values);
      }
      boolean less = comparison == Comparison.LESS || comparison == Comparison.AT_MOST;
      List<Literal> first = values.subList(0, 1);
      Row rest = new Row(columns.subList(1, size), comparison, values.subList(1, size));
      return new Any(
          List.of(
              new Test(columns.get(0), less ? Comparison.LESS : Comparison.GREATER, first),
              new All(List.of(new Test(columns.get(0), Comparison.IN, first), rest.spelledOut()))));
    }
  }

  /** NOT, also within {@code <>}, NOT IN, NOT BETWEEN and IS NOT NULL. */
  record Not(Condition negated) implements Condition {
    @Override
    public List<Condition> parts() {
      return List.of();
    }
  }

  /** A test of DATE(column) or YEAR(column), written as if it were of the column. */
  record OnDatePart(DatePart part, Condition test) implements Condition {
    @Override
    public List<Condition> parts() {
      return List.of();
    }
  }

  /** A function that drops the finer parts of a time. */
  enum DatePart {
    DATE,
    YEAR
  }

  /** How a column is compared. IN stands for equality too. */
  enum Comparison {
    IN("IN"),
    LESS("<"),
    AT_MOST("<="),
    GREATER(">"),
    AT_LEAST(">="),
    BETWEEN("BETWEEN"),
    IS_NULL("IS NULL");

    private final String sql;

    Comparison(String sql) {
      this.sql = sql;
    }

    public String sql() {
      return sql;
    }
  }
}
