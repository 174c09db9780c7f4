package io.quire.router.write;

import static java.util.stream.Collectors.joining;

import io.quire.router.copy.ValueCodec;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.List;

/**
 * One row's values as MySQL stores them, each as an SQL constant that gives that very value in any
 * session. Text that is equal by its collation may still differ here, so only MySQL can compare it.
 */
public record Row(List<Column> columns, List<String> constants) {
  /** {@code NULL} for none, and also for an id that the physical table has yet to generate. */
  public String constant(Column column) {
    return constants.get(columns.indexOf(column));
  }

  public boolean isNull(Column column) {
    return constant(column).equals("NULL");
  }

  /** A condition for the rows that equal it in some columns. */
  public String condition(List<Column> key) {
    return key.stream()
        .map(
            column ->
                PrimaryKeys.equality(
                    column,
                    column.kind() == TypeKind.TIMESTAMP
                        ? ValueCodec.epoch(constant(column))
                        : constant(column)))
        .collect(joining(" AND "));
  }
}
