package io.quire.counter;

import io.quire.router.admin.AdminConnections;
import io.quire.router.admin.PatientDdl;
import io.quire.router.map.Database;
import io.quire.router.map.PhysicalTable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One command's look-up of stray triggers. It lists each database's triggers only once. */
final class Strays {
  private final AdminConnections connections;
  private final Map<Database, TriggerList> lists = new HashMap<>();

  Strays(AdminConnections connections) {
    this.connections = connections;
  }

  List<TriggerList.Listed> of(PhysicalTable table) {
    return lists
        .computeIfAbsent(
            table.database(),
            database -> TriggerList.in(connections.to(database), List.of(database)))
        .straysOf(table);
  }

  /** The table's counter must not be ready any more. */
  void drop(PhysicalTable table) {
    for (TriggerList.Listed stray : of(table)) {
      new PatientDdl(connections.to(table.database()), stray.table())
          .execute(Triggers.dropSql(stray.name()));
      forget(table.database());
    }
  }

  /** For a list that is out of date. */
  void forget(Database database) {
    lists.remove(database);
  }
}
