package io.quire.router.txn;

import io.quire.router.config.PhysicalTable;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;

/**
 * Tells in which tables a transaction sees no more than its snapshot and the rows that it has
 * added, so that counts in the snapshot and its own deltas still add up.
 *
 * <p>An insert is not enough for that. If another transaction has deleted a row since the snapshot,
 * inserting its primary key again hides the old row. So a key must be new, or be inserted before
 * any snapshot can have opened.
 */
public final class OwnWrites {
  /** What a statement may do to rows that are there. */
  public enum Kind {
    /** It only inserts, with primary keys that no row has had. */
    NEW_KEYS,
    /** It only inserts, and reads nothing without a lock. */
    INSERTS,
    ANY
  }

  private final Set<PhysicalTable> overwritten = new HashSet<>();
  private boolean mayHaveSnapshot;

  OwnWrites() {}

  void noteRead(Visibility visibility) {
    mayHaveSnapshot |= visibility != Visibility.LOCKED && visibility != Visibility.NO_TABLE;
  }

  void noteWrite(Collection<PhysicalTable> tables, Kind kind) {
    mayHaveSnapshot |= kind == Kind.ANY;
    if (mayHaveSnapshot && kind != Kind.NEW_KEYS) {
      overwritten.addAll(tables);
    }
  }

  /** Whether its writes may stand in for other versions of rows than its snapshot has. */
  boolean mayHideRows(Collection<PhysicalTable> tables) {
    return !Collections.disjoint(tables, overwritten);
  }
}
