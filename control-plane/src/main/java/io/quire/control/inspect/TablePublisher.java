package io.quire.control.inspect;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.LayoutDigest;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.catalog.TableRegistry.Entry;
import io.quire.router.catalog.TableRegistry.State;
import io.quire.router.catalog.TableStatus;
import io.quire.router.catalog.Topology;
import io.quire.router.catalog.TopologyStore;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes to home what serving some tables takes: their stub tables, and then their records and
 * layouts in one transaction. If that fails, other gateways find the tables as they were.
 */
final class TablePublisher {
  private static final Logger LOG = LoggerFactory.getLogger(TablePublisher.class);

  private final AdminConnection home;
  private final MetadataStore store;
  private final TableRegistry registry;
  private final StubTables stubs;
  private final KeyWeights weights;

  TablePublisher(ShardMap map, AdminConnections connections) {
    this.home = connections.to(map.home());
    this.store = new MetadataStore(home);
    this.registry = new TableRegistry(home);
    this.stubs = new StubTables(map, connections);
    this.weights = new KeyWeights(map, connections);
  }

  /** Gives the new topology. The recorded one is that against which the tables were examined. */
  Topology publish(Topology recorded, List<TableStatus> findings) {
    Map<String, Entry> entries = registry.read();
    List<ShardedTable> tables =
        findings.stream().map(TableStatus::table).filter(Objects::nonNull).toList();
    List<String> absent =
        findings.stream()
            .filter(finding -> finding.table() == null && finding.obstacle() == null)
            .map(finding -> finding.rule().name())
            .toList();
    Topology next = recorded.without(absent).with(tables.stream().map(ShardedTable::rule).toList());
    for (String name : absent) {
      forget(name, entries.get(name));
    }
    createMetadataTables(tables);
    List<String> introduced = new ArrayList<>();
    try {
      for (TableStatus finding : findings) {
        if (finding.needsStub()) {
          makeStub(requireNonNull(finding.table()), entries, introduced);
        }
      }
      Runnable records =
          () -> {
            tables.forEach(table -> record(table, entries.get(table.name())));
            absent.forEach(name -> store.remove(MetadataTable.WEIGHTS, name));
          };
      if (!new TopologyStore(home).compareAndSet(recorded, next, records)) {
        throw Errors.busy("Another gateway or command has just changed a table's layout");
      }
      return next;
    } catch (RuntimeException failure) {
      introduced.forEach(name -> takeBack(name, entries.get(name)));
      throw failure;
    }
  }

  /** Removes a table's record, and its stub unless a user made or filled that. */
  void forget(String name, @Nullable Entry entry) {
    if (entry == null) {
      return;
    }
    if (entry.ownsStub() && new Dictionary(home).has(name) && !stubs.holdsRows(name)) {
      stubs.drop(name);
    }
    registry.remove(name);
  }

  /** Within the transaction, making one would commit. */
  private void createMetadataTables(List<ShardedTable> tables) {
    if (!tables.isEmpty()) {
      store.create(List.of(MetadataTable.TABLES));
    }
    if (tables.stream().anyMatch(table -> KeyWeights.collationOf(table) != null)) {
      store.create(List.of(MetadataTable.WEIGHTS));
    }
  }

  /** The record claims the stub first, so that after a crash it is not taken for a user's table. */
  private void makeStub(ShardedTable table, Map<String, Entry> entries, List<String> introduced) {
    Entry old = entries.get(table.name());
    Entry claim = new Entry(State.READY, table.adopted(), true, old == null ? "" : old.layout());
    if (!claim.equals(old)) {
      registry.write(table.name(), claim);
      entries.put(table.name(), claim);
    }
    if (old == null) {
      introduced.add(table.name());
    }
    stubs.replace(table);
  }

  private void record(ShardedTable table, @Nullable Entry old) {
    boolean ownsStub = old != null && old.ownsStub() && !table.isBroadcast();
    Entry entry = new Entry(State.READY, table.adopted(), ownsStub, LayoutDigest.of(table));
    if (!entry.equals(old)) {
      registry.write(table.name(), entry);
    }
    weights.record(table);
  }

  private void takeBack(String name, @Nullable Entry entry) {
    try {
      forget(name, entry);
    } catch (SqlError failure) {
      LOG.warn(
          "Home keeps a record of {}, which uninstall removes. {}", name, failure.getMessage());
    }
  }
}
