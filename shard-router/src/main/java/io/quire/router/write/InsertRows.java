package io.quire.router.write;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.sharding.Key;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The rows of one run of an INSERT or REPLACE, with what has been found out or decided for each.
 */
public final class InsertRows {
  private static final int UNPLACED = -1;

  private final Insert insert;
  private final ShardedTable table;

  /** The client's columns, and then any that the gateway fills in. */
  private final List<String> columns;

  private final int listed;

  /** By the column's place and then by row, the constants that stand in for the client's values. */
  private final Map<Integer, Map<Integer, String>> constants = new HashMap<>();

  /** The number of each row's physical table. */
  private final int[] positions;

  /** Each row's explicit global id, or none if it needs one. */
  private List<Optional<BigInteger>> givenIds = List.of();

  private int latestRow = -1;
  private List<Expression> latestValues = List.of();
  private boolean convertsNulls;
  private @Nullable ReplaceInPlace inPlace;

  public InsertRows(Insert insert, ShardedTable table) {
    this.insert = insert;
    this.table = table;
    this.columns = new ArrayList<>(columns(insert, table));
    this.listed = columns.size();
    this.positions = new int[insert.rows().size()];
    Arrays.fill(positions, table.isBroadcast() ? 0 : UNPLACED);
  }

  private InsertRows(InsertRows other) {
    this.insert = other.insert;
    this.table = other.table;
    this.columns = other.columns;
    this.listed = other.listed;
    this.positions = other.positions;
    this.givenIds = other.givenIds;
    this.convertsNulls = other.convertsNulls;
    this.inPlace = other.inPlace;
    other.constants.forEach((column, some) -> constants.put(column, new HashMap<>(some)));
  }

  /** A copy that sends some SQL for one value of a column that it {@link #has}. */
  InsertRows with(Column column, int row, String sql) {
    InsertRows copy = new InsertRows(this);
    copy.fix(column, row, sql);
    return copy;
  }

  /** The columns for which a statement gives values. */
  public static List<String> columns(Insert insert, ShardedTable table) {
    List<String> named = insert.columns();
    return named != null
        ? named
        : insert.rows().get(0).isEmpty()
            ? List.of()
            : table.schema().visibleColumns().stream().map(Column::name).toList();
  }

  public int size() {
    return positions.length;
  }

  /** Whether a row has one value for each column that the statement lists. */
  boolean fitsColumns(int row) {
    return values(row).size() == listed;
  }

  /** Each row's expression for a column. It is empty where the statement leaves the column out. */
  List<Expression> expressions(Column column) {
    return IntStream.range(0, size()).mapToObj(row -> expression(column, row)).toList();
  }

  Expression expression(Column column, int row) {
    int index = indexOf(column);
    return index < 0 || index >= listed
        ? new Expression(insert.tokens(), Span.EMPTY)
        : values(row).get(index);
  }

  /**
   * Steps ask for several columns of a row in turn, and finding them takes a pass over its text.
   */
  private List<Expression> values(int row) {
    if (row != latestRow) {
      latestRow = row;
      latestValues = insert.values(row);
    }
    return latestValues;
  }

  /** Whether a row surely leaves its id to the gateway or to its physical table. */
  public boolean generatesId(int row, Execution execution) {
    Column id = table.autoIncrement();
    if (id == null || !givenIds.isEmpty()) {
      return id != null && givenIds.get(row).isEmpty();
    }
    Expression value = expression(id, row);
    Literal literal = value.literal();
    return value.isEmpty()
        || (literal != null && literal.kind() == Literal.Kind.NULL)
        || ((value.isDefault() || (literal != null && literal.text().equals("0")))
            && !execution.hasMode("NO_AUTO_VALUE_ON_ZERO"));
  }

  /** The constant that a value has been {@link #fix fixed} to. */
  public String fixed(Column column, int row) {
    return requireNonNull(constants.getOrDefault(indexOf(column), Map.of()).get(row));
  }

  /** Whether its statements have a value for a column. */
  public boolean has(Column column) {
    return indexOf(column) >= 0;
  }

  /**
   * Sends a constant for one value. A column that the statement leaves out needs one in each row.
   */
  public void fix(Column column, int row, String constant) {
    if (indexOf(column) < 0) {
      Insert.RowAlias alias = insert.alias();
      if (alias != null && alias.renamesColumns()) {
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
        && index < listed
        && insert.values(row).stream()
            .skip(index + 1L)
            .flatMap(value -> value.names().stream())
            .anyMatch(use -> column.isNamed(use.column().name()));
  }

  /** Sends a row to the table of a shard key. */
  void place(int row, Key key) {
    positions[row] = requireNonNull(table.placement()).tableOf(key);
  }

  /** Null while its shard key is an id that it has yet to be given. */
  public @Nullable TableShard part(int row) {
    return positions[row] == UNPLACED ? null : table.parts().get(positions[row]);
  }

  List<Optional<BigInteger>> givenIds() {
    return givenIds;
  }

  void noteGivenIds(List<Optional<BigInteger>> ids) {
    givenIds = ids;
  }

  /** Outside strict mode, NULL for a NOT NULL column is an error only in an INSERT of one row. */
  void convertNulls() {
    convertsNulls = true;
  }

  /** Says how a REPLACE is to reach its physical tables. With null, it goes as it is. */
  void replaceWith(@Nullable ReplaceInPlace upsert) {
    inPlace = upsert;
  }

  /** As {@link #sql}, for the rows' own table. */
  byte[] sqlFor(TableShard part, List<Integer> rows) {
    if (inPlace == null) {
      return sql(part.sql(), part.table().name(), rows);
    }
    SqlBuilder sql =
        new SqlBuilder(insert.tokens())
            .add("INSERT ")
            .addBetween(0, insert.table().span().from())
            .add(part.sql());
    addRows(sql, rows);
    return sql.add(inPlace.tail(this)).build();
  }

  /** Makes the reply to {@link #sqlFor} that of the client's statement. */
  Ok reply(Ok reply, List<Integer> rows) {
    return inPlace == null ? reply : inPlace.reply(reply, this, rows);
  }

  /** The client's statement with some of its rows, for the table that this SQL names. */
  public byte[] sql(String target, String name, List<Integer> rows) {
    SqlBuilder sql =
        new SqlBuilder(insert.tokens()).addAllBefore(insert.table().span().from()).add(target);
    LoneRow lone =
        convertsNulls && rows.size() == 1 ? new LoneRow(insert, table, columns, rows.get(0)) : null;
    if (lone != null && lone.needsQuery()) {
      lone.addAsQuery(sql, i -> constants.getOrDefault(i, Map.of()).get(rows.get(0)));
      return withTail(sql, name);
    }
    addRows(sql, rows);
    return withTail(sql, name);
  }

  private void addRows(SqlBuilder sql, List<Integer> rows) {
    sql.add(columns.stream().map(SqlBuilder::quoted).collect(joining(", ", " (", ") VALUES ")));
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
  }

  private byte[] withTail(SqlBuilder sql, String name) {
    return sql.add(" ")
        .add(insert.tail().span(), Assignments.requalified(insert.tail(), insert.table(), name))
        .build();
  }

  private void addValues(SqlBuilder sql, int row) {
    List<Expression> values = values(row);
    for (int i = 0; i < columns.size(); i++) {
      String constant = constants.getOrDefault(i, Map.of()).get(row);
      sql.add(i == 0 ? "" : ", ");
      if (constant != null || i >= listed) {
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
