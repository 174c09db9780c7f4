package io.quire.router.schema;

import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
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

  /**
   * An index that gives rows in this order, read forwards or backwards.
   *
   * @param fixed columns in which all those rows agree, so that the index may start with them
   */
  public @Nullable Index indexFor(List<SortKey> order, List<Column> fixed) {
    List<String> idle = names(fixed);
    List<SortKey> wanted = order.stream().filter(key -> !fixed.contains(key.column())).toList();
    for (Index index : indexes) {
      List<Index.Key> keys =
          keysWithPrimary(index).filter(key -> !idle.contains(key.column())).toList();
      if (startsWith(keys, wanted, false) || startsWith(keys, wanted, true)) {
        return index;
      }
    }
    return null;
  }

  private Stream<Index.Key> keysWithPrimary(Index index) {
    return Stream.concat(
        index.keys().stream(),
        indexes.stream()
            .filter(Index::isPrimary)
            .flatMap(primary -> primary.keys().stream())
            .filter(
                key -> index.keys().stream().noneMatch(own -> own.column().equals(key.column()))));
  }

  private static boolean startsWith(List<Index.Key> keys, List<SortKey> order, boolean backwards) {
    return keys.size() >= order.size()
        && IntStream.range(0, order.size())
            .allMatch(
                i ->
                    order.get(i).column().isNamed(keys.get(i).column())
                        && order.get(i).descending() == (keys.get(i).descending() != backwards));
  }

  private boolean refusesNull(Column column) {
    Column own = column(column.name());
    return own != null && !own.nullable();
  }

  private static List<String> names(List<Column> columns) {
    return columns.stream().map(column -> column.name().toLowerCase(Locale.ROOT)).toList();
  }
}
