package io.quire.counter.lookup;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import io.quire.counter.maintenance.Throttle;
import io.quire.counter.store.Triggers;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.LookupLayout;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.NamedLock;
import io.quire.router.schema.TableSchema;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The upkeep of one table's lookup index in one database. Only one gateway or command has it at a
 * time. Readers always stop using it before any writer stops keeping it.
 */
final class ShardLookup {
  private static final int LOCK_SECONDS = 60;

  private final TableRule rule;
  private final AdminConnection shard;
  private final Dictionary dictionary;
  private final List<PhysicalTable> tables;
  private final EntryTable entries;
  private final NamedLock lock;

  ShardLookup(TableRule rule, Database database, AdminConnections connections) {
    this.rule = rule;
    this.shard = connections.to(database);
    this.dictionary = new Dictionary(shard);
    this.tables =
        rule.physical().stream().filter(each -> each.database().equals(database)).toList();
    this.entries = new EntryTable(shard, database, rule.name());
    this.lock = NamedLock.inDatabase("lookup of " + rule.name());
  }

  static List<ShardLookup> of(TableRule rule, AdminConnections connections) {
    return rule.physical().stream()
        .map(PhysicalTable::database)
        .distinct()
        .map(database -> new ShardLookup(rule, database, connections))
        .toList();
  }

  List<PhysicalTable> tables() {
    return tables;
  }

  /** Whether it was installed and not uninstalled, whatever has become of it since. */
  boolean exists() {
    return entries.exists();
  }

  /** Whether the logical table has been created. */
  boolean isCreated() {
    return dictionary.has(tables.get(0).name());
  }

  NamedLock.Held lock() {
    return lock.acquire(
        shard,
        LOCK_SECONDS,
        () ->
            Errors.busy(
                "The lookup index of %s in %s is being built"
                    .formatted(rule.name(), shard.database().label())));
  }

  NamedLock.@Nullable Held tryLock() {
    return lock.tryAcquire(shard, 0);
  }

  void unlock() {
    lock.release(shard);
  }

  /** Makes the triggers that are missing or wrong. */
  void makeTriggers(Predicate<PhysicalTable> chosen) {
    Map<PhysicalTable, List<Change>> due = triggerChanges(chosen);
    shard.execute(entries.createSql());
    if (!due.isEmpty()) {
      entries.distrust(due.keySet());
    }
    due.values().forEach(changes -> changes.forEach(this::apply));
  }

  /** What {@link #makeTriggers} would send. */
  List<String> triggersSql(Predicate<PhysicalTable> chosen) {
    List<String> changes =
        triggerChanges(chosen).values().stream().flatMap(List::stream).map(Change::sql).toList();
    return changes.isEmpty()
        ? changes
        : Stream.concat(Stream.of(entries.createSql(), entries.withdrawSql()), changes.stream())
            .toList();
  }

  /** DDL, and the table for which it must wait. */
  private record Change(String table, String sql) {
    static Change dropping(String trigger, String table) {
      return new Change(table, Triggers.dropSql(trigger));
    }
  }

  private void apply(Change change) {
    new LockRetryingDdl(shard, change.table).execute(change.sql);
  }

  private Map<PhysicalTable, List<Change>> triggerChanges(Predicate<PhysicalTable> chosen) {
    Survey survey = new Survey(tables);
    Map<PhysicalTable, List<Change>> due = new LinkedHashMap<>();
    for (PhysicalTable table : tables.stream().filter(chosen).toList()) {
      LookupLayout layout = survey.obstacle(table) == null ? survey.layout(table) : null;
      List<Change> changes = new ArrayList<>();
      if (!survey.isKept(table)) {
        changes.addAll(survey.drops(table));
        if (layout != null) {
          new LookupTriggers(table.name())
              .createSql(layout)
              .forEach(sql -> changes.add(new Change(table.name(), sql)));
        }
      }
      if (!changes.isEmpty()) {
        due.put(table, changes);
      }
    }
    return due;
  }

