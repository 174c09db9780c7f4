package io.quire.router.guard;

import static java.util.stream.Collectors.toSet;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.TableUses;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.HomeObjects;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps clients to home's plain tables and the logical ones, and stubs from being taken for data.
 */
public final class NameGuard {
  /**
   * Functions that read the server's files, or that InnoDB and MySQL's plugins add to administer
   * it.
   */
  private static final Pattern BEYOND_THE_DATABASE =
      Pattern.compile(
          "LOAD_FILE|(INNODB_REDO_LOG|INNODB_SET|GROUP_REPLICATION|ASYNCHRONOUS_CONNECTION|KEYRING_KEY|VERSION_TOKENS)_.*");

  private NameGuard() {}

  /** Checks all that a statement uses, and gives its tables. */
  public static List<TableName> check(Tokens tokens, Catalog catalog) {
    return check(tokens, tokens.facts().tables(), catalog);
  }

  public static List<TableName> check(Tokens tokens, List<TableName> tables, Catalog catalog) {
    checkNames(tokens, tables, catalog);
    Set<String> used = new HashSet<>();
    tables.forEach(table -> used.add(table.name().toUpperCase(Locale.ROOT)));
    Set<String> called = new HashSet<>();
    tokens.facts().calls().forEach(call -> called.add(call.name()));
    // A derived table's alias has a bracket after it too, and may be the name of a view.
    called.retainAll(catalog.homeObjects().routines());
    used.addAll(called);
    refuseMisled(used, tokens.facts().writes(), catalog);
    catalog
        .homeObjects()
        .bypasses()
        .refuse(
            used,
            () ->
                TableUses.targets(tokens, tables).stream()
                    .map(table -> table.name().toUpperCase(Locale.ROOT))
                    .collect(toSet()));
    return tables;
  }

  /** For a DROP, which runs none of the views and routines that it names. */
  public static List<TableName> checkNames(Tokens tokens, List<TableName> tables, Catalog catalog) {
    tables.forEach(table -> check(table, catalog));
    List<Span> files = tokens.facts().fileOutputs();
    if (!files.isEmpty()) {
      throw Errors.unsupported(tokens.text(files.get(0)));
    }
    for (Call call : tokens.facts().calls()) {
      if (BEYOND_THE_DATABASE.matcher(call.name()).matches()) {
        throw Errors.unsupported(tokens.text(call.nameSpan()));
      }
      if (call.database() != null) {
        checkDatabase(call.database(), catalog);
      }
    }

    return tables;
  }

  /** Refuses tables, views and routines, named in capitals, that would be misled by a stub. */
  public static void checkUse(Set<String> used, boolean writes, Catalog catalog) {
    refuseMisled(used, writes, catalog);
    catalog.homeObjects().bypasses().refuse(used, () -> writes ? used : Set.of());
  }

  private static void refuseMisled(Set<String> used, boolean writes, Catalog catalog) {
    for (HomeObjects.Misled object : catalog.homeObjects().misled()) {
      if (used.contains(object.usedAs().toUpperCase(Locale.ROOT))
          && (writes || !object.isSetOffByWritesOnly())) {
        throw Errors.unsupported(object.toString(), object.danger());
      }
    }
  }

  public static void check(TableName table, Catalog catalog) {
    if (table.database() != null) {
      checkDatabase(table.database(), catalog);
    }
    if (catalog.isHidden(table.name())) {
      throw Errors.hiddenTable(table.name());
    }
  }

  public static void checkDatabase(String database, Catalog catalog) {
    if (isInformationSchema(database)) {
      throw Errors.unsupported(
          "information_schema here", "Queries can read its tables by their full names.");
    }
    if (!catalog.isHome(database)) {
      throw Errors.otherDatabase(database, catalog.map().home().name());
    }
  }

  /** For tables that a statement reads which only home can run. */
  public static void requireNoneSharded(List<TableName> tables, Catalog catalog, String where) {
    requireNoneMapped(notReadInHome(tables, catalog), catalog, where);
    if (namesListing(tables, catalog)) {
      throw Errors.unsupported("a listing in " + where);
    }
  }

  /** For tables that such a statement may change. */
  public static void requireNoneMapped(List<TableName> tables, Catalog catalog, String where) {
    for (TableName table : tables) {
      if (catalog.isMapped(table.name())) {
        String kind = catalog.isBroadcast(table.name()) ? "broadcast" : "sharded";
        throw Errors.unsupported("the " + kind + " table " + table.name() + " in " + where);
      }
    }
  }

  /** Whether home can run the statement: it has all the rows, and changes no copy. */
  public static boolean isForHome(Tokens tokens, List<TableName> tables, Catalog catalog) {
    return tokens.facts().writes()
        ? tables.stream().noneMatch(table -> catalog.isMapped(table.name()))
        : notReadInHome(tables, catalog).isEmpty();
  }

  /** Leaves out plain and broadcast tables, and refuses one of the latter that is not served. */
  private static List<TableName> notReadInHome(List<TableName> tables, Catalog catalog) {
    List<TableName> others = new ArrayList<>();
    for (TableName table : tables) {
      if (catalog.isMapped(table.name())
          && !(catalog.isBroadcast(table.name()) && catalog.table(table.name()).isBroadcast())) {
        others.add(table);
      }
    }
    return others;
  }

  public static boolean isInformationSchema(@Nullable String database) {
    return "information_schema".equalsIgnoreCase(database);
  }

  public static boolean namesListing(List<TableName> tables, Catalog catalog) {
    return tables.stream().anyMatch(table -> catalog.listing(table.name()) != null);
  }
}
