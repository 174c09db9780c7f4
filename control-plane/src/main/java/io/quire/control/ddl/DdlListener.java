package io.quire.control.ddl;

import io.quire.router.catalog.ShardedTable;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnections;
import java.util.List;

/** Told of changes that triggers cannot see, by whoever keeps counts. Calls block. */
public interface DdlListener {
  void created(ShardedTable table, AdminConnections connections);

  /** These tables are about to be truncated or dropped. */
  void emptying(List<PhysicalTable> tables, AdminConnections connections);

  /** What {@link #emptying} announced is over, done or not, and the table is still there. */
  void resumed(ShardedTable table, AdminConnections connections);

  boolean counts(PhysicalTable table, AdminConnections connections);

  /**
   * The table is about to be altered.
   *
   * @param columns those whose values may change or go
   */
  void altering(
      PhysicalTable table, List<String> columns, boolean removesRows, AdminConnections connections);

  /** The gateway has altered or optimized this one table, and no row of it has come or gone. */
  void rebuilt(PhysicalTable table, AdminConnections connections);

  /** What {@link #altering} announced is over, for a table that was counted before. */
  void altered(ShardedTable table, AdminConnections connections);

  void dropped(List<PhysicalTable> tables, AdminConnections connections);
}
