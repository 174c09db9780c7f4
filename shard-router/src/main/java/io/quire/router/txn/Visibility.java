package io.quire.router.txn;

import io.quire.protocol.sql.RowAccess;

/** Which rows the statements of one read would see. It decides which strategies are right. */
public enum Visibility {
  /** One snapshot on each server, in which the counters agree with the rows. */
  SNAPSHOT,
  /**
   * One snapshot and the transaction's own writes, which can bring in rows that it never counted.
   */
  OWN_WRITES,
  /** A new snapshot for each statement, so each server may be sent only one. */
  PER_STATEMENT,
  /** The newest rows, which it locks. A second round could find others. */
  LOCKED,
  /** The newest rows of the tables that it locks, and a snapshot of the others. */
  PARTLY_LOCKED,
  /** Uncommitted rows, or none at all. Nothing is promised for it. */
  LATEST,

  /** Nothing, since it names no table. */
  NO_TABLE;

  public boolean allowsRounds() {
    return this == SNAPSHOT || this == OWN_WRITES;
  }

  boolean locks() {
    return this == LOCKED || this == PARTLY_LOCKED;
  }

  /** Whether InnoDB reads any of its rows from a snapshot. */
  boolean isConsistent() {
    return this != LOCKED && this != LATEST && this != NO_TABLE;
  }

  /**
   * @param alone whether it is a transaction by itself
   * @param readsOwnWrites whether its transaction may have written over rows of its tables
   * @param needsOwnConnections whether no other connection could be trusted to see what it sees
   */
  static Visibility of(
      RowAccess access,
      Isolation isolation,
      boolean alone,
      boolean readsOwnWrites,
      boolean needsOwnConnections) {
    return switch (access) {
      case NO_TABLE -> NO_TABLE;
      case NONE -> LATEST;
      case LOCKING -> LOCKED;
      case MIXED ->
          isolation == Isolation.READ_COMMITTED || isolation == Isolation.REPEATABLE_READ
              ? PARTLY_LOCKED
              : LOCKED;
      case CONSISTENT ->
          switch (isolation) {
            case READ_UNCOMMITTED -> LATEST;
            case SERIALIZABLE -> alone ? SNAPSHOT : LOCKED;
            case READ_COMMITTED -> needsOwnConnections ? PER_STATEMENT : SNAPSHOT;
            case REPEATABLE_READ -> readsOwnWrites ? OWN_WRITES : SNAPSHOT;
          };
    };
  }
}
