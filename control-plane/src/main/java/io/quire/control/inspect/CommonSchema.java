package io.quire.control.inspect;

import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.TypeKind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;

/** What holds for all of a table's physical tables while only some of them have been altered. */
public final class CommonSchema {
  /** A type that the gateway does not know, and so neither sorts by nor counts by. */
  private static final String UNSETTLED = Column.UNSETTLED;

  private static final List<String> SIZES =
      List.of("tiny", "small", "", "medium", "int", "long", "big");

  /** Of two types of one kind, the later holds the values of the earlier. */
  private static final Comparator<Column> WIDTH =
      Comparator.comparingInt(Column::scale)
          .thenComparingInt(CommonSchema::sizeClass)
          .thenComparingLong(column -> column.kind() == TypeKind.INTEGER ? 0 : column.length())
          .thenComparingInt(column -> column.columnType().length());

  private CommonSchema() {}

  /** Whether both have the same columns, in the same order. */
  static boolean areAlike(TableSchema one, TableSchema other) {
    return shown(one).equals(shown(other));
  }

  /** For tables that may differ for days, and so hold values that only the widest type can. */
  static TableSchema widest(List<TableSchema> all) {
    TableSchema first = all.get(0);
    List<Column> columns =
        first.columns().stream()
            .map(
                column ->
                    all.stream()
                        .map(schema -> schema.column(column.name()))
                        .filter(Objects::nonNull)
                        .filter(twin -> twin.kind() == column.kind())
                        .max(WIDTH)
                        .orElse(column))
            .toList();
    return new TableSchema(
        first.engine(), first.collation(), columns, first.indexes(), first.uniqueKeys());
  }

  private static int sizeClass(Column column) {
    String type = column.dataType();
    if (type.endsWith("text") || type.endsWith("blob") || type.endsWith("int")) {
      return 1
          + SIZES.indexOf(type.equals("int") ? type : type.replaceFirst("(text|blob|int)$", ""));
    }
    return type.equals("double") ? 1 : 0;
  }

  private static List<String> shown(TableSchema schema) {
    return schema.columns().stream()
        .map(column -> column.name().toLowerCase(Locale.ROOT) + " " + column.definition())
        .toList();
  }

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
            .toList(),
        old.uniqueKeys().stream()
            .filter(
                key ->
                    others.stream()
                        .allMatch(
                            other ->
                                other.uniqueKeys().stream()
                                    .anyMatch(twin -> twin.parts().equals(key.parts()))))
            .toList());
  }

  public static boolean isUnsettled(Column column) {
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

  private static boolean isStartOf(Column one, Column longer) {
    return one.columnType().equals(longer.columnType())
        || longer.columnType().startsWith(one.columnType().replaceFirst("\\)$", ","));
  }

  private static boolean sortsAlike(Column old, Column twin) {
    return old.kind() == twin.kind()
        && old.scale() == twin.scale()
        && Objects.equals(old.collation(), twin.collation())
        && switch (old.kind()) {
          case FLOATING, OTHER -> old.columnType().equals(twin.columnType());
          case ORDINAL -> isStartOf(old, twin) || isStartOf(twin, old);
          case BYTES ->
              old.columnType().equals(twin.columnType())
                  || !(old.dataType().equals("binary") || twin.dataType().equals("binary"));
          default -> true;
        };
  }
}
