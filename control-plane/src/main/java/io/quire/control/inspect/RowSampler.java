package io.quire.control.inspect;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.sharding.KeyType;
import io.quire.router.sharding.Placement;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Checks some rows of each physical table against the map, before the map is believed. */
final class RowSampler {
  private static final int ROWS_FROM_EACH_END = 500;

  private RowSampler() {}

  static void requireWellPlaced(ShardedTable table, AdminConnections connections) {
    Placement placement = table.placement();
    if (placement == null) {
      return;
    }
    for (TableShard part : table.parts()) {
      for (String order : orders(part, placement.keyType().column())) {
        check(table, part, order + " LIMIT " + ROWS_FROM_EACH_END, connections);
      }
    }
  }

  /**
   * Refuses the map if any row is misplaced, and says whether that many rows were enough to tell.
   * The locks wait for writers that began under another map.
   */
  static boolean checkAll(ShardedTable table, int mostRows, AdminConnections connections) {
    String byKey =
        " ORDER BY "
            + SqlBuilder.quoted(requireNonNull(table.placement()).keyType().column().name());
    int left = mostRows;
    for (TableShard part : table.parts()) {
      if (table.rule().method() == TableRule.Method.RANGE) {
        boolean indexed =
            part.indexOrderedBy(List.of(requireNonNull(table.placement()).keyType().column()))
                != null;
        // Without an index the locks would cover the whole table.
        String first = indexed ? " LIMIT 1 LOCK IN SHARE MODE" : " LIMIT 1";
        check(table, part, byKey + first, connections);
        check(table, part, byKey + " DESC" + first, connections);
      } else {
        left -= check(table, part, " LIMIT " + (left + 1) + " LOCK IN SHARE MODE", connections);
        if (left < 0) {
          return false;
        }
      }
    }
    return true;
  }

  /** Gives the number of rows that it saw. */
  private static int check(
      ShardedTable table, TableShard part, String which, AdminConnections connections) {
    Placement placement = requireNonNull(table.placement());
    KeyType type = placement.keyType();
    String name = SqlBuilder.quoted(type.column().name());
    String readable = type.column().kind() == TypeKind.BYTES ? "HEX(%s)" : "QUOTE(%s)";
    List<AdminConnection.Row> rows =
        connections
            .to(part.table().database())
            .rows(
                "SELECT %s, %s FROM %s%s"
                    .formatted(type.shownSql(), readable.formatted(name), part.sql(), which));
    for (AdminConnection.Row row : rows) {
      TableShard expected = table.parts().get(placement.tableOf(type.ofShown(row.textOrNull(0))));
      if (expected.position() != part.position()) {
        throw table
            .rule()
            .lineOf("method")
            .refuse(
                "%s holds a misplaced row: this map looks for %s = %s in %s."
                    .formatted(part, type.column().name(), row.text(1), expected),
                "Correct the method, the key or the order of physical, or read the tables as a union.");
      }
    }
    return rows.size();
  }

  /** Both ends of the primary key, and of the shard key where an index makes that cheap. */
  private static List<String> orders(TableShard part, Column key) {
    Stream<String> first = part.schema().primaryKey().stream().limit(1);
    Stream<String> indexed =
        part.indexOrderedBy(List.of(key)) == null
            ? Stream.of()
            : Stream.of(key.name().toLowerCase(Locale.ROOT));
    List<String> orders =
        Stream.concat(first, indexed)
            .distinct()
            .map(name -> " ORDER BY " + SqlBuilder.quoted(name))
            .flatMap(order -> Stream.of(order, order + " DESC"))
            .toList();
    return orders.isEmpty() ? List.of("") : orders;
  }
}
