package io.quire.control.inspect;

import io.quire.protocol.error.Errors;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.OwnNames;

/** The empty table in a shard on which a schema change is tried first. */
public final class DryRunTable {
  public static final String NAME = OwnNames.PREFIX + "_trial";

  private static final NamedLock LOCK = NamedLock.inDatabase(NAME);

  private DryRunTable() {}

  /** Drops the copy, which a gateway that died may have left. */
  static void clear(AdminConnection shard) {
    if (new Dictionary(shard).has(NAME) && LOCK.tryAcquire(shard, 0) != null) {
      end(shard);
    }
  }

  /**
   * A check before a commit does not take turns with schema changes, so the table has its own lock.
   */
  public static void begin(AdminConnection shard) {
    LOCK.acquire(
        shard,
        AdminConnection.LOCK_WAIT_SECONDS,
        () -> Errors.busy("Another change is being tried in " + shard.database().label()));
    drop(shard);
  }

  public static void end(AdminConnection shard) {
    drop(shard);
    LOCK.release(shard);
  }

  private static void drop(AdminConnection shard) {
    if (new Dictionary(shard).has(NAME)) {
      shard.execute("DROP TABLE IF EXISTS " + NAME);
    }
  }
}
