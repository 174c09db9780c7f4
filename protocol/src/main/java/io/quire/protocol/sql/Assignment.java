package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;

/** {@code column = value}, as in SET or ON DUPLICATE KEY UPDATE. */
public record Assignment(ColumnName column, Expression value) {
  static List<Assignment> parseAll(Tokens tokens, Span list) {
    List<Assignment> assignments = new ArrayList<>();
    for (Span each : tokens.split(list)) {
      int equals = each.from() + (tokens.is(each.from() + 1, ".") ? 3 : 1);
      ColumnName column = ColumnName.parse(tokens, new Span(each.from(), equals));
      if (column == null || !(tokens.is(equals, "=") || tokens.is(equals, ":="))) {
        throw new Cursor(tokens, each.from()).unexpected();
      }
      assignments.add(
          new Assignment(column, new Expression(tokens, new Span(equals + 1, each.to()))));
    }
    return List.copyOf(assignments);
  }
}
