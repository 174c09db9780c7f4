package io.quire.control.ddl;

import io.quire.control.inspect.KeyValues;
import io.quire.control.inspect.SchemaFingerprint;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.schema.Column;
import io.quire.router.schema.UniqueKey;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * The unique keys across physical tables under which an ALTER TABLE may make two rows equal: those
 * that it adds, and those whose columns it converts. No physical table would notice that alone.
 */
record NewUniqueKeys(
    ShardedTable table, Alteration alteration, SchemaFingerprint before, SchemaFingerprint after) {

  List<UniqueKey> keys() {
    return table.spanningKeysOf(after.schema()).stream()
        .filter(key -> !holdsAlready(key) && !isAlwaysNull(key))
        .toList();
  }

  /**
   * Blocks, and throws MySQL's error for a duplicate. Ask once all gateways have paused the writes.
   *
   * @param parts the physical tables, each with the schema that it has now
   */
  void requireDistinct(
      List<TableShard> parts,
      Alteration.Sender client,
      ShardMap map,
      AdminConnections connections) {
    if (keys().isEmpty()) {
      return;
    }
    String wait = client.variable("lock_wait_timeout");
    long seconds = wait == null ? AdminConnection.LOCK_WAIT_SECONDS : Long.parseLong(wait);
    String zone = client.variable("time_zone");
    KeyValues.Conversion conversion =
        new KeyValues.Conversion(
            this::oldName,
            Objects.requireNonNullElse(client.variable("sql_mode"), "").contains("STRICT_"),
            zone == null ? "DEFAULT" : SqlBuilder.literal(zone));
    try (AdminConnections own = connections.another()) {
      // An open transaction may have written rows that no scan would see.
      new DdlPrecheck(false, seconds, true).obtain(table.rule(), map, own);
      for (UniqueKey key : keys()) {
        try (KeyValues values = new KeyValues(table.name(), after, key, map.home(), own)) {
          parts.forEach(part -> values.addDistinct(part, conversion));
        }
      }
    }
  }

  /** Whether the table has a key of the same parts, whose values stay apart. */
  private boolean holdsAlready(UniqueKey key) {
    Set<UniqueKey.Part> parts = new HashSet<>();
    for (UniqueKey.Part part : key.parts()) {
      parts.add(new UniqueKey.Part(oldName(part.column()), part.prefix(), part.expression()));
    }
    // A wider type may change what an expression makes of a value.
    boolean computed =
        key.parts().stream().anyMatch(part -> !part.expression().isEmpty())
            || after.columnsBehind(key).stream().anyMatch(Column::isGenerated);
    return table.spanningKeysOf(before.schema()).stream()
            .anyMatch(old -> parts.equals(Set.copyOf(old.parts())))
        && after.columnsBehind(key).stream().allMatch(column -> keepsValues(column, computed));
  }

  private boolean keepsValues(Column column, boolean computed) {
    Column old = before.schema().column(oldName(column.name()));
    if (old == null || old.isGenerated() != column.isGenerated()) {
      return false;
    }
    if (column.isGenerated() && !before.lineOf(old).equals(after.lineOf(column))) {
      return false;
    }
    return old.definition().equals(column.definition()) || (!computed && widens(old, column));
  }

  /** Whether the new type holds each value of the old one, and compares them alike. */
  static boolean widens(Column old, Column wider) {
    if (old.kind() != wider.kind()
        || !Objects.equals(old.collation(), wider.collation())
        || (old.nullable() && !wider.nullable())) {
      return false;
    }
    if (old.columnType().equals(wider.columnType())) {
      return true;
    }
    boolean sameType = old.dataType().equals(wider.dataType());
    return switch (old.kind()) {
      case INTEGER ->
          old.dataType().endsWith("int")
              && wider.dataType().endsWith("int")
              && (old.isUnsigned() || !wider.isUnsigned())
              && wider.greatestInteger().compareTo(old.greatestInteger()) >= 0;
      case TEXT, BYTES -> sameType && wider.length() >= old.length();
      case DATETIME, TIMESTAMP, TIME -> sameType && wider.scale() >= old.scale();
      default -> false;
    };
  }

  /** A new column that starts as NULL, which no write can set until all tables have it. */
  private boolean isAlwaysNull(UniqueKey key) {
    return after.schema().columns().stream()
        .filter(column -> key.holds(column) && !before.schema().has(oldName(column.name())))
        .anyMatch(
            column ->
                column.extra().isEmpty()
                    && after
                        .lineOf(column)
                        .replaceFirst(" COMMENT '.*", "")
                        .endsWith(" DEFAULT NULL"));
  }

  /** In lower case. */
  private String oldName(String column) {
    return alteration.retiredColumns().entrySet().stream()
        .filter(renamed -> !column.isEmpty() && renamed.getValue().equalsIgnoreCase(column))
        .map(Map.Entry::getKey)
        .findFirst()
        .orElse(column.toLowerCase(Locale.ROOT));
  }
}
