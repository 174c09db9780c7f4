package io.quire.router.upkeep;

import io.quire.router.admin.AdminConnections;
import io.quire.router.catalog.Finding;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.Part;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.ids.IdRecords;
import io.quire.router.lease.Lease;
import io.quire.router.lease.Roll;
import io.quire.router.map.Database;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.ShardMap;
import io.quire.router.map.TableRule;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.upkeep.Registry.Entry;
import io.quire.router.upkeep.Registry.State;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Finds out how each table of the map stands on the servers, and what serving it would take. */
public final class Survey {

  private static final int LOCK_SECONDS = 60;

  private final ShardMap map;
  private final AdminConnections connections;
  private final TableReader reader;
  private final Shells shells;
  private final Registry registry;
  private final Layouts layouts;
  private final KeyWeights weights;

  /** Refuses the map if home cannot be reached. */
  public static Survey of(ShardMap map, AdminConnections connections) {
    reach(connections, map.home());
    return new Survey(map, connections);
  }

  private Survey(ShardMap map, AdminConnections connections) {
    this.map = map;
    this.connections = connections;
    this.reader = new TableReader(map, connections);
    this.shells = new Shells(map, connections);
    this.layouts = new Layouts(map, connections);
    this.weights = new KeyWeights(map, connections);
    this.registry = new Registry(connections.to(map.home()));
  }

  /** Keeps other gateways and commands from changing tables until these connections close. */
  public void excludeOthers() {
    if (!connections.to(map.home()).tryLock(Lease.SCHEMA_LOCK, LOCK_SECONDS)) {
      throw Errors.busy("Another gateway or command is changing the sharded tables");
    }
  }

  /** Reaches every database of the map, and checks that they can work as one. */
  public ServerFacts servers() {
    for (Database database : map.databases()) {
      reach(connections, database);
    }
    return ServerFacts.read(map, connections);
  }

  /** Opens a database, or refuses the line of the map that names it. */
  private static void reach(AdminConnections connections, Database database) {
    try {
      connections.to(database);
    } catch (SqlError error) {
      throw database.line().refuse(error.getMessage(), "The database must exist.");
    }
  }

  public HomeObjects homeObjects() {
    return HomeObjects.find(connections.to(map.home()), map);
  }

  /** Changes nothing, and refuses a map that disagrees with the servers. */
  public List<Finding> examine(Collection<TableRule> rules) {
    Map<String, Entry> entries = registry.read();
    return rules.stream().map(rule -> examine(rule, entries)).toList();
  }

  /** Makes the shells and records that the findings lack. */
  void settle(List<Finding> findings) {
    Map<String, Entry> entries = registry.read();
    for (Finding finding : findings) {
      String name = finding.rule().name();
      ShardedTable table = finding.table();
      Entry old = entries.get(name);
      if (table != null) {
        boolean ownsShell =
            finding.needsShell() || (old != null && old.ownsShell() && !table.isBroadcast());
        Entry entry = new Entry(State.READY, table.adopted(), ownsShell, LayoutDigest.of(table));
        if (!entry.equals(old)) {
          registry.write(name, entry);
        }
        layouts.record(finding.rule());
        weights.record(table);
        if (finding.needsShell()) {
          shells.replace(table);
        }
      } else if (finding.obstacle() == null) {
        layouts.remove(finding.rule());
        if (old != null) {
          forget(name, old);
        }
      }
    }
  }

  /** Removes what home holds for these tables, and no table that a user made or filled. */
  public void uninstall(Collection<TableRule> rules, Consumer<String> report) {
    ChangeRecords changes = new ChangeRecords(connections.to(map.home()));
    Map<String, Entry> entries = registry.read();
    for (TableRule rule : rules) {
      Entry entry = entries.get(rule.name());
      if (entry != null) {
        if (!entry.adopted() && hasDefaultIds(rule)) {
          OriginMark.leave(rule, connections);
          report.accept(
              "%s: its comment keeps %s, so that ids stay unique if %s is served again."
                  .formatted(rule.physical().get(0), OriginMark.TEXT, rule.name()));
        }
        forget(rule.name(), entry);
      }
      changes.remove(rule.name());
      layouts.remove(rule);
      rule.physical().stream()
          .map(PhysicalTable::database)
          .distinct()
          .forEach(database -> DryRunTable.clear(connections.to(database)));
    }
    shells.clearSpares();
    registry.dropIfEmpty();
    changes.dropIfEmpty();
    layouts.dropIfEmpty();
    weights.dropIfEmpty();
    if (registry.read().isEmpty()) {
      Roll.uninstall(connections.to(map.home()));
    }
    new IdRecords(connections.to(map.home()))
        .uninstall(rules.stream().map(TableRule::name).toList());
  }

  private boolean hasDefaultIds(TableRule rule) {
    return rule.ids() == null
        && rule.shardKey() != null
        && reader.existing(rule).entrySet().stream()
            .filter(found -> found.getKey().equals(rule.physical().get(0)))
            .anyMatch(
                found -> found.getValue().columns().stream().anyMatch(Column::isAutoIncrement));
  }

