package io.quire.counter.maintenance;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import io.quire.counter.store.CounterTable;
import io.quire.counter.store.CounterTables;
import io.quire.counter.store.UnloggedDeltas;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.quire.router.jobs.Scheduler;
import io.quire.router.jobs.Workers;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.metadata.OwnNames;
import io.quire.router.metadata.ServerState;
import io.vertx.core.Future;
import io.vertx.core.Vertx;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Bounds the deltas that nothing folds: those that replicas lack, and those that the triggers of
 * format 1 go on writing until install replaces them. Any number of gateways may run one.
 */
public final class DeltaSweeper {
  private static final Logger LOG = LoggerFactory.getLogger(DeltaSweeper.class);
  private static final int CHECKS_BETWEEN_SWEEPS = 5;
  private static final int LOCK_WAIT_TIMEOUT = 1205;
  private static final int TABLES_IN_A_QUERY = 256;

  /** Emptying takes DDL, for which writers may queue a second, so it is rare. */
  private static final int MOST_UNLOGGED = 10 * CounterTable.MOST_DELTAS;

  private static final String OLD_DELTAS = MetadataTable.DELTAS.toString();
  private static final int OLD_BATCH = 5_000;

  /**
   * Deleting a key that a writer may use again would leave gap locks, on which writers deadlock.
   */
  private static final String OLD_KEYS =
      "SELECT CONCAT(JSON_ARRAY(HEX(table_name), written_at, connection_id, HEX(combination), bucket)) FROM %s WHERE written_at < UNIX_TIMESTAMP() - 1 OR written_at > UNIX_TIMESTAMP() + 60 LIMIT %s FOR UPDATE SKIP LOCKED"
          .formatted(OLD_DELTAS, OLD_BATCH);

  /** The join order makes MySQL go by primary key. A scan would wait on writers' rows. */
  private static final String DELETE_OLD =
      "DELETE d FROM JSON_TABLE('[%s]', '$[*]' COLUMNS (t VARCHAR(512) CHARACTER SET ascii PATH '$[0]', w BIGINT PATH '$[1]', c BIGINT UNSIGNED PATH '$[2]', g VARCHAR(1000) CHARACTER SET ascii PATH '$[3]', b BIGINT PATH '$[4]')) AS k"
          + " STRAIGHT_JOIN "
          + OLD_DELTAS
          + " AS d FORCE INDEX (PRIMARY)"
          + " ON d.table_name = CONVERT(UNHEX(k.t) USING utf8mb4) COLLATE utf8mb4_bin AND d.written_at = k.w AND d.connection_id = k.c AND d.combination = UNHEX(k.g) AND d.bucket = k.b";

  private final Scheduler scheduler;
  private final Vertx vertx;
  private final Database shard;
  private final List<PhysicalTable> tables;
  private boolean failing;

  private DeltaSweeper(Scheduler scheduler, Database shard, List<PhysicalTable> tables) {
    this.scheduler = scheduler;
    this.vertx = scheduler.vertx();
    this.shard = shard;
    this.tables = tables;
  }

  /** Starts one for each shard. They end with the scheduler. */
  public static void start(Scheduler scheduler, ShardMap map) {
    Workers workers = scheduler.workers("delta sweep", 1, map.databases().size());
    map.tables().values().stream()
        .filter(rule -> !rule.isBroadcast())
        .map(TableRule::physical)
        .flatMap(List::stream)
        .distinct()
        .collect(groupingBy(PhysicalTable::database))
        .forEach(
            (shard, tables) -> {
              DeltaSweeper sweeper = new DeltaSweeper(scheduler, shard, tables);
              scheduler
                  .job(() -> sweeper.round(workers))
                  .every(map.timeouts().counterCheck().multipliedBy(CHECKS_BETWEEN_SWEEPS));
            });
  }

  private Future<Void> round(Workers workers) {
    return workers
        .run(AdminConnection.answering(vertx, List.of(shard)), this::sweep)
        .onSuccess(ignored -> failing = false)
        .onFailure(this::noteFailure);
  }

  /** A table that is locked or has just been dropped is no news. */
  private void noteFailure(Throwable failure) {
    if (!failing
        && !scheduler.isClosed()
        && !SqlError.is(failure, LOCK_WAIT_TIMEOUT, SqlError.NO_SUCH_TABLE)) {
      failing = true;
      LOG.warn(
          "Cannot look for deltas that pile up in {}. {}", shard.label(), failure.getMessage());
    }
  }

  private void sweep() {
    try (AdminConnections connections = new AdminConnections(vertx)) {
      AdminConnection server = connections.to(shard);
      // SUPER would let this write to a replica.
      if (ServerState.isReadOnly(server)) {
        return;
      }
      server.execute(LockRetryingDdl.SHORT_WAIT);
      Set<String> own =
          new Dictionary(server)
              .tablesStartingWith(OwnNames.PREFIX).stream()
                  .map(DeltaSweeper::folded)
                  .collect(Collectors.toSet());
      if (own.contains(OLD_DELTAS)
          && !Replication.of(server).feeds(new PhysicalTable(shard, OLD_DELTAS))) {
        sweepFirstFormat(server);
      }
      List<PhysicalTable> counted =
          tables.stream()
              .filter(table -> own.contains(folded(CounterTable.name(table.name()))))
              .toList();
      for (int from = 0; from < counted.size(); from += TABLES_IN_A_QUERY) {
        sweepUnlogged(
            counted.subList(from, Math.min(counted.size(), from + TABLES_IN_A_QUERY)), connections);
      }
    }
  }

  /** Servers may fold names. */
  private static String folded(String name) {
    return name.toLowerCase(Locale.ROOT);
  }

  private void sweepUnlogged(List<PhysicalTable> counted, AdminConnections connections) {
    AdminConnection server = connections.to(shard);
    for (AdminConnection.Row row :
        server.rows(
            counted.stream()
                .map(table -> UnloggedDeltas.exceedSql(table.name(), CounterTable.MOST_DELTAS))
                .collect(joining(" UNION ALL ")))) {
      PhysicalTable table = new PhysicalTable(shard, row.text(0));
      TableCounter counter = new TableCounter(table, connections);
      if (!Replication.of(server).feeds(table) && counter.tryLock()) {
        if (counter.ready() != null && counter.unlogged().exceed(CounterTable.MOST_DELTAS)) {
          counter.condemn(
              String.format(
                  Locale.ROOT,
                  "over %,d of its rows were written under sql_log_bin = 0 or in statement format, and folding their deltas would stop a replica",
                  CounterTable.MOST_DELTAS));
        } else if (counter.unlogged().exceed(MOST_UNLOGGED)) {
          counter.discardCounts();
        }
        counter.release();
      }
    }
  }

  /** Few are left alone, so that the first release finds its counters whole if it runs again. */
  private static void sweepFirstFormat(AdminConnection server) {
    String tooMany = "SELECT 1 FROM %s LIMIT %s, 1".formatted(OLD_DELTAS, CounterTable.MOST_DELTAS);
    boolean more = true;
    while (more && !server.rows(tooMany).isEmpty()) {
      new CounterTables(server).forgetFirstFormat();
      server.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED");
      server.execute("START TRANSACTION");
      List<AdminConnection.Row> keys = server.rows(OLD_KEYS);
      server.execute(
          DELETE_OLD.formatted(keys.stream().map(row -> row.text(0)).collect(joining(","))));
      server.execute("COMMIT");
      more = keys.size() == OLD_BATCH;
    }
  }
}
