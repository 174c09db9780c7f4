package io.quire.counter.maintenance;

import io.quire.counter.store.CountBy;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.LevelSums;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Database;
import io.quire.router.config.ShardMap;
import io.quire.router.jobs.Job;
import io.quire.router.jobs.JobOwnership;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.ServerSession;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves deltas into the base counts in the background, so that readers have few rows to add up. It
 * never waits for a writer, and any number of gateways may run one.
 */
public final class DeltaCompactor {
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

  private final List<Database> shards;
  private final JobOwnership ownership;
  private final Workers workers;
  private final Scheduler scheduler;
  private final ServerSession session;
  private final Job<Boolean> job;
  private final Set<Database> failing = new HashSet<>();

  private DeltaCompactor(
      Scheduler scheduler, Workers workers, List<Database> shards, JobOwnership ownership) {
    this.shards = shards;
    this.ownership = ownership;
    this.workers = workers;
    this.scheduler = scheduler;
    this.session =
        new ServerSession(
            scheduler,
            shards.get(0),
            "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
            ServerSession.END_WHEN_SILENT);
    this.job = scheduler.job(this::round);
  }

  /** Starts one for each server. They end with the scheduler. */
  public static void start(Scheduler scheduler, ShardMap map, JobOwnership ownership) {
    Workers workers = scheduler.serverWorkers("compaction");
    for (List<Database> shards :
        map.shards().values().stream().collect(Collectors.groupingBy(Database::server)).values()) {
      new DeltaCompactor(scheduler, workers, shards, ownership)
          .job.every(map.timeouts().compaction());
    }
  }

  /** One batch of each shard, so that a busy shard or server does not starve the others. */
  private Future<Boolean> round() {
    List<Database> mine = shards.stream().filter(this::shouldTry).toList();
    if (mine.isEmpty()) {
      session.disconnect();
      return Future.succeededFuture(false);
    }
    return workers
        .call(session, () -> !mine.stream().filter(this::compactShard).toList().isEmpty())
        .onFailure(failure -> mine.forEach(shard -> noteFailure(shard, failure)))
        .onSuccess(
            more -> {
              if (more) {
                job.runSoon();
              }
            });
  }

  /** While a shard fails here, this gateway tries on without keeping the others from it. */
  private boolean shouldTry(Database shard) {
    // Gateways of all releases know the job by this name.
    return failing.contains(shard) || ownership.isMine("fold " + shard.label());
  }

  private boolean compactShard(Database shard) {
    try {
      AdminConnection server = session.connection(shard);
      // SUPER would let this write to a replica.
      if (ServerState.isReadOnly(server)) {
        session.disconnect();
        return false;
      }
      boolean more = compactBatch(server);
      if (failing.remove(shard)) {
        LOG.info("Folding the counters of {} again", shard.label());
      }
      return more;
    } catch (RuntimeException failure) {
      noteFailure(shard, failure);
      return false;
    }
  }

  private void noteFailure(Database shard, Throwable failure) {
    if (!scheduler.isClosed() && failing.add(shard)) {
      LOG.warn(
          "Cannot fold the counters of {}; counts stay exact but grow slower. {}",
          shard.label(),
          failure.getMessage());
    }
    session.disconnect();
  }

  /** Says whether more may be due. */
  private static boolean compactBatch(AdminConnection shard) {
    // After a failure the lock and the transaction end together, with the connection.
    NamedLock.Held lock = anyDue(shard) ? CounterTables.BASE_LOCK.tryAcquire(shard, 0) : null;
    if (lock == null) {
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
        .forEach((table, rows) -> compact(shard, table, rows));
    shard.execute("COMMIT");
    lock.close();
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

  private static void compact(
      AdminConnection shard, String table, List<AdminConnection.Row> deltas) {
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
