package io.quire.control.tracker;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Memo;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.statement.CallProcedure;
import io.quire.protocol.statement.LockTables;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.router.catalog.Catalog;
import io.vertx.core.Future;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Has the catalog catch up with home before a statement that may use a view or a stored program.
 */
public final class HomeNames {
  private HomeNames() {}

  /** The names that home may know, and whether home may run the statement. */
  private record Use(Set<String> names, boolean runsInHome) {}

  public static Future<?> catchUp(Statement statement, LiveCatalog live) {
    Catalog catalog = live.current();
    Use use =
        Memo.get(statement.text(), catalog, Use.class, Use.class, () -> useBy(statement, catalog));
    return live.homeWatch().catchUp(use.names, use.runsInHome);
  }

  private static Use useBy(Statement statement, Catalog catalog) {
    Set<String> names = new HashSet<>();
    List<TableName> tables = tablesIn(statement);
    tables.forEach(table -> names.add(table.name()));
    boolean runsInHome =
        statement.verb() == Verb.EXECUTE
            || names.stream()
                .anyMatch(name -> !catalog.isMapped(name) || catalog.isBroadcast(name));
    for (Call call : statement.facts().calls()) {
      // The table of an INSERT has a bracket after it too.
      if (tables.stream().noneMatch(table -> table.span().contains(call.nameSpan()))) {
        names.add(call.name());
        runsInHome |= tables.isEmpty();
      }
    }
    if (statement instanceof CallProcedure call) {
      names.add(call.procedure().name());
      runsInHome |= tables.isEmpty();
    }
    names.removeIf(catalog::isMapped);
    return new Use(Set.copyOf(names), runsInHome);
  }

  /** A statement whose tables cannot be found is refused later, with the reason. */
  private static List<TableName> tablesIn(Statement statement) {
    if (statement instanceof LockTables lock) {
      return lock.locks().stream().map(LockTables.Lock::table).toList();
    }
    try {
      return statement.facts().tables();
    } catch (SqlError unreadable) {
      return List.of();
    }
  }
}
