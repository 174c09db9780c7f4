package io.quire.counter.maintenance;

import io.quire.counter.store.TriggerList;
import io.quire.counter.store.Triggers;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.LockRetryingDdl;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One command's look-up of orphan triggers. It lists each database's triggers only once. */
public final class OrphanTriggers {
  private final AdminConnections connections;
  private final Map<Database, TriggerList> lists = new HashMap<>();

  public OrphanTriggers(AdminConnections connections) {
    this.connections = connections;
  }

  public List<TriggerList.Listed> of(PhysicalTable table) {
    return lists
        .computeIfAbsent(
            table.database(),
            database -> TriggerList.in(connections.to(database), List.of(database)))
        .orphansOf(table);
  }

  /** The table's counter must not be ready any more. */
  void drop(PhysicalTable table) {
    for (TriggerList.Listed orphan : of(table)) {
      new LockRetryingDdl(connections.to(table.database()), orphan.table())
          .execute(Triggers.dropSql(orphan.name()));
      forget(table.database());
    }
  }

  /** For a list that is out of date. */
  void forget(Database database) {
    lists.remove(database);
  }
}
