package io.quire.router.planner;

import io.quire.protocol.error.Errors;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import org.jspecify.annotations.Nullable;

/**
 * A table that a statement names.
 *
 * @param sharded null if all its rows are in home
 */
public record Relation(String name, TableSchema schema, @Nullable ShardedTable sharded) {
  public boolean isUnion() {
    return sharded != null && sharded.isUnion();
  }

  /** A column that MySQL has accepted for it. */
  public Column column(String columnName) {
    Column column = schema.column(columnName);
    if (column == null) {
      throw Errors.tableUnavailable(
          name, "not all its physical tables have the column " + columnName + " yet.");
    }
    return column;
  }

  static Relation of(ShardedTable table) {
    return new Relation(table.name(), table.schema(), table.isBroadcast() ? null : table);
  }
}
