package io.quire.counter.maintenance;

import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTables;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** What {@code check} and {@code serve} say of counters that do less than the map asks for. */
public final class CounterNotices {
  private final ShardedTable table;
  private final List<String> notices = new ArrayList<>();

  private CounterNotices(ShardedTable table) {
    this.table = table;
  }

  /** Blocks, and changes nothing. */
  public static List<String> on(ShardMap map, ShardedTable table, AdminConnections connections) {
    CounterNotices found = new CounterNotices(table);
    if (table.rule().counter()) {
      found.examine(map, connections);
    } else if (table.rule().cache()) {
      found.add("cache: true has no effect on a table without counters.");
    }
    return found.notices;
  }

  private void examine(ShardMap map, AdminConnections connections) {
    table.countBy().stream()
        .filter(CounterLayout::mayHideMembers)
        .forEach(
            column ->
                add(
                    "filters on %s scan, since MySQL shows a \"?\" in its members, which may stand for another character."
                        .formatted(column.name())));
    Map<PhysicalTable, CounterLayout> layouts =
        CounterBatch.ready(table.rule().physical(), connections);
    Map<PhysicalTable, String> scanned = scanned(layouts, connections);
    for (TableShard part : table.parts()) {
      CounterLayout ready = layouts.get(part.table());
      if (scanned.containsKey(part.table())) {
        add("%s is scanned: %s.".formatted(part, scanned.get(part.table())));
      } else if (ready != null) {
        compare(part, ready, CounterLayout.of(map, table, part));
      }
    }
  }

  /** Why each is scanned that format 1 or replication keeps from being counted. */
  private Map<PhysicalTable, String> scanned(
      Map<PhysicalTable, CounterLayout> layouts, AdminConnections connections) {
    Map<PhysicalTable, String> reasons = new HashMap<>();
    Dictionary.namesByDatabase(table.rule().physical())
        .forEach(
            (database, names) -> {
              AdminConnection shard = connections.to(database);
              Replication replication = Replication.of(shard);
              List<PhysicalTable> ready = new ArrayList<>();
              for (String name : names) {
                PhysicalTable physical = new PhysicalTable(database, name);
                if (layouts.containsKey(physical)) {
                  ready.add(physical);
                } else if (replication.feeds(physical)) {
                  reasons.put(physical, Replication.NO_TRIGGERS);
                }
              }
              reasons.putAll(replication.flawsOf(ready, shard));
              for (String name : new CounterTables(shard).inFirstFormat(names)) {
                reasons.putIfAbsent(
                    new PhysicalTable(database, name),
                    "its counter is in an earlier release's format. Run install to migrate it");
              }
            });
    return reasons;
  }

  private void compare(TableShard part, CounterLayout ready, CounterLayout wanted) {
    boolean needed = !table.isUnion() || !wanted.countBy().isEmpty();
    if (needed && !ready.countBy().equals(wanted.countBy())) {
      add(
          "the counter of %s is not kept by the columns that count_by lists now, so filters on them scan. Run install%s."
              .formatted(part, shared("count_by")));
    }
    if (!ready.signatures().containsAll(wanted.signatures())) {
      add(
          "the counter of %s does not rank all orders that page_key and sort_by give now, so their deep pages probe. Run install%s."
              .formatted(part, shared("orders")));
    }
    if (table.rule().cache() && !ready.countsWrites()) {
      add(
          "the triggers of %s were made without cache: true, so nothing of it is cached. Run install."
              .formatted(part));
    }
  }

  private String shared(String setting) {
    return table.isUnion() ? ", with the same " + setting + " for all tables that share it" : "";
  }

  private void add(String notice) {
    notices.add(table.name() + ": " + notice);
  }
}
