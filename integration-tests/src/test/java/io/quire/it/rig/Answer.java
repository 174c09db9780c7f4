package io.quire.it.rig;

import java.util.Comparator;
import java.util.List;

/** What a client sees in reply to one statement. */
public sealed interface Answer {
  /** How a NULL appears among the values. */
  String NULL = "\\N";

  /** A result set: each column's label and type, and the values as the server sent them. */
  record Rows(List<String> columns, List<List<String>> rows) implements Answer {
    Rows inAnyOrder() {
      return new Rows(columns, rows.stream().sorted(Comparator.comparing(List::toString)).toList());
    }
  }

  /** Success without a result set. */
  record Affected(long rows) implements Answer {}

  /** An error. */
  record Failure(int code, String state, String message) implements Answer {}
}
