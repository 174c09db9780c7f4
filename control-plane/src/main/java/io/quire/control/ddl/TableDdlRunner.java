package io.quire.control.ddl;

import static java.util.Objects.requireNonNull;

import io.quire.control.inspect.OriginMark;
import io.quire.control.inspect.StubTables;
import io.quire.control.inspect.TableReader;
import io.quire.control.job.JobRecord;
import io.quire.control.job.JobRecords;
import io.quire.control.job.RunningJob;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.LayoutDigest;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.catalog.TableRegistry.Entry;
import io.quire.router.catalog.TableRegistry.State;
import io.quire.router.catalog.TopologyStore;
import io.quire.router.config.MapException;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.schema.TableSchema;
import io.quire.router.sequence.Sequences;
import io.vertx.core.json.JsonObject;
import java.util.Map;
import java.util.Set;

/**
 * The steps of CREATE, TRUNCATE and DROP TABLE on a sharded table. Each is recorded in home before
 * it touches a shard, so that a table left half changed is never served.
 */
public final class TableDdlRunner {
  private static final int LOCK_WAIT_TIMEOUT = 1205;
  private static final String DROP = "DROP TABLE IF EXISTS ";

  /** Runs a client's CREATE TABLE, under that client's variables. Calls block. */
  public interface Definition {
    void createStub();

    /** The collation is the stub's, since a shard's default may differ from home's. */
    void createPhysical(PhysicalTable table, String collation);
  }

  private final ShardMap map;
  private final RunningJob job;
  private final AdminConnections connections;
  private final DdlListener listener;
  private final Sequences sequences;
  private final TableReader reader;
  private final StubTables stubs;
  private final TableRegistry registry;

  TableDdlRunner(ShardMap map, RunningJob job, DdlListener listener, Sequences sequences) {
    this.map = map;
    this.job = job;
    this.connections = job.connections();
    this.listener = listener;
    this.sequences = sequences;
    this.reader = new TableReader(map, connections);
    this.stubs = new StubTables(map, connections);
    this.registry = new TableRegistry(connections.to(map.home()));
  }

  /** Says whether it made the table, which it does not if home knows the name already. */
  boolean create(TableRule rule, Definition definition) {
    Entry old = registry.read().get(rule.name());
    if (old != null && old.state() != State.READY) {
      throw Errors.tableUnavailable(
          rule.name(), old.state() + " TABLE stopped half way. Send DROP TABLE first.");
    }
    if (reader.stub(rule.name()) != null) {
      return false;
    }
    Set<PhysicalTable> existing = reader.existing(rule).keySet();
    if (!existing.isEmpty()) {
      throw Errors.physicalTableExists(existing.iterator().next().toString());
    }
    begin(rule, new Entry(State.CREATE, false, !rule.isBroadcast(), ""));
    try {
      definition.createStub();
      TableSchema stub = requireNonNull(reader.stub(rule.name()));
      reader.validate(rule, stub);
      if (!rule.isBroadcast()) {
        stubs.guard(rule.name());
      }
      for (PhysicalTable table : rule.physical()) {
        // In place of a stub, the statement has made home's copy of a broadcast table.
        if (!rule.isBroadcast() || !table.equals(rule.physical().get(0))) {
          definition.createPhysical(table, stub.collation());
        }
        job.stepDone();
      }
      ShardedTable table = reader.describe(rule, reader.existing(rule), false);
      listener.created(table, connections);
      restartIds(table);
      end(rule, new Entry(State.READY, false, !rule.isBroadcast(), LayoutDigest.of(table)));
      return true;
    } catch (RuntimeException failure) {
      for (PhysicalTable table : rule.physical()) {
        connections.to(table.database()).execute(DROP + SqlBuilder.quoted(table.name()));
      }
      forget(rule);
      throw failure instanceof MapException unfit
          ? Errors.disagreesWithMap(unfit.forClients())
          : failure;
    }
  }

  void truncate(TableRule rule, DdlPrecheck precheck) {
    Entry entry = entryOf(rule);
    if (entry.state() == State.CREATE || entry.state() == State.DROP) {
      throw Errors.noSuchTable(map.home().name(), rule.name());
    }
    ShardedTable table = describe(rule, entry);
    empty(rule, entry, precheck);
    listener.resumed(table, connections);
    restartIds(table);
    end(rule, entry.in(State.READY));
  }

  void drop(TableRule rule, DdlPrecheck precheck) {
    empty(rule, entryOf(rule), precheck);
    forget(rule);
  }

  /** The entry's state keeps every gateway from serving the table, also after a crash. */
  private void begin(TableRule rule, Entry entry) {
    String kind = entry.state().name();
    job.record(
        new JobRecord(
            rule.name(),
            kind,
            kind + " TABLE " + rule.name(),
            0,
            rule.physical().size(),
            new JsonObject()));
    registry.write(rule.name(), entry);
  }

  private void end(TableRule rule, Entry entry) {
    registry.write(rule.name(), entry);
    job.end();
  }

  private void restartIds(ShardedTable table) {
    if (table.globalId() != null) {
      sequences.restart(table.rule(), connections);
    }
  }

  /** A table that is still served after uninstall has no record. */
  private Entry entryOf(TableRule rule) {
    Entry entry = registry.read().get(rule.name());
    return entry != null
        ? entry
        : new Entry(State.READY, OriginMark.isAbsent(rule, connections), !rule.isBroadcast(), "");
  }

  private void empty(TableRule rule, Entry entry, DdlPrecheck precheck) {
    // Again, for those who came before the table went out of service.
    precheck.obtain(rule, map, connections);
    precheck.requireUnreferenced(rule, connections);
    String verb = precheck.drops() ? DROP : "TRUNCATE TABLE ";
    begin(rule, entry.in(precheck.drops() ? State.DROP : State.TRUNCATE));
    listener.emptying(rule.physical(), connections);
    for (PhysicalTable table : rule.physical()) {
      try {
        connections.to(table.database()).execute(verb + SqlBuilder.quoted(table.name()));
      } catch (SqlError error) {
        boolean refused = error.code() == LOCK_WAIT_TIMEOUT || !error.state().equals("HY000");
        if (refused && entry.state() == State.READY && table.equals(rule.physical().get(0))) {
          listener.resumed(describe(rule, entry), connections);
          end(rule, entry);
        }
        throw error;
      }
      job.stepDone();
    }
  }

  private ShardedTable describe(TableRule rule, Entry entry) {
    Map<PhysicalTable, TableSchema> found = reader.existing(rule);
    if (found.size() < rule.physical().size()) {
      throw Errors.tableUnavailable(
          rule.name(), "some of its physical tables are gone. Restore them, or send DROP TABLE.");
    }
    return reader.describeAsRecorded(rule, found, entry.adopted());
  }

  /** Removes all that Quire keeps for a table whose physical tables are gone. */
  private void forget(TableRule rule) {
    listener.dropped(rule.physical(), connections);
    stubs.drop(rule.name());
    sequences.forget(rule, connections);
    AdminConnection home = connections.to(map.home());
    job.end();
    new JobRecords(home).removeAll(rule.name());
    new MetadataStore(home).remove(MetadataTable.CHANGES, rule.name());
    new TopologyStore(connections.to(map.home())).remove(rule.name());
    registry.remove(rule.name());
  }
}
