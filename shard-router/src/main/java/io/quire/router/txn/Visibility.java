package io.quire.router.txn;

/** Which rows the statements of one read would see. It decides which strategies are right. */
public enum Visibility {
  /** One snapshot on each server, in which the counters agree with the rows. */
  SNAPSHOT,
  /**
   * One snapshot and the transaction's own writes, which can bring in rows that it never counted.
   */
  OWN_WRITES,
  /** The newest rows, locked or uncommitted. A second round could find others. */
  LATEST,
  /** A new snapshot for each statement, so each server may be sent only one. */
  PER_STATEMENT;

  public boolean allowsRounds() {
    return this == SNAPSHOT || this == OWN_WRITES;
  }
}
