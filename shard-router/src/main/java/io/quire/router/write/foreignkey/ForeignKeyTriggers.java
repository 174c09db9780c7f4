package io.quire.router.write.foreignkey;

import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.ddl.Ddl.Trigger.Event;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ForeignKeyGraph;
import io.quire.router.catalog.ForeignKeyGraph.Change;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import java.util.List;
import java.util.Set;

/** What users' triggers mean for foreign keys. InnoDB's cascades fire none. */
final class ForeignKeyTriggers {
  private ForeignKeyTriggers() {}

  static List<TableTriggers.Trigger> firedBy(Change change, Catalog catalog) {
    return catalog.triggersOf(change.table()).on(change.deletes() ? Event.DELETE : Event.UPDATE);
  }

  /** Whether a write of the gateway's own would fire one, whatever it did. */
  static boolean cannotBeSkipped(Change change, Catalog catalog) {
    return !firedBy(change, catalog).stream().allMatch(TableTriggers.Trigger::skippable);
  }

  /** The columns that an update's triggers may set. */
  static List<String> setByUpdate(ShardedTable table, Catalog catalog) {
    List<TableTriggers.Trigger> triggers = catalog.triggersOf(table.name()).on(Event.UPDATE);
    return table.schema().columns().stream()
        .map(Column::name)
        .filter(column -> triggers.stream().anyMatch(trigger -> trigger.sets(column)))
        .toList();
  }

  /** Refuses a write in which a trigger would change a key after the gateway has seen to it. */
  static void refuseSettingKeys(Modification statement, ShardedTable table, Catalog catalog) {
    TableTriggers triggers = catalog.triggersOf(table.name());
    if (triggers.all().isEmpty()) {
      return;
    }
    ForeignKeyGraph graph = ForeignKeyGraph.of(catalog);
    Set<Event> events = TableTriggers.eventsOf(statement);
    for (ForeignKey key : graph.checkedKeys(table.name())) {
      triggers.requireNotSet(events, sources(table, key.childColumns()), role(key));
    }
    for (ForeignKey key : catalog.foreignKeys().toParent(table.name())) {
      if (events.contains(Event.UPDATE)
          && graph.reachesGatewayKey(Change.update(table.name(), key.parentColumns()), key)) {
        triggers.requireNotSet(
            Set.of(Event.UPDATE), sources(table, key.parentColumns()), role(key));
      }
    }
  }

  /** A generated column may depend on any other. */
  private static List<String> sources(ShardedTable table, List<String> columns) {
    return KeyedTables.columns(table, columns).stream().anyMatch(Column::isGenerated)
        ? table.schema().columns().stream().map(Column::name).toList()
        : columns;
  }

  private static String role(ForeignKey key) {
    return "the foreign key " + key.name();
  }
}
