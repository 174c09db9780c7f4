package io.quire.counter.verify;

import io.quire.counter.maintenance.TableCounter;
import io.quire.counter.store.TriggerList;
import io.quire.protocol.error.SqlError;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.ServerState;
import io.quire.router.metadata.TableCreateTimes;
import io.vertx.core.Vertx;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The triggers of counters that are distrusted or half installed. No seal covers them, but they
 * still run, and fail their table's writers once it has lost a column that they read.
 */
final class IdleTriggers {
  private static final Logger LOG = LoggerFactory.getLogger(IdleTriggers.class);

  private final Vertx vertx;

  /** The definition with which each table was last found writable. */
  private final Map<PhysicalTable, String> harmless = new HashMap<>();

  IdleTriggers(Vertx vertx) {
    this.vertx = vertx;
  }

  /** Looks at those of one server's tables without a counter that were altered since. */
  void dropHarmful(List<PhysicalTable> uncounted, AdminConnection server) {
    if (uncounted.isEmpty()) {
      return;
    }
    TableCreateTimes createTimes =
        new Dictionary(server)
            .createTimes(
                uncounted.stream().map(PhysicalTable::database).toList(),
                uncounted.stream().map(PhysicalTable::name).toList());
    List<PhysicalTable> altered =
        uncounted.stream()
            .filter(
                table ->
                    !createTimes.of(table.database(), table.name()).equals(harmless.get(table)))
            .toList();
    if (altered.isEmpty() || ServerState.isReadOnly(server)) {
      return;
    }
    TriggerList triggers =
        TriggerList.in(server, altered.stream().map(PhysicalTable::database).toList());
    try (AdminConnections connections = new AdminConnections(vertx)) {
      for (PhysicalTable table : altered) {
        if ((triggers.stampOf(table).isEmpty() || makeHarmless(table, connections))
            && !createTimes.isRecent(table)) {
          harmless.put(table, createTimes.of(table.database(), table.name()));
        }
      }
    }
  }

  /** False if it must be tried again. Whoever holds the counter is changing it on purpose. */
  private static boolean makeHarmless(PhysicalTable table, AdminConnections connections) {
    try {
      connections.to(table.database()).execute(LockRetryingDdl.SHORT_WAIT);
      TableCounter counter = new TableCounter(table, connections);
      if (!counter.tryLock()) {
        return false;
      }
      if (counter.triggers().failWriters()) {
        counter.condemn("it has lost a column that its triggers read");
      }
      counter.release();
      return true;
    } catch (SqlError error) {
      LOG.debug("The triggers of {} are left for another round: {}", table, error.getMessage());
      return false;
    }
  }
}
