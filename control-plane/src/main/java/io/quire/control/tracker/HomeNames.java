package io.quire.control.tracker;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TableReferences;
import io.quire.protocol.sql.Tokens;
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

  public static Future<?> catchUp(Tokens tokens, LiveCatalog live) {
    Catalog catalog = live.current();
    Set<String> names = new HashSet<>();
    List<TableName> tables = tablesIn(tokens);
    tables.forEach(table -> names.add(table.name()));
    boolean runsInHome =
        tokens.is(0, "EXECUTE")
            || names.stream()
                .anyMatch(name -> !catalog.isMapped(name) || catalog.isBroadcast(name));
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.isName(i)
          && (tokens.is(i + 1, "(") || (tokens.is(0, "CALL") && i == tokens.size() - 1))) {
        names.add(tokens.name(i));
        runsInHome |= tables.isEmpty();
      }
    }
    names.removeIf(catalog::isMapped);
    return live.homeWatch().catchUp(names, runsInHome);
  }

  /** A statement whose tables cannot be found is refused later, with the reason. */
  private static List<TableName> tablesIn(Tokens tokens) {
    try {
      return TableReferences.in(tokens);
    } catch (SqlError unreadable) {
      return List.of();
    }
  }
}
