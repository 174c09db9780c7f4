package io.quire.router.write;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeyGraph;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.schema.Column;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the rows of an UPDATE or DELETE that can share a statement, as their order cannot matter.
 */
record RowSets(ShardedTable table, Catalog catalog) {
  /** Longer lists of alternatives cost MySQL's optimizer more than they save. */
  private static final int MOST_ROWS = 200;

  /** What the rows of a set have in common. */
  private record Alike(int part, Map<Column, String> assigned) {}

  /** Each set lies in one physical table. They are to be written in this order. */
  List<List<RowChange>> of(List<RowChange> rows) {
    if (rows.size() < 2 || !mayShare(rows)) {
      return rows.stream().map(List::of).toList();
    }
    List<List<RowChange>> sets = new ArrayList<>();
    Map<Alike, List<RowChange>> open = new HashMap<>();
    Alike latest = null;
    for (RowChange row : rows) {
      Alike alike = new Alike(row.part().position(), row.moves() ? Map.of() : assigned(row));
      List<RowChange> set = open.get(alike);
      // Moved rows are inserted in order, and the first that is a duplicate names the error.
      if (set == null || set.size() == MOST_ROWS || (row.moves() && !alike.equals(latest))) {
        set = new ArrayList<>();
        open.put(alike, set);
        sets.add(set);
      }
      set.add(row);
      latest = alike;
    }
    return sets;
  }

  /** What an update must set. Not every JSON value survives being written again. */
  Map<Column, String> assigned(RowChange row) {
    Row after = row.after();
    Map<Column, String> assigned = new LinkedHashMap<>();
    for (Column column : table.schema().columns()) {
      if (after != null
          && !column.isGenerated()
          && (column.changesByItself() || row.changes(column))) {
        assigned.put(column, after.constant(column));
      }
    }
    return assigned;
  }

  /** For the statement of a set, for which MySQL might read and lock all of a small table. */
  static String hint(List<RowChange> set) {
    String name = SqlBuilder.quoted(set.get(0).part().table().name());
    return set.size() == 1 || name.contains("*/") ? "" : "/*+ INDEX(" + name + " `PRIMARY`) */ ";
  }

  private boolean hasPrimaryKey() {
    return table.change() == null
        && table.parts().stream().noneMatch(part -> part.schema().primaryKey().isEmpty());
  }

  boolean mayShare(List<RowChange> rows) {
    if (!hasPrimaryKey() || !table.triggers().all().isEmpty()) {
      return false;
    }
    ForeignKeyGraph graph = ForeignKeyGraph.of(catalog);
    RowChange first = rows.get(0);
    if (first.after() == null) {
      return !graph.dependsOnOrder(ForeignKeyGraph.Change.delete(table.name()));
    }
    if (first.moves()) {
      // No row then leaves the table that the others go to, and so none makes room for another.
      return rows.stream()
          .allMatch(
              row -> row.moves() && row.destination().position() == first.destination().position());
    }
    List<Column> changed =
        table.schema().columns().stream()
            .filter(column -> rows.stream().anyMatch(row -> row.changes(column)))
            .toList();
    return rows.stream().noneMatch(RowChange::moves)
        && table.schema().uniqueKeys().stream()
            .noneMatch(key -> changed.stream().anyMatch(key::dependsOn))
        && graph
            .affectedKeys(
                ForeignKeyGraph.Change.update(
                    table.name(), changed.stream().map(Column::name).toList()))
            .isEmpty();
  }
}
