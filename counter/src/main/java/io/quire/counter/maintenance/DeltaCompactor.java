package io.quire.counter.maintenance;

import io.quire.counter.store.CountBy;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.LevelSums;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.JobOwnership;
import io.quire.router.jobs.JobThreads;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Vertx;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves deltas into the base counts in the background, so that readers have few rows to add up. It
 * never waits for a writer, and any number of gateways may run one.
 */
public final class DeltaCompactor implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DeltaCompactor.class);
  private static final int BATCH = 5_000;

  /** A second far ahead comes from a clock that was set back, and would wait until it came. */
  private static final String DUE =
      " FROM "
          + CounterTables.DELTAS
          + " WHERE written_at < UNIX_TIMESTAMP() - 1 OR written_at > UNIX_TIMESTAMP() + 60 LIMIT ";

  /** The join order makes MySQL go by primary key. A scan would wait on writers' rows. */
  private static final String DELETE =
      "DELETE d FROM JSON_TABLE('%s', '$[*]' COLUMNS (w BIGINT PATH '$[0]', c BIGINT UNSIGNED PATH '$[1]', b BIGINT PATH '$[2]', g VARCHAR(1000) CHARACTER SET ascii PATH '$[3]')) AS k"
          + " STRAIGHT_JOIN "
          + CounterTables.DELTAS
          + " AS d FORCE INDEX (PRIMARY)"
          + " ON d.table_name = %s AND d.written_at = k.w AND d.connection_id = k.c AND d.combination = UNHEX(k.g) AND d.bucket = k.b";

  private final List<ScheduledExecutorService> threads = new ArrayList<>();
  private final List<java.util.concurrent.Future<?>> jobs = new ArrayList<>();

  /** Starts a thread for each server, so that a dead one does not hold up the others. */
  public DeltaCompactor(Vertx vertx, ShardMap map, JobOwnership ownership) {
    for (List<Database> shards :
        map.shards().values().stream().collect(Collectors.groupingBy(Database::server)).values()) {
      ServerJob job = new ServerJob(vertx, shards, ownership);
      ScheduledExecutorService thread =
          Executors.newSingleThreadScheduledExecutor(
              new JobThreads("quire-folder", job::disconnect));
      threads.add(thread);
      jobs.add(thread.scheduleWithFixedDelay(job, 1, 1, TimeUnit.SECONDS));
    }
  }

  @Override
  public void close() {
    jobs.forEach(job -> job.cancel(true));
    threads.forEach(ExecutorService::shutdownNow);
  }

  /** Folds the shards of one server over one connection. */
  private static final class ServerJob implements Runnable {
    private final Vertx vertx;
    private final List<Database> shards;
    private final JobOwnership ownership;
    private final Set<Database> failing = new HashSet<>();
    private @Nullable AdminConnection connection;

    ServerJob(Vertx vertx, List<Database> shards, JobOwnership ownership) {
      this.ownership = ownership;
      this.vertx = vertx;
      this.shards = shards;
    }

    @Override
    public void run() {
      boolean more = true;
      while (more && !Thread.currentThread().isInterrupted()) {
        List<Database> mine = shards.stream().filter(this::shouldTry).toList();
        if (mine.isEmpty()) {
          disconnect();
        }
        // One batch each in turn, so that a busy shard does not starve its neighbours.
        more = !mine.stream().filter(this::foldBatchOf).toList().isEmpty();
      }
    }

    /** While a shard fails here, this gateway tries on without keeping the others from it. */
    private boolean shouldTry(Database shard) {
      return failing.contains(shard) || ownership.isMine("fold " + shard.label());
    }

    private boolean foldBatchOf(Database shard) {
      try {
        AdminConnection server = connectionTo(shard);
        if (ServerState.isReadOnly(server)) {
          // It may have lost its address to another, and SUPER would let this write to a replica.
          disconnect();
          return false;
        }
        boolean more = foldBatch(server);
        if (failing.remove(shard)) {
          LOG.info("Folding the counters of {} again", shard.label());
        }
        return more;
      } catch (RuntimeException failure) {
        if (!Thread.currentThread().isInterrupted() && failing.add(shard)) {
          LOG.warn(
              "Cannot fold the counters of {}; counts stay exact but grow slower. {}",
              shard.label(),
              failure.getMessage());
        }
        disconnect();
        return false;
      }
    }

    private void disconnect() {
      if (connection != null) {
        connection.close();
        connection = null;
      }
    }

    private AdminConnection connectionTo(Database shard) {
      if (connection == null) {
        connection = AdminConnection.open(vertx, shard);
        connection.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
        connection.endWhenSilent();
      }
      connection = connection.using(shard);
      return connection;
    }
  }

  /** Says whether more may be due. */
  private static boolean foldBatch(AdminConnection shard) {
    if (!anyDue(shard) || !shard.tryLock(CounterTables.BASE_LOCK, 0)) {
      return false;
    }
    shard.execute("START TRANSACTION");
    List<AdminConnection.Row> deltas =
        shard.rows(
            "SELECT table_name, written_at, connection_id, bucket, delta, combination, writes"
                + DUE
                + BATCH
                + " FOR UPDATE SKIP LOCKED");
    deltas.stream()
        .collect(Collectors.groupingBy(row -> row.text(0)))
        .forEach((table, rows) -> fold(shard, table, rows));
    shard.execute("COMMIT");
    shard.unlock(CounterTables.BASE_LOCK);
    return deltas.size() == BATCH;
  }

  private static boolean anyDue(AdminConnection shard) {
    try {
      return !shard.rows("SELECT 1" + DUE + 1).isEmpty();
    } catch (SqlError error) {
      if (error.code() == SqlError.NO_SUCH_TABLE) {
        return false;
      }
      throw error;
    }
  }

  private static void fold(AdminConnection shard, String table, List<AdminConnection.Row> deltas) {
    LevelSums sums = new LevelSums();
    StringJoiner keys = new StringJoiner(",", "[", "]");
    for (AdminConnection.Row delta : deltas) {
      String combination = delta.text(5);
      sums.add(CountBy.ALL, delta.number(3), delta.number(4));
      if (!combination.equals(CountBy.ALL)) {
        sums.add(combination, delta.number(3), delta.number(4));
      }
      keys.add(
          "[%s,%s,%s,\"%s\"]"
              .formatted(delta.text(1), delta.text(2), delta.text(3), CountBy.hex(combination)));
    }
    CounterTables tables = new CounterTables(shard);
    tables.add(table, sums);
    tables.addWrites(table, deltas.stream().mapToLong(delta -> delta.number(6)).sum());
    shard.execute(DELETE.formatted(keys, SqlBuilder.literal(table)));
  }
}