  private void forget(String name, Entry entry) {
    if (entry.ownsShell() && reader.shell(name) != null && !shells.holdsRows(name)) {
      shells.drop(name);
    }
    registry.remove(name);
  }

  private Finding examine(TableRule rule, Map<String, Entry> entries) {
    for (TableRule sharer : map.sharing(rule)) {
      Entry entry = entries.get(sharer.name());
      if (entry != null && entry.state() != State.READY) {
        String remedy =
            entry.state() == State.TRUNCATE
                ? "Send it again."
                : "Send DROP TABLE to clear it away.";
        return new Finding(
            rule,
            null,
            "%s TABLE %s stopped half way. %s".formatted(entry.state(), sharer.name(), remedy),
            false);
      }
    }
    Entry entry = entries.get(rule.name());
    TableSchema shell = rule.isBroadcast() ? null : examineShell(rule);
    Map<PhysicalTable, TableSchema> found = reader.existing(rule);
    if (found.size() < rule.physical().size()) {
      requireAbsent(rule, found.keySet(), entry, shell);
      return new Finding(rule, null, null, false);
    }
    ShardedTable table =
        reader.describeAsRecorded(
            rule, found, entry == null ? OriginMark.isAbsent(rule, connections) : entry.adopted());
    weights.require(table);
    layouts.requireRowsFound(table);
    if (rule.isBroadcast()) {
      return examineCopies(table, entry);
    }
    if (entry == null || !entry.layout().equals(LayoutDigest.of(table))) {
      RowSampler.requireWellPlaced(table, connections);
    }
    if (shell != null
        && table.change() != null
        && !(table.hasDrifted() && entry != null && entry.ownsShell())) {
      // The shell is altered last, and until then shows what a way back must restore.
      return new Finding(rule, table, null, false);
    }
    if (shell == null || (entry != null && entry.ownsShell())) {
      return new Finding(rule, table, null, shell == null || !shells.matches(table, shell));
    }
    if (!Shells.definitions(shell).equals(Shells.definitions(table.schema()))) {
      throw rule.line()
          .refuse(
              "Home has an empty table of this name with other columns.",
              "Drop it there; the gateway makes its own.");
    }
    return new Finding(rule, table, null, false);
  }

  private Finding examineCopies(ShardedTable table, @Nullable Entry entry) {
    TableRule rule = table.rule();
    Copies copies = new Copies(table, connections);
    copies.requireFit(homeObjects());
    Part differing =
        table.change() == null ? copies.differing(entry == null ? null : registry) : null;
    if (differing == null) {
      return new Finding(rule, table, null, false);
    }
    String flaw = differing + " has other rows than home's copy.";
    if (entry == null) {
      throw rule.lineOf("method").refuse(flaw, "Give all copies the same rows.");
    }
    return new Finding(
        rule, null, flaw + " Send ALTER TABLE " + rule.name() + " FORCE to give it home's.", false);
  }

  private @Nullable TableSchema examineShell(TableRule rule) {
    for (PhysicalTable table : rule.physical()) {
      if (table.database().isSameAs(map.home()) && map.tables().containsKey(table.name())) {
        throw rule.lineOf("physical")
            .refuse(
                table + " is in home, where its name is needed for a logical table.",
                "Rename one of the two, or give home a database of its own.");
      }
    }
    TableSchema shell = reader.shell(rule.name());
    if (shell != null && (shell.engine().isEmpty() || shells.holdsRows(rule.name()))) {
      throw rule.line()
          .refuse(
              "Home has "
                  + (shell.engine().isEmpty() ? "a view" : "a table that holds rows")
                  + " under this name, which the sharded table would hide.",
              "Rename it in home, or take this entry out of the map.");
    }
    return shell;
  }

  /** Physical tables may be missing only if they have yet to be created through the gateway. */
  private void requireAbsent(
      TableRule rule,
      Set<PhysicalTable> found,
      @Nullable Entry entry,
      @Nullable TableSchema shell) {
    boolean union = rule.method() == TableRule.Method.UNION;
    List<PhysicalTable> missing = new ArrayList<>(rule.physical());
    missing.removeAll(found);
    if (union) {
      map.sharing(rule).stream()
          .filter(other -> other.method() != TableRule.Method.UNION)
          .forEach(other -> missing.removeAll(other.physical()));
    }
    if (union ? !missing.isEmpty() : !found.isEmpty() || entry != null) {
      throw rule.lineOf("physical")
          .refuse(
              missing.get(0)
                  + (missing.size() == 1
                      ? " does not exist."
                      : " and " + (missing.size() - 1) + " more do not exist."),
              found.isEmpty() && entry != null
                  ? "Correct the map, or run uninstall for this table if it was dropped on purpose."
                  : "Create what is missing on its shard, or correct the list.");
    }
    if (shell != null && entry == null) {
      throw rule.line()
          .refuse(
              "Home has an empty table of this name, but the shards have none.",
              "Drop it in home, then send CREATE TABLE through the gateway.");
    }
  }
}
