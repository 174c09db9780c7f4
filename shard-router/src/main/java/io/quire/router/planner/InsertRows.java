package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.Write;
import io.quire.router.engine.WriteResultMerger;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The rows of one INSERT or REPLACE, and the statements that bring them to physical tables. */
final class InsertRows {
  private final Insert insert;
  private final Tokens tokens;
  private final ShardedTable table;

  /** The client's columns, and then any that the gateway fills in. */
  private final List<String> columns;

  private final int given;

  /** By the column's place and then by row, the constants that stand in for the client's values. */
  private final Map<Integer, Map<Integer, String>> constants = new HashMap<>();

  InsertRows(Insert insert, ShardedTable table) {
    this.insert = insert;
    this.tokens = insert.tokens();
    this.table = table;
    List<String> listed = insert.columns();
    this.columns =
        new ArrayList<>(
            listed != null
                ? listed
                : insert.rows().get(0).isEmpty()
                    ? List.of()
                    : table.schema().visibleColumns().stream().map(Column::name).toList());
    this.given = columns.size();
    for (int row = 0; row < size(); row++) {
      List<Span> values = insert.values(row);
      if (values.size() != given || values.stream().anyMatch(Span::isEmpty)) {
        ShardedTable.Change altering = table.change();
        throw altering != null && listed == null
            ? TableErrors.duringChange(
                table.name(), altering.statement(), "values for other than its common columns")
            : Errors.unsupported("a row whose values do not match its columns");
      }
    }
  }

  Insert insert() {
    return insert;
  }

  ShardedTable table() {
    return table;
  }

  int size() {
    return insert.rows().size();
  }

  /** Each row's expression for a column; an empty span where the statement leaves it out. */
  List<Span> expressions(Column column) {
    int index = indexOf(column);
    return IntStream.range(0, size())
        .mapToObj(row -> index < 0 || index >= given ? Span.EMPTY : insert.values(row).get(index))
        .toList();
  }

  /**
   * Sends a constant for one value. A column that the statement leaves out needs one in each row.
   */
  void fix(Column column, int row, String constant) {
    if (indexOf(column) < 0) {
      if (tokens.is(insert.tail().from(), "AS") && insert.rowAlias() == null) {
        throw Errors.unsupported(
            "column aliases for a row that leaves out " + column.name(), "List that column too.");
      }
      columns.add(column.name());
    }
    constants.computeIfAbsent(indexOf(column), index -> new HashMap<>()).put(row, constant);
  }

  /** Whether a value of this row reads a column that an earlier value has set. */
  boolean reads(int row, Column column) {
    int index = indexOf(column);
    return index >= 0
        && index < given
        && insert.values(row).stream()
            .skip(index + 1L)
            .flatMapToInt(value -> IntStream.range(value.from(), value.to()))
            .anyMatch(i -> tokens.isName(i) && column.isNamed(tokens.name(i)));
  }

  /**
   * One statement for each table that gets rows.
   *
   * @param generatingRow the first row for which a physical table may generate an id, or -1
   */
  Write deal(
      IntUnaryOperator tableOfRow,
      int generatingRow,
      Write.@Nullable Sequel sequel,
      Execution execution) {
    SortedMap<Integer, List<Integer>> byTable = new TreeMap<>();
    for (int row = 0; row < size(); row++) {
      byTable.computeIfAbsent(tableOfRow.applyAsInt(row), each -> new ArrayList<>()).add(row);
    }
    // MySQL reports the first generated id, or else the last explicit one.
    int idTable = tableOfRow.applyAsInt(generatingRow >= 0 ? generatingRow : size() - 1);
    List<Write.Step> steps = new ArrayList<>();
    byTable.forEach(
        (position, rows) ->
            steps.add(
                step(
                    position,
                    rows,
                    generatingRow < 0
                        ? Write.LastId.NOTHING
                        : position == idTable
                            ? Write.LastId.GENERATES
                            : Write.LastId.GENERATES_LATER)));
    if (steps.size() > 1 || !execution.clocksAgree()) {
      PushdownWrites.shareClock(tokens, table, execution);
    }
    int idStep = byTable.headMap(idTable).size();
    return new Write(
        "Insert",
        table,
        List.of(),
        false,
        steps,
        replies -> WriteResultMerger.ofInserts(replies, size(), insert.ignore(), idStep),
        sequel);
  }

  Write.Step step(int position, List<Integer> rows, Write.LastId lastId) {
    TableShard part = table.parts().get(position);
    return new Write.Step(
        part,
        () -> sql(part, rows),
        tokens.dialect().charset(),
        rows,
        size() == 1 && PushdownWrites.assignsLastId(tokens, insert.tail())
            ? Write.LastId.ASSIGNS
            : lastId);
  }

  private byte[] sql(TableShard part, List<Integer> rows) {
    SqlBuilder sql =
        new SqlBuilder(tokens).addAllBefore(insert.table().span().from()).add(part.sql());
    sql.add(
        columns.stream()
            .map(SqlBuilder::quoted)
            .collect(Collectors.joining(", ", " (", ") VALUES ")));
    String opening = "(";
    for (int row : rows) {
      sql.add(opening);
      opening = ", (";
      if (constants.isEmpty() && insert.assignments().isEmpty()) {
        sql.add(insert.rows().get(row));
      } else {
        addValues(sql, row);
      }
      sql.add(")");
    }
    return sql.add(" ")
        .add(
            insert.tail(),
            UpdateDeletePlanner.requalified(tokens, insert.tail(), insert.table(), part))
        .build();
  }

  private void addValues(SqlBuilder sql, int row) {
    List<Span> values = insert.values(row);
    for (int i = 0; i < columns.size(); i++) {
      String constant = constants.getOrDefault(i, Map.of()).get(row);
      sql.add(i == 0 ? "" : ", ");
      if (constant != null || i >= given) {
        sql.add(requireNonNull(constant));
      } else {
        sql.add(values.get(i));
      }
    }
  }

  private int indexOf(Column column) {
    for (int i = 0; i < columns.size(); i++) {
      if (column.isNamed(columns.get(i))) {
        return i;
      }
    }
    return -1;
  }
}
