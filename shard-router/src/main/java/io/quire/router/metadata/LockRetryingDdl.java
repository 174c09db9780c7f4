package io.quire.router.metadata;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * DDL on a table that others are using. They all queue behind DDL that waits for its lock, so it
 * waits only a second, leaves them as long to catch up, and tries again.
 */
public final class LockRetryingDdl {
  public static final String SHORT_WAIT = "SET lock_wait_timeout = 1";
  public static final String USUAL_WAIT =
      "SET lock_wait_timeout = " + AdminConnection.LOCK_WAIT_SECONDS;

  private static final Logger LOG = LoggerFactory.getLogger(LockRetryingDdl.class);
  private static final int[] IN_USE = {1205, 1213};
  private static final int[] NO_LOCK_LIST = {1044, 1142, 1146};
  private static final int ATTEMPTS = 60;
  private static final Duration BREATH = Duration.ofSeconds(1);
  private static final Duration GLANCE = Duration.ofMillis(2);

  private final AdminConnection shard;
  private final String table;

  public LockRetryingDdl(AdminConnection shard, String table) {
    this.shard = shard;
    this.table = table;
  }

  public void execute(String ddl) {
    for (int attempt = 1; attempt <= ATTEMPTS; attempt++) {
      if (awaitOpening() && tryOnce(ddl)) {
        return;
      }
      if (attempt == 1) {
        LOG.info("Waiting for a transaction that uses {}.{}", shard.database().label(), table);
      }
      LockSupport.parkNanos(BREATH.toNanos());
    }
    throw Errors.busy(
        "A transaction has kept "
            + shard.database().label()
            + "."
            + table
            + " in use for two minutes");
  }

  private boolean tryOnce(String ddl) {
    shard.execute(SHORT_WAIT);
    try {
      shard.execute(ddl);
      return true;
    } catch (SqlError error) {
      if (SqlError.is(error, IN_USE)) {
        return false;
      }
      throw error;
    } finally {
      shard.execute(USUAL_WAIT);
    }
  }

  /**
   * A transaction that has only read the table, and writes it while DDL waits, deadlocks with that
   * DDL, and MySQL always sacrifices the transaction. So this looks for a moment without one. A
   * table that is never without a reader must take its chance, unless one of them stays throughout.
   */
  private boolean awaitOpening() {
    long deadline = System.nanoTime() + BREATH.toNanos();
    Set<String> lasting = readers();
    boolean clear = lasting.isEmpty();
    while (!clear && System.nanoTime() - deadline < 0) {
      LockSupport.parkNanos(GLANCE.toNanos());
      Set<String> now = readers();
      lasting.retainAll(now);
      clear = now.isEmpty();
    }
    return lasting.isEmpty();
  }

  /** None if the server does not tell. */
  private Set<String> readers() {
    try {
      return shard
          .rows(
              "SELECT CONCAT(owner_thread_id, '/', MIN(owner_event_id)) FROM performance_schema.metadata_locks"
                  + " WHERE object_type = 'TABLE' AND object_schema = DATABASE() AND lock_status = 'GRANTED' AND object_name = "
                  + SqlBuilder.literal(table)
                  + " GROUP BY owner_thread_id HAVING MAX(lock_type) = 'SHARED_READ'")
          .stream()
          .map(row -> row.text(0))
          .collect(Collectors.toCollection(HashSet::new));
    } catch (SqlError error) {
      if (SqlError.is(error, NO_LOCK_LIST)) {
        return new HashSet<>();
      }
      throw error;
    }
  }
}
