package io.quire.router.write.unique;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Expression;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.UniqueKey;
import io.quire.router.txn.Steps;
import io.quire.router.write.DmlRoute;
import io.quire.router.write.Row;
import io.quire.router.write.StoredConstants;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Finds the physical table of the one row that a WHERE clause names by a unique key without the
 * shard key. It reads the newest commits and locks nothing, so the row may be gone by the next
 * moment.
 */
public record RowLocator(KeySql key, Row value) {
  /** Null unless the statement fixes such a key. */
  public static @Nullable RowLocator of(Dml dml, ShardedTable table, Variables session) {
    Map<Column, Expression> fixed = DmlRoute.fixedColumns(dml, table);
    StoredConstants stored = new StoredConstants(session);
    for (UniqueKey each : table.spanningKeys()) {
      KeySql key = new KeySql(table, each, true);
      List<String> constants =
          key.inputs().stream()
              .map(
                  column -> fixed.containsKey(column) ? stored.of(column, fixed.get(column)) : null)
              .filter(constant -> constant != null && !constant.equals("NULL"))
              .toList();
      if (!key.hasExpression() && constants.size() == key.inputs().size()) {
        return new RowLocator(key, new Row(key.inputs(), constants));
      }
    }
    return null;
  }

  /** Those of some tables that have the value. Several do only for duplicates from before. */
  public Future<List<TableShard>> among(List<TableShard> parts, Execution execution) {
    String where = " WHERE " + key.entry(value);
    return Steps.together(
            KeyProbe.byServer(parts).entrySet(),
            each ->
                new KeyProbe(execution)
                    .ask(
                        each.getKey(),
                        each.getValue().stream()
                            .map(
                                part -> "SELECT " + part.position() + " FROM " + part.sql() + where)
                            .collect(joining(" UNION ALL "))))
        .map(
            all ->
                all.stream()
                    .flatMap(List::stream)
                    .map(row -> key.table().parts().get((int) row.number(0)))
                    .toList());
  }
}
