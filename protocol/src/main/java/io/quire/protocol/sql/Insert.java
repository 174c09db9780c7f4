package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT or REPLACE of listed values. The SET form is read as one row.
 *
 * @param columns null when the values are for all columns
 * @param rows each row's values with the commas between; the SET form's list of assignments
 * @param assignments the SET form's, and otherwise empty
 * @param tail the row alias and ON DUPLICATE KEY UPDATE, with their keywords
 */
public record Insert(
    Tokens tokens,
    boolean ignore,
    TableName table,
    @Nullable List<String> columns,
    List<Span> rows,
    List<Assignment> assignments,
    @Nullable String rowAlias,
    List<Assignment> onDuplicate,
    Span tail) {

  private static final Set<String> OPTIONS = Words.of("LOW_PRIORITY DELAYED HIGH_PRIORITY IGNORE");

  public static Insert parse(Tokens tokens) {
    Cursor in = new Cursor(tokens, 1);
    boolean ignore = in.acceptAny(OPTIONS).contains("IGNORE");
    in.accept("INTO");
    TableName table = in.tableName();
    List<String> columns = null;
    List<Span> rows = new ArrayList<>();
    List<Assignment> assignments = List.of();
    if (in.accept("SET")) {
      rows.add(in.until(Set.of("AS", "ON")));
      assignments = Assignment.parseAll(tokens, rows.get(0));
      columns = assignments.stream().map(each -> each.column().name()).toList();
    } else {
      columns = in.sees("(") ? columns(tokens, in.bracketed(), table) : null;
      if (!in.accept("VALUE")) {
        in.expect("VALUES");
      }
      do {
        in.accept("ROW");
        rows.add(in.bracketed());
      } while (in.accept(","));
    }
    Span tail = new Span(in.at(), tokens.size());
    String rowAlias = in.accept("AS") ? in.name() : null;
    if (rowAlias != null && in.sees("(")) {
      in.bracketed();
      // Its columns have other names, which says nothing of which is the shard key.
      rowAlias = null;
    }
    List<Assignment> onDuplicate =
        in.accept("ON", "DUPLICATE", "KEY", "UPDATE")
            ? Assignment.parseAll(tokens, in.rest())
            : List.of();
    in.expectEnd();
    return new Insert(
        tokens, ignore, table, columns, rows, assignments, rowAlias, onDuplicate, tail);
  }

  private static @Nullable List<String> columns(Tokens tokens, Span list, TableName table) {
    List<String> columns = new ArrayList<>();
    for (Span each : tokens.split(list)) {
      ColumnName column = ColumnName.parse(tokens, each);
      if (column == null || tokens.is(each.from(), "(") || !column.belongsTo(table.name())) {
        throw new Cursor(tokens, each.from()).unexpected();
      }
      columns.add(column.name());
    }
    return columns.isEmpty() ? null : columns;
  }

  /** The expressions of one row, in the order of its columns. */
  public List<Span> values(int row) {
    return assignments.isEmpty()
        ? tokens.split(rows.get(row))
        : assignments.stream().map(Assignment::value).toList();
  }
}
