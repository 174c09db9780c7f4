package io.quire.router.txn;

import io.quire.router.map.PhysicalTable;
import java.util.Collection;
import java.util.Collections;
import java.util.Set;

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

  /**
   * For a read that takes no locks of its own accord.
   *
   * @param alone whether it is a transaction by itself
   * @param written what its transaction has written
   */
  static Visibility of(
      Isolation isolation,
      boolean alone,
      Collection<PhysicalTable> read,
      Set<PhysicalTable> written) {
    return switch (isolation) {
      case READ_UNCOMMITTED -> LATEST;
      case SERIALIZABLE -> alone ? SNAPSHOT : LATEST;
      case READ_COMMITTED -> written.isEmpty() ? SNAPSHOT : PER_STATEMENT;
      case REPEATABLE_READ -> Collections.disjoint(read, written) ? SNAPSHOT : OWN_WRITES;
    };
  }
}
