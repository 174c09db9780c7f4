package io.quire.control.tracker;

import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.ServerSession;
import io.quire.router.metadata.TableCreateTimes;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Notices tables that were altered, swapped or given triggers behind the gateway, and has them
 * served as they now are. It asks each server two questions a round.
 */
public final class SchemaPoller {

  private final ShardMap map;
  private final SchemaRefresher refresher;
  private final List<PhysicalTable> tables;
  private final ServerSession session;

  /** Empty at first, so that the first round sees what has changed since the schema was loaded. */
  private final Map<PhysicalTable, String> seen = new HashMap<>();

  private SchemaPoller(
      Scheduler scheduler, ShardMap map, LiveCatalog live, List<PhysicalTable> tables) {
    this.map = map;
    this.refresher = new SchemaRefresher(scheduler.vertx(), map, live);
    this.tables = tables;
    this.session = new ServerSession(scheduler, tables.get(0).database());
  }

  /** Starts one for each server. They end with the scheduler. */
  public static void start(Scheduler scheduler, ShardMap map, LiveCatalog live) {
    Workers workers = scheduler.serverWorkers("schema poll");
    for (List<PhysicalTable> tables :
        map.tables().values().stream()
            .flatMap(rule -> rule.physical().stream())
            .distinct()
            .collect(Collectors.groupingBy(PhysicalTable::server))
            .values()) {
      SchemaPoller poller = new SchemaPoller(scheduler, map, live, tables);
      scheduler
          .job(
              () ->
                  workers
                      .run(poller.session, poller::poll)
                      .onFailure(ignored -> poller.session.disconnect()))
          .every(map.timeouts().schemaPoll());
    }
  }

  private void poll() {
    TableCreateTimes createTimes =
        new Dictionary(session.connection())
            .createTimes(
                tables.stream().map(PhysicalTable::database).toList(),
                tables.stream().map(PhysicalTable::name).toList());
    Map<List<String>, String> triggers =
        new Dictionary(session.connection())
            .usersTriggerStamps(tables.stream().map(PhysicalTable::database).toList());
    Map<PhysicalTable, String> changed = new HashMap<>();
    for (PhysicalTable table : tables) {
      String now =
          createTimes.of(table.database(), table.name())
              + (createTimes.isRecent(table) ? " or later" : "")
              + triggers.getOrDefault(List.of(table.database().name(), table.name()), "");
      if (!now.equals(seen.get(table))) {
        changed.put(table, now);
      }
    }
    Set<PhysicalTable> unsettled = new HashSet<>();
    for (TableRule rule : map.tables().values()) {
      List<PhysicalTable> own = rule.physical().stream().filter(changed::containsKey).toList();
      if (!own.isEmpty()
          && (Thread.currentThread().isInterrupted() || !refresher.follow(rule, own))) {
        unsettled.addAll(own);
      }
    }
    changed.keySet().removeAll(unsettled);
    seen.putAll(changed);
  }
}
