package io.quire.router.planner;

import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Literal;
import io.quire.protocol.sql.SelectItem;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Collation;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What one arm of a UNION ALL gives for one column of the result: a column, a constant, or with
 * neither an expression.
 *
 * @param label empty if ORDER BY has no plain name for it
 */
record ArmValue(String label, @Nullable Column column, @Nullable Literal constant) {
  static List<ArmValue> of(Scan scan) {

    List<ArmValue> values = new ArrayList<>();
    for (SelectItem item : scan.select().items()) {
      ColumnName name = item.expression().column();
      if (item.isStar()) {
        scan.table()
            .schema()
            .visibleColumns()
            .forEach(column -> values.add(new ArmValue(column.name(), column, null)));
      } else {
        values.add(
            new ArmValue(
                Objects.requireNonNullElse(item.alias(), name == null ? "" : name.name()),
                name == null ? null : scan.table().schema().column(name.name()),
                item.expression().literal()));
      }
    }
    return values;
  }

  /** Whether the type that a UNION finds for these prints each of them as its own type does. */
  static boolean printAlike(List<ArmValue> values) {
    List<ArmValue> typed = values.stream().filter(value -> !value.is(Literal.Kind.NULL)).toList();
    List<Column> columns = typed.stream().map(ArmValue::column).filter(Objects::nonNull).toList();
    return typed.stream().allMatch(value -> value.is(Literal.Kind.STRING))
        || typed.stream().allMatch(ArmValue::isInteger)
        || (columns.size() == typed.size()
            && columns.stream().allMatch(column -> printAlike(column, columns.get(0))));
  }

  /** Whether the UNION's column sorts as each of these does. It sorts an ENUM by its text. */
  static boolean sortAlike(List<Column> columns) {
    Column first = columns.get(0);
    return first.kind() != TypeKind.ORDINAL
        && columns.stream()
            .allMatch(
                column ->
                    printAlike(column, first)
                        && Objects.equals(column.collation(), first.collation()));
  }

  private static boolean printAlike(Column column, Column other) {
    boolean sameType = column.columnType().equals(other.columnType());
    return column.kind() == other.kind()
        && column.scale() == other.scale()
        && !column.isZeroFilled()
        && characterSet(column).equals(characterSet(other))
        && switch (column.kind()) {
          case FLOATING -> sameType;
          case ORDINAL -> sameType && !column.dataType().equals("bit");
          case OTHER -> sameType && column.dataType().equals("json");
          // BINARY is padded to the wider of the two.
          case BYTES ->
              sameType || !List.of(column.dataType(), other.dataType()).contains("binary");
          default -> true;
        };
  }

  private static String characterSet(Column column) {
    Collation collation = column.collation();
    return collation == null ? "" : collation.characterSet();
  }

  private boolean is(Literal.Kind kind) {
    return constant != null && constant.kind() == kind;
  }

  private boolean isInteger() {
    return constant != null
        ? is(Literal.Kind.NUMBER) && constant.text().matches("-?\\d{1,18}")
        : column != null && column.kind() == TypeKind.INTEGER && !column.isZeroFilled();
  }
}
