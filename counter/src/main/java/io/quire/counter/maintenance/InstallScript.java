package io.quire.counter.maintenance;

import io.quire.counter.store.CounterDefinition;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.InstallRecords;
import io.quire.counter.store.Triggers;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnections;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * The DDL that install would send, as a script for the {@code mysql} client. It changes nothing.
 */
public final class InstallScript {
  private final ShardMap map;
  private final AdminConnections connections;
  private final Consumer<String> out;
  private final OrphanTriggers orphans;
  private final Set<Database> begun = new HashSet<>();
  private final Set<PhysicalTable> done = new HashSet<>();

  public InstallScript(ShardMap map, AdminConnections connections, Consumer<String> out) {
    this.map = map;
    this.connections = connections;
    this.out = out;
    this.orphans = new OrphanTriggers(connections);
    out.accept(
        "-- Send each section to its own server. A statement that gives error 1205 has changed nothing;");
    out.accept(
        "-- send it again. Then run install, which keeps these triggers and counts the rows.");
  }

  public void add(ShardedTable table, Predicate<PhysicalTable> chosen) {
    Map<Database, List<String>> sections = new LinkedHashMap<>();
    for (TableShard part : table.parts()) {
      TableCounter counter = new TableCounter(part.table(), connections);
      if (chosen.test(part.table())
          && !Replication.of(connections.to(part.table().database())).feeds(part.table())
          && !counter.triggers().wouldMissCascades()
          && !Counters.isCountedForAnother(map, table, part)
          && done.add(part.table())) {
        List<String> section =
            sections.computeIfAbsent(part.table().database(), database -> new ArrayList<>());
        section.addAll(statements(part.table(), counter, CounterLayout.of(map, table, part)));
      }
    }
    sections.forEach(
        (database, statements) ->
            print(
                database,
                begun.add(database)
                    ? new CounterTables(connections.to(database)).createSql()
                    : List.of(),
                statements));
  }

  /** Adds DDL that needs none of the counters' tables. */
  public void add(Map<Database, List<String>> sections) {
    sections.forEach((database, statements) -> print(database, List.of(), statements));
  }

  private List<String> statements(PhysicalTable table, TableCounter counter, CounterLayout layout) {
    Set<String> ddl = new LinkedHashSet<>();
    orphans.of(table).forEach(orphan -> ddl.add(Triggers.dropSql(orphan.name())));
    if (!counter.isMade(layout)) {
      ddl.addAll(counter.triggers().dropSql());
      if (counter.unlogged().exist()) {
        ddl.add(InstallRecords.confineSql(table.name()));
      }
      ddl.add(CounterDefinition.dropSql(List.of(table.name())));
      ddl.addAll(new CounterDefinition(table.name(), layout).createSql());
      ddl.addAll(counter.triggers().createSql(layout));
    }
    List<String> all = new ArrayList<>();
    if (!ddl.isEmpty() && counter.ready() != null) {
      all.add(CounterTables.unreadySql(table.name()));
    }
    all.addAll(ddl);
    return all;
  }

  private void print(Database database, List<String> tables, List<String> statements) {
    if (tables.isEmpty() && statements.isEmpty()) {
      return;
    }
    out.accept("");
    out.accept("-- Shard " + database.label() + " on " + database.server());
    out.accept("USE " + SqlBuilder.quoted(database.name()) + ";");
    out.accept(
        "SET NAMES utf8mb4, SESSION sql_mode = 'NO_ENGINE_SUBSTITUTION', lock_wait_timeout = 1;");
    tables.forEach(sql -> out.accept(sql + ";"));
    out.accept("DELIMITER ;;");
    statements.forEach(sql -> out.accept(sql + ";;"));
    out.accept("DELIMITER ;");
  }
}