  /**
   * Builds the entries of the tables whose triggers are in place and may have missed rows.
   *
   * @param report is told what became of each table
   * @return whether every chosen table is indexed
   */
  boolean build(
      Predicate<PhysicalTable> chosen,
      Throttle throttle,
      BiConsumer<PhysicalTable, String> report) {
    // Before any row is read, so that a change from here on breaks the fingerprints.
    Survey survey = new Survey(tables);
    EntryTable.Status status = entries.status();
    List<PhysicalTable> unbuilt =
        tables.stream().filter(table -> !survey.isBuilt(table, status)).toList();
    // What another map has installed is unbuilt here, and must be left as it is.
    List<PhysicalTable> due = unbuilt.stream().filter(chosen).filter(survey::isKept).toList();
    boolean changes = !due.isEmpty() || (unbuilt.isEmpty() && status.version() == null);
    if (changes) {
      entries.distrust(due);
    }
    if (due.size() == tables.size()) {
      entries.empty();
    }
    boolean complete = true;
    for (PhysicalTable table : tables.stream().filter(chosen).toList()) {
      LookupLayout layout = survey.layout(table);
      if (!unbuilt.contains(table)) {
        report.accept(table, "already indexed");
      } else if (layout != null && due.contains(table)) {
        long rows = new Backfill(shard, table.name(), layout, throttle).run();
        entries.record(table, survey.definitions.of(table, layout));
        report.accept(table, "indexed " + rows + " rows");
      } else {
        complete = false;
        report.accept(
            table,
            "not indexed, since "
                + requireNonNullElse(
                    survey.obstacle(table), "its triggers were dropped or changed"));
      }
    }
    if (changes) {
      entries.publish();
    }
    return complete;
  }

  /** Whether readers can use it. Changes nothing. */
  boolean isComplete() {
    EntryTable.Status status = entries.status();
    if (status.version() == null) {
      return false;
    }
    Survey survey = new Survey(tables);
    return tables.stream().allMatch(table -> survey.isBuilt(table, status));
  }

  void distrust(Collection<PhysicalTable> changed) {
    if (!changed.isEmpty()) {
      entries.distrust(changed);
    }
  }

  /** The tables that still have one of these incarnations. */
  List<PhysicalTable> withIncarnation(Set<String> wanted) {
    Map<String, String> recorded = entries.status().incarnations();
    return tables.stream()
        .filter(table -> wanted.contains(recorded.getOrDefault(table.name(), "")))
        .toList();
  }

  /** Drops the triggers that name a column which is gone, and so fail their table's writers. */
  void dropHarmfulTriggers() {
    Survey survey = new Survey(tables);
    for (PhysicalTable table : tables) {
      if (!survey.isKept(table) && Triggers.failWriters(shard, table.name(), survey.text(table))) {
        entries.distrust(List.of(table));
        survey.drops(table).forEach(this::apply);
      }
    }
  }

  /** Before an ALTER that changes or drops these columns, or changes rows without triggers. */
  void prepareAlter(PhysicalTable table, List<String> columns, boolean changesRows) {
    Survey survey = new Survey(List.of(table));
    String text = survey.text(table).toLowerCase(Locale.ROOT);
    boolean disturbed =
        columns.stream()
            .anyMatch(column -> text.contains(SqlBuilder.quoted(column).toLowerCase(Locale.ROOT)));
    LookupFingerprint recorded = entries.status().fingerprints().get(table.name());
    if (disturbed
        || changesRows
        || recorded == null
        || !recorded.tables().equals(survey.definitions.tablesDigest(table, rule.name()))) {
      entries.distrust(List.of(table));
    }
    if (disturbed) {
      survey.drops(table).forEach(this::apply);
    }
  }

