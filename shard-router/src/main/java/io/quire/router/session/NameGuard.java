package io.quire.router.session;

import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.error.Errors;
import io.quire.router.sql.Span;
import io.quire.router.sql.TableName;
import io.quire.router.sql.TableReferences;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * Keeps clients to home's plain tables and the logical ones, and shells from being taken for data.
 */
final class NameGuard {
  private static final Set<String> BEYOND_THE_DATABASE =
      Words.of("OUTFILE DUMPFILE LOAD_FILE SQL_CALC_FOUND_ROWS");

  private NameGuard() {}

  /** Checks all that a statement uses, and gives its tables. */
  static List<TableName> check(Tokens tokens, Catalog catalog) {
    List<TableName> tables = TableReferences.in(tokens);
    tables.forEach(table -> check(table, catalog));
    Set<String> used = new HashSet<>();
    tables.forEach(table -> used.add(table.name().toUpperCase(Locale.ROOT)));
    for (int i = 0; i < tokens.size(); i++) {
      String function = tokens.function(i);
      if (BEYOND_THE_DATABASE.contains(tokens.keyword(i))
          || function.equals("LOAD_FILE")
          || function.equals("FOUND_ROWS")) {
        throw Errors.unsupported(tokens.text(Span.at(i)));
      }
      if (!function.isEmpty()) {
        used.add(function);
        if (tokens.is(i - 1, ".") && tokens.isName(i - 2)) {
          checkDatabase(tokens.name(i - 2), catalog);
        }
      }
    }
    boolean writes =
        tokens.any(
            i ->
                Words.WRITES.contains(tokens.keyword(i))
                    && !tokens.is(i - 1, "FOR")
                    && !tokens.is(i + 1, "("));
    for (HomeObjects.Misled object : catalog.homeObjects().misled()) {
      if (used.contains(object.usedAs().toUpperCase(Locale.ROOT))
          && (writes || !object.isSetOffByWritesOnly())
          && !tokens.is(0, "DROP")) {
        throw Errors.unsupported(
            object.toString(), "Inside home it would find only an empty shell.");
      }
    }
    return tables;
  }

  static void check(TableName table, Catalog catalog) {
    if (table.database() != null) {
      checkDatabase(table.database(), catalog);
    }
    if (catalog.isHidden(table.name())) {
      throw Errors.hiddenTable(table.name());
    }
  }

  static void checkDatabase(String database, Catalog catalog) {
    if (database.equalsIgnoreCase("information_schema")) {
      throw Errors.unsupported("information_schema", "Use SHOW or DESCRIBE.");
    }
    if (!catalog.isHome(database)) {
      throw Errors.otherDatabase(database, catalog.map().home().name());
    }
  }

  /** For statements that only home can run. */
  static void requireNoneSharded(List<TableName> tables, Catalog catalog, String where) {
    for (TableName table : tables) {
      if (catalog.isMapped(table.name())) {
        throw Errors.unsupported("the sharded table " + table.name() + " in " + where);
      }
    }
  }
}
