package io.quire.counter.maintenance;

import io.quire.counter.fold.CounterBuilder;
import io.quire.counter.store.CounterDefinition;
import io.quire.counter.store.CounterFingerprint;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTable;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.FingerprintRecords;
import io.quire.counter.store.InstallRecords;
import io.quire.counter.store.TriggerList;
import io.quire.counter.store.Triggers;
import io.quire.counter.store.UnloggedDeltas;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.NamedLock;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The upkeep of one physical table's counter. Only one gateway or command has it at a time. */
public final class TableCounter {
  static final int LOCK_SECONDS = 60;

  private final PhysicalTable table;
  private final AdminConnections connections;
  private final AdminConnection shard;
  private final CounterTables tables;
  private final Triggers triggers;
  private final FingerprintRecords seals;
  private final UnloggedDeltas unlogged;
  private Consumer<String> report = progress -> {};

  public TableCounter(PhysicalTable table, AdminConnections connections) {
    this.table = table;
    this.connections = connections;
    this.shard = connections.to(table.database());
    this.tables = new CounterTables(shard);
    this.triggers = new Triggers(shard, table.name());
    this.seals = new FingerprintRecords(shard, table.name());
    this.unlogged = new UnloggedDeltas(shard, table.name());
  }

  /** Has a long build say how far it is. */
  TableCounter reporting(Consumer<String> progress) {
    this.report = progress;
    return this;
  }

  /** Holds this counter until it is released or the connections close. */
  TableCounter locked() {
    lockOf(table)
        .acquire(
            shard,
            LOCK_SECONDS,
            () -> Errors.busy("Another install or recount is at work on " + table));
    return this;
  }

  public boolean tryLock() {
    return lockOf(table).tryAcquire(shard, 0) != null;
  }

  public void release() {
    lockOf(table).release(shard);
  }

  static NamedLock lockOf(PhysicalTable table) {
    return CounterTable.upkeepLock(table.name());
  }

  public boolean isIncarnation(long incarnation) {
    return tables.incarnation(table.name()) == incarnation;
  }

  /** Whether no TRUNCATE shows, which may have come while no gateway was watching. */
  boolean totalAgrees() {
    tables.beginReading(table.name());
    try {
      return shard
          .scan(
              "SELECT (SELECT COUNT(*) FROM %s) = (SELECT SUM(%s) FROM %s WHERE %s >= %s)"
                  .formatted(
                      SqlBuilder.quoted(table.name()),
                      CounterTable.ROWS,
                      CounterTable.sql(table),
                      CounterTable.KIND,
                      CounterTable.HEADER))
          .get(0)
          .text(0)
          .equals("1");
    } finally {
      shard.execute("ROLLBACK");
    }
  }

  /** Whether it was installed and not uninstalled, whatever has become of it since. */
  boolean isWanted() {
    return seals.exists() || triggers.exist();
  }

  UnloggedDeltas unlogged() {
    return unlogged;
  }

  public CounterFingerprint sealNow() {
    return CounterFingerprint.take(shard, table);
  }

  @Nullable CounterLayout ready() {
    return tables.ready(table.name());
  }

  public Triggers triggers() {
    return triggers;
  }

  /** Whether it says that it is ready although its triggers may have missed rows. */
  boolean isBroken() {
    return flaw(seals.read()) != null;
  }

  /** Why a counter that is ready cannot be believed, or null. */
  public @Nullable String flaw(@Nullable CounterFingerprint seal) {
    CounterLayout layout = ready();
    if (layout == null) {
      return null;
    }
    if (!triggers.areExactly(layout)) {
      return "its triggers were dropped or changed";
    }
    String obstacle = obstacle();
    if (obstacle != null) {
      return obstacle;
    }
    String replicated = Replication.flaws(shard, List.of(table)).get(table);
    if (replicated != null) {
      return replicated;
    }
    CounterFingerprint now = sealNow();
    return seal == null || seal.equals(now)
        ? null
        : seal.triggers().equals(now.triggers())
            ? "it was altered"
            : "its triggers were made again, and may have missed rows";
  }

  /** What would make even new triggers count wrongly, or null. */
  @Nullable String obstacle() {
    if (hasOrphans()) {
      return "it has a copy of a counter's trigger, which would count rows twice";
    }
    return triggers.wouldMissCascades()
        ? "a foreign key changes its rows without firing triggers"
        : null;
  }

  /** On this very table, where a seal would take them in. */
  boolean hasOrphans() {
    return !TriggerList.on(shard, table.name()).orphansOf(table).isEmpty();
  }

