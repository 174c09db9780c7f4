package io.quire.router.write.unique;

import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.Column;
import io.quire.router.schema.UniqueKey;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The value that a row is about to have in a unique key.
 *
 * @param row it has at least the key's inputs
 * @param leftOut the numbers of the tables in which probes are not to look for it
 */
public record KeyValue(KeySql key, RowChange change, Row row, Set<Integer> leftOut) {
  /** What some rows bring to a physical table that did not have it from them before. */
  public static List<KeyValue> of(
      ShardedTable table, List<UniqueKey> keys, List<RowChange> changes) {
    List<KeyValue> values = new ArrayList<>();
    for (UniqueKey key : keys) {
      KeySql sql = new KeySql(table, key);
      for (RowChange change : changes) {
        Row after = change.after();
        if (after == null || !hasValue(table, sql, change, after)) {
          continue;
        }
        KeyValue value = new KeyValue(sql, change, after, Set.of());
        if (!value.isKept()) {
          values.add(value);
        } else if (change.moves()) {
          values.add(value.without(change.part()));
        }
      }
    }
    return values;
  }

  /** NULL equals nothing, and a generated id is unique by itself. */
  private static boolean hasValue(ShardedTable table, KeySql sql, RowChange change, Row row) {
    Column id = change.generatesId() ? table.autoIncrement() : null;
    return (id == null || !sql.key().holds(id)) && !sql.hasNull(row);
  }

  /** Whether the row has had this very value all along. */
  boolean isKept() {
    Row before = change.before();
    return before != null
        && key.inputs().stream().allMatch(each -> before.constant(each).equals(row.constant(each)));
  }

  TableShard target() {
    return change.destination();
  }

  /** The row's former self, if it lies in this table and would be taken for a duplicate. */
  @Nullable Row formerIn(TableShard part) {
    Row before = change.before();
    return before != null && part.equals(change.part()) && !key.hasNull(before) ? before : null;
  }

  KeyValue without(TableShard part) {
    Set<Integer> more = new HashSet<>(leftOut);
    more.add(part.position());
    return new KeyValue(key, change, row, more);
  }

  /** The physical tables that can hold it, before any lookup index is asked. */
  public List<TableShard> candidates() {
    List<TableShard> all = key.spansTables() ? key.table().parts() : List.of(target());
    return leftOut.isEmpty()
        ? all
        : all.stream().filter(part -> !leftOut.contains(part.position())).toList();
  }
}
