package io.quire.router.schema;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One real table. */
public record TableSchema(
    String engine, String collation, List<Column> columns, List<Index> indexes) {
  public @Nullable Column column(String name) {
    for (Column column : columns) {
      if (column.isNamed(name)) {
        return column;
      }
    }
    return null;
  }

  /** The columns that {@code *} and an INSERT without a column list mean. */
  public List<Column> visibleColumns() {
    return columns.stream().filter(column -> !column.isInvisible()).toList();
  }

  /** In lower case; empty when the table has none. */
  public List<String> primaryKey() {
    return indexes.stream()
        .filter(Index::isPrimary)
        .findFirst()
        .map(Index::columns)
        .orElse(List.of());
  }

  /** Whether no two rows can agree in all of these columns. */
  public boolean isUnique(List<Column> key) {
    List<String> names = names(key.stream().filter(this::refusesNull).toList());
    return indexes.stream().anyMatch(index -> index.unique() && names.containsAll(index.columns()));
  }

  /** An index that gives rows in the order of these columns. */
  public @Nullable Index indexOrderedBy(List<Column> key) {
    for (Index index : indexes) {
      // InnoDB ends every index with the primary key.
      List<String> order =
          Stream.concat(index.columns().stream(), primaryKey().stream()).distinct().toList();
      if (Collections.indexOfSubList(order, names(key)) == 0) {
        return index;
      }
    }
    return null;
  }

  private boolean refusesNull(Column column) {
    Column own = column(column.name());
    return own != null && !own.nullable();
  }

  private static List<String> names(List<Column> columns) {
    return columns.stream().map(column -> column.name().toLowerCase(Locale.ROOT)).toList();
  }
}
