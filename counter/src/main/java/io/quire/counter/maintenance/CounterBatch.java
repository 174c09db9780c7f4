package io.quire.counter.maintenance;

import static java.util.stream.Collectors.joining;

import io.quire.counter.store.CounterDefinition;
import io.quire.counter.store.CounterFingerprint;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTable;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.FingerprintRecords;
import io.quire.counter.store.InstallRecords;
import io.quire.counter.store.TriggerList;
import io.quire.counter.store.Triggers;
import io.quire.protocol.error.Errors;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.TableCreateTimes;
import io.quire.router.schema.TableSchema;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The counters of physical tables in one database that are created, emptied or dropped together. It
 * sends a few statements for all of them, where {@link TableCounter} sends dozens for each.
 */
final class CounterBatch {
  /** Bounds the size of a statement, and the tables that it opens. */
  private static final int MOST_TABLES = 256;

  private final AdminConnections connections;
  private final AdminConnection shard;
  private final Dictionary dictionary;
  private final CounterTables counters;
  private final List<PhysicalTable> tables;
  private final List<String> names;

  private CounterBatch(List<PhysicalTable> tables, AdminConnections connections) {
    this.connections = connections;
    this.shard = connections.to(tables.get(0).database());
    this.dictionary = new Dictionary(shard);
    this.counters = new CounterTables(shard);
    this.tables = tables;
    this.names = tables.stream().map(PhysicalTable::name).toList();
  }

  static List<CounterBatch> of(List<PhysicalTable> tables, AdminConnections connections) {
    List<CounterBatch> batches = new ArrayList<>();
    for (List<PhysicalTable> together :
        tables.stream()
            .collect(
                Collectors.groupingBy(
                    PhysicalTable::database, LinkedHashMap::new, Collectors.toList()))
            .values()) {
      for (int from = 0; from < together.size(); from += MOST_TABLES) {
        batches.add(
            new CounterBatch(
                together.subList(from, Math.min(together.size(), from + MOST_TABLES)),
                connections));
      }
    }
    return batches;
  }

  /** How those are counted whose counters are ready. */
  static Map<PhysicalTable, CounterLayout> ready(
      List<PhysicalTable> tables, AdminConnections connections) {
    Map<PhysicalTable, CounterLayout> ready = new HashMap<>();
    for (CounterBatch batch : of(tables, connections)) {
      batch
          .counters
          .ready(batch.names)
          .forEach(
              (name, layout) -> ready.put(new PhysicalTable(batch.shard.database(), name), layout));
    }
    return ready;
  }

  /** Holds these counters until they are released or the connections close. */
  CounterBatch locked() {
    String all =
        locks().map(lock -> lock.acquireSql(TableCounter.LOCK_SECONDS)).collect(joining(" AND "));
    if (!shard.value("SELECT " + all).equals("1")) {
      throw Errors.busy("Another install or recount is at work in " + shard.database().label());
    }
    return this;
  }

  void release() {
    shard.execute("DO " + locks().map(NamedLock::releaseSql).collect(joining(", ")));
  }

  /**
   * Starts counting tables that have just been made. Says whether it did, which it does not if
   * earlier tables of these names left counters or triggers, or a foreign key or replication is in
   * the way.
   */
  boolean install(Function<PhysicalTable, CounterLayout> layouts) {
    TriggerList earlier = TriggerList.in(shard, List.of(shard.database()));
    Replication replication = Replication.of(shard);
    if (tables.stream().anyMatch(table -> !earlier.writingFor(table).isEmpty())
        || anyObstacle(earlier, replication)
        || !counters.ready(names).isEmpty()) {
      return false;
    }
    // No gateway uses these tables yet, so the statements have nobody to step back for.
    counters.creating(
        () -> {
          shard.execute(CounterDefinition.dropSql(names));
          for (PhysicalTable table : tables) {
            CounterLayout layout = layouts.apply(table);
            new CounterDefinition(table.name(), layout).createSql().forEach(shard::execute);
            triggers(table).createSql(layout).forEach(shard::execute);
          }
        });
    markReady(layouts, replication);
    return true;
  }

