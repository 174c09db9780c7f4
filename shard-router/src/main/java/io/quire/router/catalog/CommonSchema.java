package io.quire.router.catalog;

import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;

/** What holds for all of a table's physical tables while only some of them have been altered. */
final class CommonSchema {
  /** A type that the gateway does not know, and so neither sorts by nor counts by. */
  private static final String UNSETTLED = "unsettled";

  private CommonSchema() {}

  /** The columns and indexes of the old schema that all the others have too, in its order. */
  static TableSchema of(TableSchema old, Collection<TableSchema> others) {
    List<Column> columns = new ArrayList<>();
    for (Column column : old.columns()) {
      List<Column> twins =
          others.stream()
              .map(other -> other.column(column.name()))
              .filter(Objects::nonNull)
              .toList();
      if (twins.size() == others.size()) {
        columns.add(merged(column, twins));
      }
    }
    return new TableSchema(
        old.engine(),
        old.collation(),
        columns,
        old.indexes().stream()
            .filter(index -> others.stream().allMatch(other -> other.indexes().contains(index)))
            .toList());
  }

  static boolean isUnsettled(Column column) {
    return column.dataType().equals(UNSETTLED);
  }

  private static Column merged(Column old, List<Column> twins) {
    // Where one table would generate an id, all must be given one.
    String extra =
        twins.stream()
            .filter(twin -> twin.isAutoIncrement() && !old.isAutoIncrement())
            .findFirst()
            .orElse(old)
            .extra();
    return new Column(
        old.name(),
        twins.stream().allMatch(twin -> sortsAlike(old, twin)) ? old.dataType() : UNSETTLED,
        old.columnType(),
        old.length(),
        old.scale(),
        old.collation(),
        old.nullable() || twins.stream().anyMatch(Column::nullable),
        extra);
  }

  private static boolean sortsAlike(Column old, Column twin) {
    return old.kind() == twin.kind()
        && old.scale() == twin.scale()
        && Objects.equals(old.collation(), twin.collation())
        && switch (old.kind()) {
          case FLOATING, OTHER -> old.columnType().equals(twin.columnType());
          case ORDINAL ->
              old.columnType().equals(twin.columnType())
                  || twin.columnType().startsWith(old.columnType().replaceFirst("\\)$", ","));
          case BYTES ->
              old.columnType().equals(twin.columnType())
                  || !(old.dataType().equals("binary") || twin.dataType().equals("binary"));
          default -> true;
        };
  }
}
