package io.quire.control.inspect;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.schema.TableSchema;
import io.quire.router.schema.UniqueKey;
import io.quire.router.sharding.Placement;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Holds every row against the map, at a pace that a live server can bear. Changes nothing. */
public final class RowAudit {
  private static final int MOST_IN_A_BATCH = 2000;
  private static final int DATABASE_ACCESS_DENIED = 1044;
  private static final int SHOWN_FOR_A_TABLE = 10;
  private static final long PROGRESS_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final ShardMap map;
  private final AdminConnections connections;
  private final int rowsPerSecond;
  private final Consumer<String> report;
  private final Consumer<String> progress;
  private long batchBegan = System.nanoTime();
  private long toldAt = System.nanoTime();

  private static final class Tally {
    private long rows;
    private long misplaced;
  }

  public RowAudit(
      ShardMap map,
      AdminConnections connections,
      int rowsPerSecond,
      Consumer<String> report,
      Consumer<String> progress) {
    this.map = map;
    this.connections = connections;
    this.rowsPerSecond = rowsPerSecond;
    this.report = report;
    this.progress = progress;
  }

  /** Gives the number of misplaced rows. Blocks. */
  public long run() {
    TableReader reader = new TableReader(map, connections);
    long misplaced = 0;
    for (TableRule rule : map.tables().values()) {
      Map<PhysicalTable, TableSchema> found =
          rule.shardKey() == null ? Map.of() : reader.existing(rule);
      if (found.size() == rule.physical().size()) {
        misplaced += audit(reader.describeAsRecorded(rule, found, /* adopted= */ true));
      } else {
        report.accept(
            rule.name()
                + ": rows not read, since "
                + (rule.shardKey() == null
                    ? "it has no shard key."
                    : "physical tables are missing."));
      }
    }
    return misplaced;
  }

  private long audit(ShardedTable table) {
    long rows = 0;
    long misplaced = 0;
    for (TableShard part : table.parts()) {
      Tally tally = audit(table, part);
      rows += tally.rows;
      misplaced += tally.misplaced;
    }
    report.accept("%s: %s rows read, %s misplaced.".formatted(table.name(), rows, misplaced));
    // While physical tables differ, no one of them has the definition of a key.
    for (UniqueKey key : table.change() == null ? table.spanningKeys() : List.<UniqueKey>of()) {
      progress.accept(table.name() + ": looking for duplicates under " + key.name());
      auditKey(table, key);
    }
    return misplaced;
  }

  private void auditKey(ShardedTable table, UniqueKey key) {
    String unread = table.name() + ": key " + key.name() + " not searched for duplicates, since ";
    if (key.isMultiValued()) {
      report.accept(unread + "it is multi-valued.");
      return;
    }
    try {
      new DuplicateAudit(table, key, map.home(), connections)
          .run(rowsPerSecond, this::pause, report);
    } catch (SqlError refusal) {
      if (refusal.code() != DATABASE_ACCESS_DENIED) {
        throw refusal;
      }
      report.accept(unread + "the account lacks CREATE TEMPORARY TABLES on home.");
    }
  }

  private Tally audit(ShardedTable table, TableShard part) {
    Placement placement = requireNonNull(table.placement());
    String heading = "[%s/%s] %s: ".formatted(part.position() + 1, table.parts().size(), part);
    Tally tally = new Tally();
    new ShardKeyScan(part, placement.keyType(), connections)
        .walk(
            Math.min(MOST_IN_A_BATCH, rowsPerSecond),
            (batch, read) -> {
              for (ShardKeyScan.Seen seen : batch) {
                TableShard expected =
                    table.parts().get(placement.tableOf(placement.keyType().ofShown(seen.shown())));
                if (expected.position() != part.position()
                    && ++tally.misplaced <= SHOWN_FOR_A_TABLE) {
                  report.accept(
                      "%s: %s holds the row with %s, which belongs in %s."
                          .formatted(table.name(), part, seen.row(), expected));
                }
              }
              tally.rows += batch.size();
              pause(read);
              if (System.nanoTime() - toldAt > PROGRESS_NANOS) {
                toldAt = System.nanoTime();
                progress.accept(heading + tally.rows + " rows so far");
              }
            });
    if (tally.misplaced > SHOWN_FOR_A_TABLE) {
      report.accept(
          "%s: %s holds %s more."
              .formatted(table.name(), part, tally.misplaced - SHOWN_FOR_A_TABLE));
    }
    progress.accept(heading + tally.rows + " rows, " + tally.misplaced + " misplaced");
    return tally;
  }

  /** A slow batch earns no credit, so a server that has struggled gets no burst afterwards. */
  private void pause(long rowsRead) {
    long due = batchBegan + (long) (rowsRead * 1e9 / rowsPerSecond);
    while (due - System.nanoTime() > 0 && !Thread.currentThread().isInterrupted()) {
      LockSupport.parkNanos(due - System.nanoTime());
    }
    batchBegan = System.nanoTime();
  }
}
