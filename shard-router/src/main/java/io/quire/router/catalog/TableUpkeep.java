package io.quire.router.catalog;

import io.quire.router.admin.AdminConnections;
import io.quire.router.map.PhysicalTable;

/** Told of changes that triggers cannot see, by whoever keeps counts. Calls block. */
public interface TableUpkeep {
  void created(ShardedTable table, AdminConnections connections);

  /** The table is about to be truncated or dropped. */
  void emptying(PhysicalTable table, AdminConnections connections);

  /** What {@link #emptying} announced is over, done or not, and the table is still there. */
  void resumed(ShardedTable table, AdminConnections connections);

  void dropped(PhysicalTable table, AdminConnections connections);
}
