package io.quire.router.sql;

import java.util.List;

/** As much of a WHERE clause as is certain enough to prune tables by. */
public sealed interface Condition {
  /** Anything at all. It may hold for any row. */
  Condition OPAQUE = new All(List.of());

  /** AND. */
  record All(List<Condition> parts) implements Condition {}

  /** OR. */
  record Any(List<Condition> parts) implements Condition {}

  /** A column against constants. MySQL picks one type in which to compare them all. */
  record Test(ColumnName column, Comparison comparison, List<Literal> values)
      implements Condition {}

  /** How a column is compared. IN stands for equality too. */
  enum Comparison {
    IN,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
    BETWEEN,
    IS_NULL
  }
}
