package io.quire.control.inspect;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.ddl.Ddl.Trigger.Event;
import io.quire.router.catalog.ForeignKeys;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.schema.UniqueKey;
import io.quire.router.sharding.Placement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * For {@code check}: what each key adds to a write, and which writes the gateway would refuse for
 * the sake of a key.
 *
 * @param tables those of the map that can be served
 */
public record KeyReport(List<ShardedTable> tables, HomeObjects home) {
  /** Says nothing of keys that a physical table or InnoDB in home keeps alone, at no extra cost. */
  public List<String> lines() {
    List<String> lines = new ArrayList<>();
    for (ShardedTable table : tables) {
      table.spanningKeys().forEach(key -> lines.add(table.name() + ": " + cost(table, key)));
      repeatingKeys(table).forEach(line -> lines.add(table.name() + ": " + line));
      refusals(table.name(), table.triggers(), reliedOn(table), lines);
    }
    home.triggers().keySet().stream()
        .filter(name -> mapped(name) == null)
        .sorted()
        .forEach(name -> refusals(name, triggersOf(name), foreignKeyColumns(name), lines));
    for (ForeignKey key : home.foreignKeys().all()) {
      if (key.keptByGateway()) {
        lines.add(key.child() + ": " + cost(key));
        refusedCascade(
            key,
            key.onDelete(),
            key.onDelete() == ForeignKey.Action.CASCADE ? Event.DELETE : Event.UPDATE,
            "DELETE",
            lines);
        refusedCascade(key, key.onUpdate(), Event.UPDATE, "UPDATE", lines);
      }
    }
    return lines;
  }

  /** Blocks. The foreign keys that physical tables have of their own, which no gateway keeps. */
  public static List<String> onPhysicalKeys(ShardedTable table, AdminConnections connections) {
    if (table.placement() == null) {
      return List.of();
    }
    List<Dictionary.ForeignKey> keys = new ArrayList<>();
    Dictionary.namesByDatabase(table.rule().physical())
        .forEach(
            (database, names) ->
                keys.addAll(new Dictionary(connections.to(database)).foreignKeysOf(names)));
    return keys.stream()
        .limit(1)
        .map(
            first ->
                "%s: its physical tables have %s foreign %s of their own, such as %s on %s. InnoDB keeps each inside one server, and the gateway does not show it."
                    .formatted(
                        table.name(),
                        keys.size(),
                        keys.size() == 1 ? "key" : "keys",
                        first.name(),
                        first.table()))
        .toList();
  }

  private static String cost(ShardedTable table, UniqueKey key) {
    if (key.isMultiValued()) {
      return title(key)
          + " is multi-valued and lacks the shard key, so writes that set it are refused. Add the shard key to it.";
    }
    long servers = table.parts().stream().map(TableShard::server).distinct().count();
    Column id = table.globalId();
    LookupLayout lookups = LookupLayout.of(table.rule(), table.schema());
    return "%s lacks the shard key, so a write that sets it searches %s, on %s %s.%s"
        .formatted(
            title(key),
            lookups == null || lookups.indexOn(key).isEmpty()
                ? "all " + table.parts().size() + " physical tables"
                : "its lookup index",
            servers,
            servers == 1 ? "server" : "servers",
            id != null && key.holds(id) ? " A generated id costs nothing." : "");
  }

  private static List<String> repeatingKeys(ShardedTable table) {
    Placement placement = table.placement();
    if (placement == null || table.parts().size() < 2) {
      return List.of();
    }
    List<UniqueKey> kept = table.spanningKeys();
    return table.schema().uniqueKeys().stream()
        .filter(key -> !kept.contains(key) && !key.holds(placement.keyType().column()))
        .map(key -> title(key) + " holds only inside each physical table, as ids: shard asks.")
        .toList();
  }

  private static String title(UniqueKey key) {
    return "the unique key %s (%s)"
        .formatted(
            key.name(),
            key.parts().stream()
                .map(part -> part.isWholeColumn() ? part.column() : part.sql())
                .collect(joining(", ")));
  }

  private String cost(ForeignKey key) {
    return "the foreign key %s is kept by the gateway. A write that sets it locks the parent row, after a search of %s. Deleting a parent or changing its key searches %s."
        .formatted(
            key.name(),
            searched(key.parent(), key.parentColumns()),
            searched(key.child(), key.childColumns()));
  }

  private String searched(String name, List<String> columns) {
    ShardedTable table = mapped(name);
    Placement placement = table == null ? null : table.placement();
    if (table == null || placement == null) {
      return name + " in home";
    }
    return table.parts().size() == 1
            || columns.stream().anyMatch(placement.keyType().column()::isNamed)
        ? "one physical table of " + name
        : "all " + table.parts().size() + " physical tables of " + name;
  }

  /** The columns whose values the gateway must know before a write, each with the reason. */
  private Map<String, String> reliedOn(ShardedTable table) {
    Map<String, String> roles = new LinkedHashMap<>();
    Placement placement = table.placement();
    if (placement != null) {
      roles.put(placement.keyType().column().name(), "the shard key");
    }
    Column id = table.globalId();
    if (id != null) {
      roles.putIfAbsent(id.name(), "the generated id");
    }
    for (UniqueKey key : table.spanningKeys()) {
      key.inputs().forEach(name -> roles.putIfAbsent(name, "the unique key " + key.name()));
    }
    foreignKeyColumns(table.name()).forEach(roles::putIfAbsent);
    return roles;
  }

  private Map<String, String> foreignKeyColumns(String table) {
    Map<String, String> roles = new LinkedHashMap<>();
    ForeignKeys keys = home.foreignKeys();
    keys.ofChild(table).stream()
        .filter(ForeignKey::keptByGateway)
        .forEach(
            key ->
                key.childColumns()
                    .forEach(name -> roles.putIfAbsent(name, "the foreign key " + key.name())));
    return roles;
  }

  private static void refusals(
      String table, TableTriggers triggers, Map<String, String> roles, List<String> lines) {
    for (TableTriggers.Trigger trigger : inOrder(triggers)) {
      roles.entrySet().stream()
          .filter(role -> trigger.sets(role.getKey()))
          .findFirst()
          .ifPresent(
              role ->
                  lines.add(
                      "%s: %s is refused, since the trigger %s sets %s in %s. Set it in the statement, drop the trigger, and run check --rows."
                          .formatted(
                              table,
                              trigger.event(),
                              trigger.name(),
                              role.getKey(),
                              role.getValue())));
    }
  }

  private void refusedCascade(
      ForeignKey key, ForeignKey.Action action, Event inChild, String verb, List<String> lines) {
    inOrder(triggersOf(key.child())).stream()
        .filter(
            trigger ->
                action.changesChildren() && trigger.event() == inChild && !trigger.skippable())
        .findFirst()
        .ifPresent(
            trigger ->
                lines.add(
                    "%s: %s is refused where %s would cascade, since that would set off the trigger %s."
                        .formatted(key.parent(), verb, key.name(), trigger.name())));
  }

  private static List<TableTriggers.Trigger> inOrder(TableTriggers triggers) {
    return triggers.all().stream()
        .sorted(Comparator.comparing(TableTriggers.Trigger::name))
        .toList();
  }

  private TableTriggers triggersOf(String name) {
    ShardedTable table = mapped(name);
    return table != null
        ? table.triggers()
        : home.triggers().getOrDefault(name, TableTriggers.NONE);
  }

  private @Nullable ShardedTable mapped(String name) {
    return tables.stream().filter(table -> table.name().equals(name)).findFirst().orElse(null);
  }
}
