package io.quire.protocol.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT or REPLACE, of listed values or of a query's rows. The SET form is read as one row.
 *
 * @param columns null when the values are for all columns
 * @param columnList what stands between the brackets after the table
 * @param rows each row's values with the commas between; the SET form's list of assignments
 * @param assignments the SET form's, and otherwise empty
 * @param query empty unless it has one in the place of rows
 * @param tail the row alias and ON DUPLICATE KEY UPDATE, with their keywords
 */
public record Insert(
    Tokens tokens,
    boolean replaces,
    boolean ignore,
    TableName table,
    @Nullable List<String> columns,
    Span columnList,
    List<Span> rows,
    List<Assignment> assignments,
    Span query,
    @Nullable RowAlias alias,
    List<Assignment> onDuplicate,
    Expression tail)
    implements Modification {
  private static final Set<String> OPTIONS = Words.of("LOW_PRIORITY DELAYED HIGH_PRIORITY IGNORE");

  /** The name by which ON DUPLICATE KEY UPDATE reads the new row. */
  public record RowAlias(String name, boolean renamesColumns) {}

  public static Insert parse(Tokens tokens) {
    Cursor in = new Cursor(tokens, 1);
    boolean ignore = in.acceptAny(OPTIONS).contains("IGNORE");
    in.accept("INTO");
    TableName table = in.tableName();
    Span columnList = in.sees("(") && !startsQuery(tokens, in.at()) ? in.bracketed() : Span.EMPTY;
    List<String> columns =
        columns(
            tokens, columnList, startsQuery(tokens, in.at()) && !in.sees("VALUES") ? null : table);
    List<Span> rows = new ArrayList<>();
    List<Assignment> assignments = List.of();
    Span query = Span.EMPTY;
    if (columns == null && in.accept("SET")) {
      rows.add(in.until(Set.of("AS", "ON")));
      assignments = Assignment.parseAll(tokens, rows.get(0));
      columns = assignments.stream().map(each -> each.column().name()).toList();
    } else if (in.accept("VALUES") || in.accept("VALUE")) {
      do {
        in.accept("ROW");
        rows.add(in.bracketed());
      } while (in.accept(","));
    } else {
      query = query(tokens, in);
    }
    Span tail = new Span(in.at(), tokens.size());
    RowAlias alias = in.accept("AS") ? new RowAlias(in.name(), in.sees("(")) : null;
    if (alias != null && alias.renamesColumns()) {
      in.bracketed();
    }
    List<Assignment> onDuplicate =
        in.accept("ON", "DUPLICATE", "KEY", "UPDATE")
            ? Assignment.parseAll(tokens, in.rest())
            : List.of();
    in.expectEnd();
    return new Insert(
        tokens,
        tokens.is(0, "REPLACE"),
        ignore,
        table,
        columns,
        columnList,
        List.copyOf(rows),
        assignments,
        query,
        alias,
        onDuplicate,
        new Expression(tokens, tail));
  }

  private static boolean startsQuery(Tokens tokens, int at) {
    return tokens.is(at, "(")
        ? tokens.is(at + 1, "(") || Words.QUERIES.contains(tokens.keyword(at + 1))
        : Words.QUERIES.contains(tokens.keyword(at));
  }

  private static Span query(Tokens tokens, Cursor in) {
    int from = in.at();
    if (!startsQuery(tokens, from)) {
      throw in.unexpected();
    }
    while (!in.atEnd() && !(in.sees("ON") && tokens.is(in.at() + 1, "DUPLICATE"))) {
      in.skipTo(tokens.after(in.at()));
    }
    return new Span(from, in.at());
  }

  /** Takes the table that may qualify them, or null to leave that check to MySQL. */
  private static @Nullable List<String> columns(
      Tokens tokens, Span list, @Nullable TableName table) {
    List<String> columns = new ArrayList<>();
    for (Span each : tokens.split(list)) {
      ColumnName column = ColumnName.parse(tokens, table == null ? Span.at(each.to() - 1) : each);
      if (column == null
          || tokens.is(each.from(), "(")
          || (table != null && !column.belongsTo(table.name()))) {
        throw new Cursor(tokens, each.from()).unexpected();
      }
      columns.add(column.name());
    }
    return columns.isEmpty() ? null : List.copyOf(columns);
  }

  @Override
  public boolean isSingleTable() {
    return query.isEmpty();
  }

  /** The expressions of one row, in the order of its columns. */
  public List<Expression> values(int row) {
    return assignments.isEmpty()
        ? new Expression(tokens, rows.get(row)).members()
        : assignments.stream().map(Assignment::value).toList();
  }
}
