package io.quire.router.write;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Insert;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads from an INSERT's text what its rows will store, which spares a {@code RowEvaluation}. */
public final class ConstantRows {
  private final WriteBatch batch;
  private final InsertRows rows;
  private final List<Integer> numbers;
  private final StoredConstants stored;

  /** Takes an INSERT or REPLACE that has not been evaluated. */
  public ConstantRows(WriteBatch batch) {
    this.batch = batch;
    this.stored = new StoredConstants(batch.execution().settings().variables());
    if (batch.write() instanceof RoutedInsert routed) {
      this.rows = routed.rows();
      this.numbers = routed.numbers();
    } else {
      this.rows = new InsertRows((Insert) batch.statement(), batch.table());
      this.numbers = IntStream.range(0, rows.size()).boxed().toList();
    }
  }

  /**
   * The rows with only these columns, unless a value is neither a plain constant nor a constant
   * default. An id that is to be generated is NULL.
   */
  public Optional<List<RowChange>> with(List<Column> columns) {
    List<RowChange> found = new ArrayList<>();
    for (int row : columns.isEmpty() ? List.<Integer>of() : numbers) {
      if (!rows.fitsColumns(row)) {
        return Optional.empty();
      }
      TableShard part = requireNonNull(rows.part(row));
      boolean generates = rows.generatesId(row, batch.execution());
      List<String> constants = new ArrayList<>();
      for (Column column : columns) {
        String constant =
            column.isAutoIncrement() && generates ? "NULL" : constant(column, row, part);
        if (constant == null) {
          return Optional.empty();
        }
        constants.add(constant);
      }
      found.add(RowChange.inserting(part, new Row(columns, constants), generates));
    }
    return Optional.of(found);
  }

  private @Nullable String constant(Column column, int row, TableShard part) {
    ShardedTable table = batch.table();
    if (column.equals(table.globalId())) {
      return rows.givenIds().get(row).orElseThrow().toString();
    }
    Expression value = rows.expression(column, row);
    if (value.isEmpty() || value.isDefault()) {
      // Home alters a plain table before any gateway hears of it.
      boolean known = table.change() == null && batch.execution().catalog().isMapped(table.name());
      return known ? part.schema().constantDefault(column) : null;
    }
    return stored.of(column, value);
  }
}
