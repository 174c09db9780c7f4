package io.quire.router.write.foreignkey;

import io.quire.protocol.error.Errors;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import io.quire.router.sharding.Placement;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tables and columns that foreign keys name, in the form in which the pipeline takes them. */
public record KeyedTables(Catalog catalog) {
  /**
   * Null if there is no such table. A plain one is given as a broadcast table whose only copy is
   * home's, since that is how its rows are found and written.
   */
  @Nullable ShardedTable find(String name) {
    if (catalog.isMapped(name)) {
      return catalog.exists(name) ? catalog.table(name) : null;
    }
    TableSchema schema = catalog.foreignKeys().plainSchema(name);
    if (schema == null) {
      return null;
    }
    Database home = catalog.map().home();
    PhysicalTable physical = new PhysicalTable(home, name);
    TableRule rule =
        new TableRule(
            name,
            TableRule.Method.BROADCAST,
            null,
            List.of(physical),
            List.of(),
            List.of(),
            List.of(),
            List.of(),
            List.of(),
            null,
            false,
            false,
            null,
            home.line(),
            Map.of());
    return new ShardedTable(
        rule,
        schema,
        List.of(new TableShard(0, physical, schema, Map.of())),
        null,
        List.of(),
        false,
        null,
        List.of(),
        catalog.triggersOf(name));
  }

  public ShardedTable get(String name) {
    ShardedTable table = catalog.isMapped(name) ? catalog.table(name) : find(name);
    if (table == null) {
      throw Errors.noSuchTable(catalog.map().home().name(), name);
    }
    return table;
  }

  static List<Column> columns(ShardedTable table, List<String> names) {
    return names.stream().map(new Relation(table.name(), table.schema(), null)::column).toList();
  }

  /** The columns that tell its rows apart over all physical tables. None without a primary key. */
  static List<Column> identity(ShardedTable table) {
    Placement placement = table.placement();
    Index primary = primary(table.schema());
    return primary == null
        ? List.of()
        : Stream.concat(
                columns(table, primary.columns()).stream(),
                placement == null ? Stream.of() : Stream.of(placement.keyType().column()))
            .distinct()
            .toList();
  }

  /** The index that InnoDB would use for a key: the first that starts with its columns. */
  static @Nullable Index indexOn(TableSchema schema, List<String> columns) {
    List<String> wanted = columns.stream().map(name -> name.toLowerCase(Locale.ROOT)).toList();
    Index first = null;
    for (Index index : schema.indexes()) {
      if ((first == null || rank(index) < rank(first)) && startsWith(index, wanted)) {
        first = index;
      }
    }
    return first;
  }

  private static boolean startsWith(Index index, List<String> columns) {
    List<Index.Key> keys = index.keys();
    return keys.size() >= columns.size()
        && IntStream.range(0, columns.size())
            .allMatch(i -> keys.get(i).column().equals(columns.get(i)));
  }

  private static int rank(Index index) {
    return index.isPrimary() ? 0 : index.unique() ? 1 : 2;
  }

  /** InnoDB changes a row index by index, and sees to each index's keys on the way. */
  static List<ForeignKey> inIndexOrder(
      List<ForeignKey> keys, ShardedTable table, Function<ForeignKey, List<String>> columns) {
    if (keys.size() < 2) {
      return keys;
    }
    List<Index> indexes = inTableOrder(table.schema());
    return keys.stream()
        .sorted(
            Comparator.comparingInt(
                key -> {
                  Index index = indexOn(table.schema(), columns.apply(key));
                  return index == null ? indexes.size() : indexes.indexOf(index);
                }))
        .toList();
  }

  private static List<Index> inTableOrder(TableSchema schema) {
    return schema.indexes().stream().sorted(Comparator.comparingInt(KeyedTables::rank)).toList();
  }

  private static @Nullable Index primary(TableSchema schema) {
    return schema.indexes().stream()
        .filter(index -> index.isPrimary() && index.unique())
        .findFirst()
        .orElse(null);
  }
}
