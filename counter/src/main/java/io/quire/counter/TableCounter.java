package io.quire.counter;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.AdminConnections;
import io.quire.router.error.Errors;
import io.quire.router.map.PhysicalTable;
import io.quire.router.sql.SqlBuilder;
import org.jspecify.annotations.Nullable;

/** The upkeep of one physical table's counter. Only one gateway or command has it at a time. */
final class TableCounter {
  private static final int LOCK_SECONDS = 60;

  private final PhysicalTable table;
  private final AdminConnection shard;
  private final CounterTables tables;
  private final Triggers triggers;

  TableCounter(PhysicalTable table, AdminConnections connections) {
    this.table = table;
    this.shard = connections.to(table.database());
    this.tables = new CounterTables(shard);
    this.triggers = new Triggers(shard, table.name());
  }

  /** Holds this counter until the connections close. */
  TableCounter locked() {
    lock("counter of " + table.name());
    return this;
  }

  @Nullable Buckets ready() {
    return tables.ready(table.name());
  }

  Triggers triggers() {
    return triggers;
  }

  /** Whether it says that it is ready although its triggers no longer count every row. */
  boolean isBroken() {
    Buckets buckets = ready();
    return buckets != null && (!triggers.areExactly(buckets) || triggers.wouldMissCascades());
  }

  void distrust() {
    tables.markUnready(table.name());
  }

  /** Gives a counter that is ready a new incarnation. */
  void renew(Buckets buckets) {
    tables.markReady(table.name(), buckets);
  }

  /** Starts counting, while the table is being written. Gives the number of its rows. */
  long install(Buckets buckets) {
    tables.create();
    distrust();
    if (!triggers.areExactly(buckets)) {
      triggers.drop();
      triggers.create(buckets);
    }
    return reconcile(buckets).rows;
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
  Tally reconcile(Buckets buckets) {
    LevelSums lacking = new LevelSums();
    shard.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    shard.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    for (AdminConnection.Row row :
        shard.scan(
            "SELECT "
                + buckets.sql("")
                + ", COUNT(*) FROM "
                + SqlBuilder.quoted(table.name())
                + " GROUP BY 1")) {
      lacking.add(row.number(0), row.number(1));
    }
    long rows = lacking.total();
    tables.subtractCounted(table.name(), lacking);
    shard.execute("COMMIT");
    changeBase(
        () -> {
          tables.add(table.name(), lacking);
          tables.markReady(table.name(), buckets);
        });
    return new Tally(rows, lacking.total(), lacking.isEmpty());
  }

  /** Readers stop believing the counter first, and only then do writers stop keeping it. */
  void remove() {
    distrust();
    triggers.drop();
    changeBase(() -> tables.clear(table.name()));
  }

  private void changeBase(Runnable change) {
    lock(CounterTables.BASE_LOCK);
    shard.execute("START TRANSACTION");
    change.run();
    shard.execute("COMMIT");
    shard.unlock(CounterTables.BASE_LOCK);
  }

  private void lock(String purpose) {
    if (!shard.tryLock(purpose, LOCK_SECONDS)) {
      throw Errors.busy("Another install or recount is at work on " + table);
    }
  }
}