  /** Tells every gateway. Triggers that make the table's writes fail do not wait for install. */
  public void condemn(String flaw) {
    if (belongsToSource()) {
      return;
    }
    distrust();
    tables.create();
    seals.invalidate(flaw);
    if (triggers.failWriters()) {
      triggers.drop();
    }
  }

  /** Its rows come by replication, which would stop at one that was changed here. */
  private boolean belongsToSource() {
    Replication replication = Replication.of(shard);
    InstallRecords.Origin origin = replication.feeds(table) && ready() != null ? origin() : null;
    return origin != null && origin.server() != replication.server();
  }

  private InstallRecords.@Nullable Origin origin() {
    return new InstallRecords(shard).origins(List.of(table)).get(table);
  }

  /** Takes the counter away for a change after which it is to be put back. */
  void suspend() {
    distrust();
    tables.create();
    seals.invalidate("");
    triggers.drop();
  }

  void distrust() {
    tables.markUnready(List.of(table.name()));
  }

  /** After a change that Quire has made itself, gives a counter a new incarnation and seal. */
  void renew() {
    CounterLayout layout = ready();
    if (layout != null) {
      tables.create();
      CounterFingerprint old = seals.read();
      CounterFingerprint now = sealNow();
      if (triggers.areExactly(layout) && (old == null || old.triggers().equals(now.triggers()))) {
        tables.markReady(List.of(new CounterTables.Ready(table.name(), layout, now)));
      }
    }
  }

  /**
   * Whether its tables and triggers are in place, as an install that stopped may have left them.
   */
  boolean isMade(CounterLayout layout) {
    return triggers.areExactly(layout)
        && new CounterDefinition(table.name(), layout).exists(new Dictionary(shard))
        && !unlogged.areMany();
  }

  /** Starts counting, while the table is being written. Gives the number of its rows. */
  long install(CounterLayout layout) {
    CounterDefinition definition = new CounterDefinition(table.name(), layout);
    tables.create();
    distrust();
    if (isMade(layout)) {
      shard.execute(definition.permanentRowsSql());
    } else {
      if (triggers.exist()) {
        // Until there are triggers again, only this says that the table is meant to be counted.
        seals.invalidate("");
        triggers.drop();
      }
      confineIfUnlogged();
      tables.creating(() -> make(definition));
    }
    return reconcile(layout).rows();
  }

  private void make(CounterDefinition definition) {
    dropTables();
    try {
      definition.createSql().forEach(shard::execute);
      triggers.create(definition.layout());
    } catch (SqlError error) {
      if (SqlError.is(error, Counters.NO_RIGHT_TO_TRIGGERS) && !triggers.exist()) {
        dropTables();
      }
      throw error;
    }
  }

  private void dropTables() {
    new LockRetryingDdl(shard, CounterTable.name(table.name()))
        .execute(CounterDefinition.dropSql(List.of(table.name())));
  }

  /** For a counter whose folded counts are to take in writes that a replica may lack. */
  void confineIfUnlogged() {
    if (unlogged.exist()) {
      shard.execute(InstallRecords.confineSql(table.name()));
    }
  }

  /** For a counter that is not ready. Only DDL also removes what replicas have of their own. */
  void discardCounts() {
    CounterLayout layout =
        new InstallRecords(shard).layouts(List.of(table.name())).get(table.name());
    if (layout != null && ready() == null) {
      confineIfUnlogged();
      new CounterDefinition(table.name(), layout).emptySql().forEach(shard::execute);
    }
  }

  boolean isConfined() {
    InstallRecords.Origin origin = origin();
    return origin != null && origin.onlyThere();
  }

  boolean awaitsRebuild() {
    return seals.saysRebuilding();
  }

  /** Builds the counts from the rows, while the table is being written, and makes them ready. */
  CounterBuilder.Tally reconcile(CounterLayout layout) {
    tables.create();
    // Before any row is read, so that a change from here on breaks them.
    CounterFingerprint seal = sealNow();
    Replication replication = Replication.of(shard);
    if (!triggers.areExactly(layout)) {
      throw Errors.busy("The triggers of " + table + " were changed while it was being counted");
    }
    String obstacle = replication.feeds(table) ? Replication.NO_TRIGGERS : obstacle();
    if (obstacle != null) {
      throw Errors.busy(table + " was changed while it was being counted: " + obstacle);
    }
    CounterBuilder.Tally tally =
        new CounterBuilder(table, layout, connections).reporting(report).build();
    if (!tally.agreed()) {
      // The rows that unlogged deltas stand for may be among those that went unseen.
      confineIfUnlogged();
    }
    new InstallRecords(shard)
        .write(List.of(InstallRecords.row(table.name(), layout, replication.origin(table))), false);
    tables.markReady(List.of(new CounterTables.Ready(table.name(), layout, seal)));
    return tally;
  }
}
