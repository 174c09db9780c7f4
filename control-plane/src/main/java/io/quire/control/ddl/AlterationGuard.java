package io.quire.control.ddl;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.TableReader;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.MapException;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import java.util.Map;
import java.util.Objects;

/** Refuses an alteration that would misplace rows, repeat ids, or leave the map wrong. */
record AlterationGuard(ShardMap map, AdminConnections connections, ShardedTable table) {
  void requireNamesKept(Alteration alteration, TableSchema after) {
    for (String name : alteration.retiredColumns().keySet()) {
      if (after.column(name) != null) {
        throw TableErrors.unsafeAlteration(
            table.name(),
            "gives the name " + name + " to another column, so it would mean two things meanwhile",
            "Send it as two statements.");
      }
    }
  }

  /** Judges by definitions alone. */
  void requireSafe(TableSchema after) {
    if (!table.isBroadcast()) {
      requireKeyKept(after);
    }
    try {
      requireServable(after);
    } catch (MapException disagreement) {
      throw TableErrors.unsafeAlteration(
          table.name(), "disagrees with the map", disagreement.forClients());
    }
  }

  private void requireKeyKept(TableSchema after) {
    Column key = key();
    Column newKey = after.column(key.name());
    if (newKey == null || !TableReader.placesAlike(key, newKey)) {
      throw TableErrors.unsafeAlteration(
          table.name(),
          "changes the shard key %s from %s to %s, which could leave rows in the wrong tables"
              .formatted(
                  key.name(), key.definition(), newKey == null ? "nothing" : newKey.definition()),
          "A key may only be widened. For anything else, copy the rows to a new table.");
    }
  }

  /** Each physical table would number its own rows from 1. Ask once no insert can do so too. */
  void requireNoRowsToNumber(Alteration alteration, TableSchema after) {
    Column id = after.columns().stream().filter(Column::isAutoIncrement).findFirst().orElse(null);
    if (id == null
        || table.isBroadcast()
        || (table.rule().ids() == TableRule.Ids.SHARD && !key().isNamed(id.name()))) {
      return;
    }
    Column old =
        table
            .schema()
            .column(
                alteration.retiredColumns().entrySet().stream()
                    .filter(renamed -> id.isNamed(renamed.getValue()))
                    .map(Map.Entry::getKey)
                    .findFirst()
                    .orElse(id.name()));
    if (old != null && old.isAutoIncrement()) {
      return;
    }
    String lacksId =
        old == null ? "" : " WHERE COALESCE(" + SqlBuilder.quoted(old.name()) + ", 0) = 0";
    for (TableShard part : table.parts()) {
      String any = "SELECT 1 FROM " + part.sql() + lacksId + " LIMIT 1";
      if (!connections.to(part.table().database()).scan(any).isEmpty()) {
        throw TableErrors.unsafeAlteration(
            table.name(),
            "would have each physical table number its own rows in " + id.name(),
            "Give every row a value in that column, and then make it AUTO_INCREMENT.");
      }
    }
  }

  /** Whether the key's values could be converted, which must then fail instead. */
  boolean touchesKey(TableSchema before, TableSchema after) {
    return !table.isBroadcast()
        && !Objects.equals(before.column(key().name()), after.column(key().name()));
  }

  private void requireServable(TableSchema after) {
    TableReader reader = new TableReader(map, connections);
    reader.validate(table.rule(), after);
    for (TableRule union : map.sharing(table.rule())) {
      if (union.method() == TableRule.Method.UNION) {
        Map<PhysicalTable, TableSchema> found = reader.existing(union);
        table.rule().physical().forEach(physical -> found.replace(physical, after));
        if (found.size() == union.physical().size()) {
          reader.describe(union, found, true);
        }
      }
    }
  }

  private Column key() {
    return requireNonNull(table.placement()).keyType().column();
  }
}