  /** After Quire itself has altered a table and left its rows alone. It needs no map's lookup. */
  void renew(PhysicalTable table) {
    LookupFingerprint old = entries.status().fingerprints().get(table.name());
    Survey survey = new Survey(List.of(table));
    if (old != null && survey.bypassesTriggers(table) == null) {
      entries.record(
          table,
          new LookupFingerprint(
              old.layout(), old.triggers(), survey.definitions.tablesDigest(table, rule.name())));
    } else {
      entries.distrust(List.of(table));
    }
  }

  /** Drops these tables' triggers, and then the entries unless other triggers write them. */
  void remove(List<PhysicalTable> removed) {
    if (exists()) {
      entries.distrust(removed);
    }
    Survey survey = new Survey(removed);
    for (PhysicalTable table : removed) {
      if (new LookupTriggers(table.name()).names().stream().anyMatch(dictionary::hidesTrigger)) {
        throw TableErrors.triggersOutOfReach(table.toString());
      }
      survey.drops(table).forEach(this::apply);
    }
    String written = SqlBuilder.quoted(entries.name());
    if (dictionary.triggersIn(shard.database().name()).stream()
        .noneMatch(trigger -> trigger.body().contains(written))) {
      entries.drop();
    }
  }

  /** What the dictionary says of some of the tables, read once for all of them. */
  private final class Survey {
    private final LookupFingerprint.Definitions definitions;
    private final Map<String, TableSchema> schemas;
    private final List<Dictionary.Trigger> triggers;
    private final List<Dictionary.ForeignKey> foreignKeys;

    Survey(List<PhysicalTable> surveyed) {
      List<String> names = surveyed.stream().map(PhysicalTable::name).toList();
      definitions = LookupFingerprint.Definitions.read(shard, List.of(rule.name()), surveyed);
      schemas = dictionary.schemas(names);
      triggers = dictionary.triggersOn(names);
      foreignKeys = dictionary.foreignKeysOf(names);
    }

    @Nullable LookupLayout layout(PhysicalTable table) {
      TableSchema schema = schemas.get(table.name());
      return schema == null ? null : LookupLayout.of(rule, schema);
    }

    /** Why even new triggers could not keep its entries, or null. */
    @Nullable String obstacle(PhysicalTable table) {
      return layout(table) == null
          ? "it needs these columns, and a primary key of numbers, strings or times"
          : bypassesTriggers(table);
    }

    @Nullable String bypassesTriggers(PhysicalTable table) {
      if (definitions.createTimes().isPartitioned(table)) {
        return "a partition can be exchanged without firing triggers";
      }
      return foreignKeys.stream()
              .anyMatch(key -> key.cascades() && key.table().equalsIgnoreCase(table.name()))
          ? "a foreign key changes its rows without firing triggers"
          : null;
    }

    /** Whether every change of its rows now reaches its entries, and no other table's does. */
    boolean isKept(PhysicalTable table) {
      LookupLayout layout = layout(table);
      return layout != null
          && bypassesTriggers(table) == null
          && definitions.triggers().orphansOf(table).isEmpty()
          && new LookupTriggers(table.name()).areExactly(layout, triggers);
    }

    boolean isBuilt(PhysicalTable table, EntryTable.Status status) {
      LookupLayout layout = layout(table);
      return layout != null
          && definitions.of(table, layout).equals(status.fingerprints().get(table.name()));
    }

    String text(PhysicalTable table) {
      return new LookupTriggers(table.name())
          .among(triggers).stream().map(Dictionary.Trigger::body).collect(joining(" "));
    }

    /** Of its triggers, and of those that have followed a renamed table or were copied. */
    List<Change> drops(PhysicalTable table) {
      return Stream.concat(
              definitions.triggers().orphansOf(table).stream()
                  .map(orphan -> Change.dropping(orphan.name(), orphan.table())),
              new LookupTriggers(table.name())
                  .among(triggers).stream().map(own -> Change.dropping(own.name(), own.table())))
          .toList();
    }
  }
}
