package io.quire.router.metadata;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One of MySQL's named locks. A connection holds it until it has released it as often as it took
 * it, or ends. Gateways of different releases meet at these names, so they are a stored format.
 *
 * @param nameSql an expression for the name, which may have 64 characters
 */
public record NamedLock(String nameSql) {
  private static final Logger LOG = LoggerFactory.getLogger(NamedLock.class);

  /** A lock that has been taken. Closing it never fails, since a lock ends with its connection. */
  public record Held(NamedLock lock, AdminConnection connection) implements AutoCloseable {
    @Override
    public void close() {
      try {
        lock.release(connection);
      } catch (SqlError lost) {
        LOG.debug("A lock in {} ended with its connection", connection.database().label(), lost);
      }
    }
  }

  /** The lock for a purpose in the connection's current database. */
  public static NamedLock inDatabase(String purpose) {
    return new NamedLock(
        "CONCAT('quire.', SHA2(CONCAT(DATABASE(), '/', %s), 224))"
            .formatted(SqlBuilder.literal(purpose)));
  }

  /** The lock of exactly this name, for the whole server. The name must be Quire's own. */
  public static NamedLock named(String name) {
    return new NamedLock("'" + name + "'");
  }

  /** Blocks. Null if another connection still has it after that long. */
  public @Nullable Held tryAcquire(AdminConnection connection, int waitSeconds) {
    return connection.value("SELECT " + acquireSql(waitSeconds)).equals("1")
        ? new Held(this, connection)
        : null;
  }

  /** As {@link #tryAcquire}, but throws the given error. */
  public Held acquire(
      AdminConnection connection, int waitSeconds, Supplier<? extends RuntimeException> busy) {
    Held held = tryAcquire(connection, waitSeconds);
    if (held == null) {
      throw busy.get();
    }
    return held;
  }

  /** Blocks. For a lock that outlasts the block of code that took it. */
  public void release(AdminConnection connection) {
    connection.execute("DO " + releaseSql());
  }

  /** Blocks. Whether any connection has it, this one included. */
  public boolean isTaken(AdminConnection connection) {
    return !connection.value("SELECT " + isFreeSql()).equals("1");
  }

  /** An expression that takes it: 1 if it did, 0 if the wait ran out, NULL if that was killed. */
  public String acquireSql(int waitSeconds) {
    return "GET_LOCK(" + nameSql + ", " + waitSeconds + ")";
  }

  public String releaseSql() {
    return "RELEASE_LOCK(" + nameSql + ")";
  }

  /** An expression that waits until it is free, and gives 1 if it became so in time. */
  public String awaitFreeSql(int waitSeconds) {
    return acquireSql(waitSeconds) + " AND " + releaseSql();
  }

  public String isFreeSql() {
    return "IS_FREE_LOCK(" + nameSql + ")";
  }

  /** An expression that gives 1 if another connection than the one that asks has it, else 0. */
  public String isHeldByOtherSql() {
    return "IFNULL(IS_USED_LOCK(" + nameSql + ") <> CONNECTION_ID(), 0)";
  }
}