  /**
   * Starts counting again after TRUNCATE. Says whether it did, which it does only if all tables are
   * empty and have just the tables and triggers that their layouts need.
   */
  boolean restart(Function<PhysicalTable, CounterLayout> layouts) {
    List<Dictionary.Trigger> found = dictionary.triggersOn(names);
    if (!tables.stream()
        .allMatch(table -> triggers(table).areExactly(layouts.apply(table), found))) {
      return false;
    }
    List<CounterDefinition> definitions =
        tables.stream()
            .map(table -> new CounterDefinition(table.name(), layouts.apply(table)))
            .toList();
    Map<String, TableSchema> schemas =
        dictionary.schemas(
            names.stream().flatMap(name -> CounterDefinition.namesOf(name).stream()).toList());
    Replication replication = Replication.of(shard);
    if (!definitions.stream().allMatch(definition -> definition.isAmong(schemas))
        || anyObstacle(TriggerList.in(shard, List.of(shard.database())), replication)
        || !counters.withRows(names).isEmpty()) {
      return false;
    }
    counters.creating(
        () -> definitions.forEach(definition -> definition.emptySql().forEach(shard::execute)));
    markReady(layouts, replication);
    return true;
  }

  private boolean anyObstacle(TriggerList triggers, Replication replication) {
    return tables.stream()
            .anyMatch(table -> !triggers.orphansOf(table).isEmpty() || replication.feeds(table))
        || dictionary.foreignKeysOf(names).stream().anyMatch(Dictionary.ForeignKey::cascades);
  }

  /** Only a table that someone has written directly meanwhile needs counting. */
  private void markReady(Function<PhysicalTable, CounterLayout> layouts, Replication replication) {
    new InstallRecords(shard)
        .write(
            tables.stream()
                .map(
                    table ->
                        InstallRecords.row(
                            table.name(), layouts.apply(table), replication.origin(table)))
                .toList(),
            true);
    // Before any row is read, so that a change from here on breaks them.
    TableCreateTimes createTimes =
        dictionary.createTimes(List.of(shard.database()), CounterFingerprint.withOwn(tables));
    TriggerList made = TriggerList.in(shard, List.of(shard.database()));
    List<Dictionary.Trigger> found = dictionary.triggersOn(names);
    Set<String> used = counters.withRowsOrDeltas(names);
    List<CounterTables.Ready> empty = new ArrayList<>();
    for (PhysicalTable table : tables) {
      CounterLayout layout = layouts.apply(table);
      if (used.contains(table.name()) || !triggers(table).areExactly(layout, found)) {
        new TableCounter(table, connections).reconcile(layout);
      } else {
        empty.add(
            new CounterTables.Ready(
                table.name(), layout, CounterFingerprint.of(table, createTimes, made)));
      }
    }
    if (!empty.isEmpty()) {
      counters.markReady(empty);
    }
  }

  void distrust() {
    counters.markUnready(names);
  }

  /**
   * Readers stop believing the counters first, and only then do writers stop keeping them. Orphan
   * triggers must be gone, since they would fail their writers without the counter's table.
   */
  void remove() {
    distrust();
    for (Dictionary.Trigger trigger :
        dictionary.triggersNamed(
            tables.stream().flatMap(table -> triggers(table).names().stream()).toList())) {
      new LockRetryingDdl(shard, trigger.table()).execute(Triggers.dropSql(trigger.name()));
    }
    FingerprintRecords.remove(shard, names);
    new InstallRecords(shard).remove(names);
    TableCreateTimes made =
        dictionary.createTimes(
            List.of(shard.database()), names.stream().map(CounterTable::name).toList());
    List<String> counted =
        names.stream()
            .filter(name -> !made.of(shard.database(), CounterTable.name(name)).isEmpty())
            .toList();
    if (!counted.isEmpty()) {
      new LockRetryingDdl(shard, CounterTable.name(counted.get(0)))
          .execute(CounterDefinition.dropSql(counted));
    }
  }

  private Triggers triggers(PhysicalTable table) {
    return new Triggers(shard, table.name());
  }

  private Stream<NamedLock> locks() {
    return tables.stream().map(TableCounter::lockOf);
  }
}
