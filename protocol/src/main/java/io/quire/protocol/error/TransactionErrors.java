package io.quire.protocol.error;

/** What a client is told when its transaction cannot go on or cannot end as it asked. */
public final class TransactionErrors {
  public static final int LOCK_TIMEOUT = 1205;
  public static final int DEADLOCK = 1213;
  private static final String GENERAL = "HY000";
  private static final String IN_DOUBT = "A commit across servers is in doubt: ";

  private TransactionErrors() {}

  public static SqlError lost(String shards) {
    return new SqlError(
        1430,
        GENERAL,
        "The transaction was lost with its connection to %s. Send ROLLBACK and start it again."
            .formatted(shards));
  }

  public static SqlError idleTooLong(int seconds) {
    return new SqlError(
        1430,
        GENERAL,
        "The transaction was rolled back after %d idle seconds (limits.idle_transaction_seconds). Send ROLLBACK and start it again."
            .formatted(seconds));
  }

  public static SqlError outsideSnapshot(String shards) {
    return new SqlError(
        1430,
        GENERAL,
        "This transaction's snapshot lacks %s, which could not be reached. Start the transaction again."
            .formatted(shards));
  }

  public static SqlError deadlock() {
    return new SqlError(
        DEADLOCK, "40001", "Deadlock found when trying to get lock; try restarting transaction");
  }

  public static SqlError rolledBack(String shards, Throwable cause) {
    return new SqlError(
        1402,
        "XA100",
        "The transaction was rolled back on every server, because %s could not commit (%s). Start it again."
            .formatted(shards, cause.getMessage()));
  }

  /** Its state is the SQL standard's "transaction resolution unknown". */
  public static SqlError outcomeUnknown(String shards, Throwable cause) {
    return new SqlError(
        1180,
        "08007",
        "The commit's outcome is unknown, because %s gave no answer (%s). Either all of it takes effect or none. Check the rows before you retry."
            .formatted(shards, cause.getMessage()));
  }

  /** MySQL lets no connection that holds LOCK TABLES take part in an atomic commit. */
  public static SqlError splitUnderLock(String what) {
    return Errors.unsupported(
        what + " while plain tables are locked, since that could not commit atomically",
        "Commit each kind of table by itself, or lock no plain table.");
  }

  public static SqlError tableLocksLost() {
    return new SqlError(
        1430,
        GENERAL,
        "This gateway was silent for so long that the others stopped waiting for its table locks. The transaction was rolled back and its tables were unlocked. Start it again.");
  }

  public static SqlError lockWaitTimeout() {
    return new SqlError(
        LOCK_TIMEOUT, GENERAL, "Lock wait timeout exceeded; try restarting transaction");
  }

  public static SqlError rowsMoved(String table) {
    return new SqlError(
        LOCK_TIMEOUT,
        GENERAL,
        "Rows of %s moved between physical tables while this statement locked them, so it may have missed one. Send it again, or use REPEATABLE READ."
            .formatted(table));
  }

  public static SqlError crossServerWrite(String shards, String reason) {
    return new SqlError(
        SqlError.UNSUPPORTED,
        "42000",
        "This would write %s in one transaction, and writes across servers are refused: %s. Write each server's rows in a transaction of their own."
            .formatted(shards, reason));
  }

  public static SqlError noSnapshot(String shards) {
    return new SqlError(
        LOCK_TIMEOUT,
        GENERAL,
        "No snapshot could be taken of %s, because a commit across servers is unfinished or a replica lags. Try again, and see the gateway's log."
            .formatted(shards));
  }

  public static SqlError inDoubt(String shards, String peer) {
    return new SqlError(
        LOCK_TIMEOUT,
        GENERAL,
        "%s%s holds it, and %s cannot tell its outcome now. Try again when that server is back."
            .formatted(IN_DOUBT, shards, peer));
  }

  public static boolean isInDoubt(Throwable failure) {
    return failure instanceof SqlError error && error.getMessage().startsWith(IN_DOUBT);
  }

  public static SqlError foreignMarks(String shards) {
    return Errors.unsupported(
        "reading several servers, as gateways with another home commit across them and keep marks on "
            + shards,
        "Give this map their home, or accept half commits with snapshot: per_server.");
  }

  public static SqlError noSecondSnapshot(String shards) {
    return new SqlError(
        DEADLOCK,
        "40001",
        "The snapshots of %s do not agree, and a transaction that holds locks cannot take them again. It was rolled back. Start it again, if need be WITH CONSISTENT SNAPSHOT."
            .formatted(shards));
  }

  public static SqlError marksUnavailable(String reason) {
    return new SqlError(1105, GENERAL, "its commit marks " + reason);
  }
}
