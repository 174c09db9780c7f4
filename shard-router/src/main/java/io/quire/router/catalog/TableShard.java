package io.quire.router.catalog;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.Server;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TableSchema;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One physical table of a sharded table.
 *
 * @param position its place in the map's list, which breaks ties in every order
 * @param casts by column name, the SQL that gives a union's column the union's type
 */
public record TableShard(
    int position, PhysicalTable table, TableSchema schema, Map<String, String> casts) {
  public Server server() {
    return table.server();
  }

  /** Its full name for SQL. */
  public String sql() {
    return SqlBuilder.quoted(table.database().name()) + "." + SqlBuilder.quoted(table.name());
  }

  /** The index that gives its rows in the order of these columns of the logical table. */
  public @Nullable Index indexOrderedBy(List<Column> key) {
    return isCast(key) ? null : schema.indexOrderedBy(key);
  }

  /** As {@link TableSchema#indexFor}, for columns of the logical table. */
  public @Nullable Index indexFor(List<SortKey> order, List<Column> fixed) {
    return !casts.isEmpty()
            && (isCast(order.stream().map(SortKey::column).toList()) || isCast(fixed))
        ? null
        : schema.indexFor(order, fixed);
  }

  /** What must follow these keys in an ORDER BY. See {@link TableSchema#endOfDescendingOrder}. */
  public String endOfOrder(List<SortKey> order) {
    return order.stream().anyMatch(SortKey::descending)
        ? schema.endOfDescendingOrder(order.stream().map(SortKey::column).toList())
        : "";
  }

  public boolean isUnique(List<Column> key) {
    return !isCast(key) && schema.isUnique(key);
  }

  private boolean isCast(List<Column> key) {
    return !casts.isEmpty() && key.stream().anyMatch(column -> casts.containsKey(column.name()));
  }

  @Override
  public String toString() {
    return table.toString();
  }
}
