package io.quire.control.inspect;

import io.quire.control.lease.Lease;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.LayoutDigest;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.catalog.TableRegistry.Entry;
import io.quire.router.catalog.TableRegistry.State;
import io.quire.router.catalog.TableShard;
import io.quire.router.catalog.TableStatus;
import io.quire.router.catalog.Topology;
import io.quire.router.catalog.TopologyStore;
import io.quire.router.catalog.ViewReader;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.schema.TableSchema;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds out how each table of the map stands on the servers, and what serving it would take. */
public final class SchemaLoader {

  private static final int LOCK_SECONDS = 60;

  private final ShardMap map;
  private final AdminConnections connections;
  private final TableReader reader;
  private final StubTables stubs;
  private final TableRegistry registry;
  private final LayoutCheck layouts;
  private final KeyWeights weights;
  private Topology recorded = Topology.EMPTY;

  /** Refuses the map if home cannot be reached. */
  public static SchemaLoader of(ShardMap map, AdminConnections connections) {
    reach(connections, map.home());
    return new SchemaLoader(map, connections);
  }

  private SchemaLoader(ShardMap map, AdminConnections connections) {
    this.map = map;
    this.connections = connections;
    this.reader = new TableReader(map, connections);
    this.stubs = new StubTables(map, connections);
    this.layouts = new LayoutCheck(map, connections);
    this.weights = new KeyWeights(map, connections);
    this.registry = new TableRegistry(connections.to(map.home()));
  }

  /** Keeps others from starting, and jobs from beginning, until these connections close. */
  public void excludeOthers() {
    Lease.SCHEMA_LOCK.acquire(
        connections.to(map.home()),
        LOCK_SECONDS,
        () -> Errors.busy("Another gateway or command is changing the sharded tables"));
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
    return HomeObjects.find(connections.to(map.home()), map, ViewReader.FIRST);
  }

  /** Changes nothing, and refuses a map that disagrees with the servers. */
  public List<TableStatus> examine(Collection<TableRule> rules) {
    Map<String, Entry> entries = registry.read();
    List<String> names = rules.stream().map(TableRule::name).toList();
    Map<String, Topology.Entry> seen = new HashMap<>(recorded.without(names).tables());
    seen.putAll(new TopologyStore(connections.to(map.home())).read(names).tables());
    recorded = new Topology(seen);
    return rules.stream().map(rule -> examine(rule, entries)).toList();
  }

  /** What home recorded of the tables that this loader has examined, when it did so. */
  public Topology recorded() {
    return recorded;
  }

  /** Makes the stubs and records that this loader's findings lack, all or none. */
  public void settle(List<TableStatus> findings) {
    recorded = new TablePublisher(map, connections).publish(recorded, findings);
  }

  private TableStatus examine(TableRule rule, Map<String, Entry> entries) {
    for (TableRule sharer : map.sharing(rule)) {
      Entry entry = entries.get(sharer.name());
      if (entry != null && entry.state() != State.READY) {
        String remedy =
            entry.state() == State.TRUNCATE
                ? "Send it again."
                : "Send DROP TABLE to clear it away.";
        return new TableStatus(
            rule,
            null,
            "%s TABLE %s stopped half way. %s".formatted(entry.state(), sharer.name(), remedy),
            false);
      }
    }
    Entry entry = entries.get(rule.name());
    TableSchema stub = rule.isBroadcast() ? null : examineStub(rule);
    Map<PhysicalTable, TableSchema> found = reader.existing(rule);
    if (found.size() < rule.physical().size()) {
      requireAbsent(rule, found.keySet(), entry, stub);
      return new TableStatus(rule, null, null, false);
    }
    ShardedTable table =
        reader.describeAsRecorded(
            rule, found, entry == null ? OriginMark.isAbsent(rule, connections) : entry.adopted());
    weights.require(table);
    layouts.requireRowsFound(table, recorded);
    if (rule.isBroadcast()) {
      return examineCopies(table, entry);
    }
    if (entry == null || !entry.layout().equals(LayoutDigest.of(table))) {
      RowSampler.requireWellPlaced(table, connections);
    }
    if (stub != null
        && table.change() != null
        && !(table.hasDrifted() && entry != null && entry.ownsStub())) {
      // The stub is altered last, and until then shows what a way back must restore.
      return new TableStatus(rule, table, null, false);
    }
    if (stub == null || (entry != null && entry.ownsStub())) {
      return new TableStatus(rule, table, null, stub == null || !stubs.matches(table, stub));
    }
    if (!StubTables.definitions(stub).equals(StubTables.definitions(table.schema()))) {
      throw rule.line()
          .refuse(
              "Home has an empty table of this name with other columns.",
              "Drop it there; the gateway makes its own.");
    }
    return new TableStatus(rule, table, null, false);
  }

  private TableStatus examineCopies(ShardedTable table, @Nullable Entry entry) {
    TableRule rule = table.rule();
    BroadcastCopyCheck copies = new BroadcastCopyCheck(table, connections);
    copies.requireFit(homeObjects());
    TableShard differing =
        table.change() == null ? copies.differing(entry == null ? null : registry) : null;
    if (differing == null) {
      return new TableStatus(rule, table, null, false);
    }
    String flaw = differing + " has other rows than home's copy.";
    if (entry == null) {
      throw rule.lineOf("method").refuse(flaw, "Give all copies the same rows.");
    }
    return new TableStatus(
        rule, null, flaw + " Send ALTER TABLE " + rule.name() + " FORCE to give it home's.", false);
  }

  private @Nullable TableSchema examineStub(TableRule rule) {
    for (PhysicalTable table : rule.physical()) {
      if (table.database().isSameAs(map.home()) && map.tables().containsKey(table.name())) {
        throw rule.lineOf("physical")
            .refuse(
                table + " is in home, where its name is needed for a logical table.",
                "Rename one of the two, or give home a database of its own.");
      }
    }
    TableSchema stub = reader.stub(rule.name());
    if (stub != null && (stub.engine().isEmpty() || stubs.holdsRows(rule.name()))) {
      throw rule.line()
          .refuse(
              "Home has "
                  + (stub.engine().isEmpty() ? "a view" : "a table that holds rows")
                  + " under this name, which the sharded table would hide.",
              "Rename it in home, or take this entry out of the map.");
    }
    return stub;
  }

  /** Physical tables may be missing only if they have yet to be created through the gateway. */
  private void requireAbsent(
      TableRule rule, Set<PhysicalTable> found, @Nullable Entry entry, @Nullable TableSchema stub) {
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
    if (stub != null && entry == null) {
      throw rule.line()
          .refuse(
              "Home has an empty table of this name, but the shards have none.",
              "Drop it in home, then send CREATE TABLE through the gateway.");
    }
  }
}
