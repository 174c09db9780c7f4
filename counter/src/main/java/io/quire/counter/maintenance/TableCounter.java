package io.quire.counter.maintenance;

import io.quire.counter.store.CountSubset;
import io.quire.counter.store.CounterFingerprint;
import io.quire.counter.store.CounterLayout;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.FingerprintRecords;
import io.quire.counter.store.LevelSums;
import io.quire.counter.store.TriggerList;
import io.quire.counter.store.Triggers;
import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.NamedLock;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The upkeep of one physical table's counter. Only one gateway or command has it at a time. */
public final class TableCounter {
  static final int LOCK_SECONDS = 60;
  private static final int MOST_COUNTS_IN_MEMORY = 100_000;

  private final PhysicalTable table;
  private final AdminConnection shard;
  private final CounterTables tables;
  private final Triggers triggers;
  private final FingerprintRecords seals;

  public TableCounter(PhysicalTable table, AdminConnections connections) {
    this.table = table;
    this.shard = connections.to(table.database());
    this.tables = new CounterTables(shard);
    this.triggers = new Triggers(shard, table.name());
    this.seals = new FingerprintRecords(shard, table.name());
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
    return NamedLock.inDatabase("counter of " + table.name());
  }

  public boolean isIncarnation(long incarnation) {
    return tables.incarnation(table.name()) == incarnation;
  }

  /** Whether no TRUNCATE shows, which may have come while no gateway was watching. */
  boolean passesAudit(TableShard part) {
    boolean partitioned =
        new Dictionary(shard)
            .createTimes(List.of(table.database()), List.of(table.name()))
            .isPartitioned(table);
    return Objects.requireNonNullElse(
        new Audit(part, tables.incarnation(table.name()), partitioned).agrees(shard), false);
  }

  /** Whether it was installed and not uninstalled, whatever has become of it since. */
  boolean isWanted() {
    return seals.exists() || triggers.exist();
  }

  boolean isSealed() {
    return seals.read() != null;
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
    distrust();
    tables.create();
    seals.invalidate(flaw);
    if (triggers.failWriters()) {
      triggers.drop();
    }
  }

  /** Takes the counter away for a change after which it is to be put back. */
  void suspend() {
    distrust();
    tables.create();
    seals.invalidate("");
    triggers.drop();
    tables.clear(List.of(table.name()));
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
        tables.changeBase(
            () -> tables.markReady(List.of(new CounterTables.Ready(table.name(), layout, now))));
      }
    }
  }

  /** Starts counting, while the table is being written. Gives the number of its rows. */
  long install(CounterLayout layout) {
    tables.create();
    distrust();
    if (!triggers.areExactly(layout)) {
      triggers.drop();
      triggers.create(layout);
    }
    return reconcile(layout).rows;
  }

  /** As {@link #install}, and leaves word of it until it has ended. */
  void rebuild(CounterLayout layout) {
    tables.create();
    tables.changeBase(
        () -> {
          seals.invalidate(FingerprintRecords.REBUILDING);
          distrust();
        });
    install(layout);
  }

  boolean awaitsRebuild() {
    return seals.saysRebuilding();
  }

  /**
   * What one snapshot showed.
   *
   * @param missed the rows that the counter lacked, or had too many of if negative
   * @param agreed whether every bucket was right
   */
  record Tally(long rows, long missed, boolean agreed) {}

  /**
   * Adds to the base counts what one snapshot shows them to lack. Whatever commits later brings its
   * own deltas, so nothing has to stand still.
   */
  Tally reconcile(CounterLayout layout) {
    tables.create();
    // Before any row is read, so that a change from here on breaks it.
    CounterFingerprint seal = sealNow();
    if (!triggers.areExactly(layout)) {
      throw Errors.busy("The triggers of " + table + " were changed while it was being counted");
    }
    String obstacle = obstacle();
    if (obstacle != null) {
      throw Errors.busy(table + " was changed while it was being counted: " + obstacle);
    }
    Tally totals = reconcile(layout, CountSubset.TOTALS);
    boolean agreed = totals.agreed;
    int shares = (int) (counts(layout, totals.rows) / MOST_COUNTS_IN_MEMORY) + 1;
    for (int share = 0; share < shares; share++) {
      agreed &= reconcile(layout, new CountSubset(share, shares)).agreed;
    }
    tables.changeBase(
        () -> tables.markReady(List.of(new CounterTables.Ready(table.name(), layout, seal))));
    return new Tally(totals.rows, totals.missed, agreed);
  }

  /** No fewer than the counts by combination that the table has, or should have on one level. */
  private long counts(CounterLayout layout, long rows) {
    long needed = layout.countBy().isEmpty() ? 0 : rows;
    if (needed > MOST_COUNTS_IN_MEMORY) {
      needed =
          shard
              .scan(
                  "SELECT COUNT(DISTINCT %s, CRC32(%s)) FROM %s"
                      .formatted(
                          layout.buckets().sql(""),
                          layout.countBy().sql(""),
                          SqlBuilder.quoted(table.name())))
              .get(0)
              .number(0);
    }
    return Math.max(needed, tables.baseRows(table.name()));
  }

  /** No share's counts depend on another's, so each may have a snapshot of its own. */
  private Tally reconcile(CounterLayout layout, CountSubset share) {
    LevelSums lacking = new LevelSums();
    String combination = layout.countBy().sql("");
    tables.beginReading(table.name());
    for (AdminConnection.Row row :
        shard.scan(
            "SELECT %s, %s, COUNT(*) FROM %s WHERE %s GROUP BY 1, 2"
                .formatted(
                    share.keySql(combination),
                    layout.buckets().sql(""),
                    SqlBuilder.quoted(table.name()),
                    share.condition(combination)))) {
      lacking.add(row.text(0), row.number(1), row.number(2));
    }
    long rows = lacking.total();
    tables.subtractCounted(table.name(), share, lacking);
    shard.execute("COMMIT");
    if (!lacking.isEmpty()) {
      tables.changeBase(() -> tables.add(table.name(), lacking));
    }
    return new Tally(rows, lacking.total(), lacking.isEmpty());
  }
}
