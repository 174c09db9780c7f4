package io.quire.gateway.statement;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.QualifiedColumn;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.TableFactor;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.metadata.OwnNames;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Narrows {@code information_schema} to what a client may see. Each of its tables in a statement
 * becomes a derived table with a filter, and home's own SQL engine does the rest.
 */
final class InformationSchema {
  /** The columns that name a row's database and, unless empty, its table. */
  private record Scope(String database, String table) {}

  private static final Set<String> ABOUT_THE_SERVER =
      Set.of(
          "CHARACTER_SETS",
          "COLLATIONS",
          "COLLATION_CHARACTER_SET_APPLICABILITY",
          "ENGINES",
          "KEYWORDS",
          "ST_SPATIAL_REFERENCE_SYSTEMS",
          "ST_UNITS_OF_MEASURE");

  /** About the server's files or the gateway's own account. Tools expect them to exist. */
  private static final Set<String> EMPTY =
      Set.of(
          "FILES", "COLUMN_PRIVILEGES", "TABLE_PRIVILEGES", "SCHEMA_PRIVILEGES", "USER_PRIVILEGES");

  private static final Set<String> ABOUT_COLUMNS =
      Set.of("COLUMNS", "COLUMNS_EXTENSIONS", "STATISTICS", "KEY_COLUMN_USAGE");

  private static final Map<String, Scope> SCOPES = scopes();
  private static final List<String> COLUMNS_OF_TABLES =
      List.of(
          ("TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE ENGINE VERSION ROW_FORMAT TABLE_ROWS AVG_ROW_LENGTH DATA_LENGTH MAX_DATA_LENGTH INDEX_LENGTH"
                  + " DATA_FREE AUTO_INCREMENT CREATE_TIME UPDATE_TIME CHECK_TIME TABLE_COLLATION CHECKSUM CREATE_OPTIONS TABLE_COMMENT")
              .split(" ", -1));
  private static final Map<String, Function<TableSizes.Size, @Nullable Number>> SIZES =
      Map.of(
          "TABLE_ROWS",
          TableSizes.Size::rows,
          "AVG_ROW_LENGTH",
          TableSizes.Size::averageRowBytes,
          "DATA_LENGTH",
          TableSizes.Size::dataBytes,
          "INDEX_LENGTH",
          TableSizes.Size::indexBytes,
          "AUTO_INCREMENT",
          TableSizes.Size::nextId);

  private InformationSchema() {}

  /**
   * As {@link NameGuard#check}, for a statement that may read these tables, which it leaves out.
   */
  static List<TableName> checkQuery(Tokens tokens, Catalog catalog) {
    Map<Boolean, List<TableName>> tables =
        tokens.facts().tables().stream()
            .collect(
                Collectors.partitioningBy(
                    table -> NameGuard.isInformationSchema(table.database())));
    requireNonNull(tables.get(true)).forEach(InformationSchema::requireVisible);
    List<TableName> own = NameGuard.check(tokens, requireNonNull(tables.get(false)), catalog);
    if (!requireNonNull(tables.get(true)).isEmpty()) {
      NameGuard.requireNoneSharded(own, catalog, "one statement with information_schema");
    }
    return own;
  }

  /** Refuses the tables that would show other clients, databases or the server's insides. */
  private static void requireVisible(TableName table) {
    String name = table.name().toUpperCase(Locale.ROOT);
    if (!SCOPES.containsKey(name) && !ABOUT_THE_SERVER.contains(name) && !EMPTY.contains(name)) {
      throw Errors.unsupported("information_schema." + table.name());
    }
  }

  static Future<Statement> narrow(Statement statement, TableSizes sizes, Execution execution) {
    Tokens tokens = statement.text();
    List<TableFactor> tables =
        tokens.facts().tables().stream()
            .filter(table -> NameGuard.isInformationSchema(table.database()))
            .map(table -> TableFactor.of(tokens, table))
            .toList();
    if (tables.isEmpty()) {
      return Future.succeededFuture(statement);
    }
    boolean namesSize =
        tokens.facts().mentions(name -> SIZES.containsKey(name.toUpperCase(Locale.ROOT)));
    boolean showsSizes =
        tables.stream()
            .anyMatch(
                each ->
                    each.table().name().equalsIgnoreCase("TABLES")
                        && (namesSize || each.mayGiveAllColumns(tokens)));
    return sizes
        .of(showsSizes ? execution.catalog().tables() : List.of(), execution)
        .map(found -> statement.rewritten(narrow(tokens, tables, found, execution.catalog())));
  }

  private static Tokens narrow(
      Tokens tokens,
      List<TableFactor> tables,
      Map<String, TableSizes.Size> sizes,
      Catalog catalog) {
    Map<Span, String> replacements = new HashMap<>();
    for (TableFactor factor : tables) {
      TableName table = factor.table();
      // The TABLE statement takes no derived table.
      if (factor.tableKeyword() != null) {
        replacements.put(factor.tableKeyword(), "SELECT * FROM");
      }
      replacements.put(
          table.span(),
          derived(table.name().toUpperCase(Locale.ROOT), sizes, catalog)
              + (factor.aliased() ? " " : " AS " + SqlBuilder.quoted(table.name()) + " "));
    }
    // MySQL labels a union's columns as they are typed. MariaDB does so for all.
    ShownForeignKeys keys = new ShownForeignKeys(catalog);
    if (!catalog.facts().isMariaDb()
        && tables.size() == tokens.facts().tables().size()
        && tables.stream()
            .anyMatch(
                each -> !keys.rowsOf(each.table().name().toUpperCase(Locale.ROOT)).isEmpty())) {
      replacements.putAll(Substitution.labelsInCapitals(tokens, ShownForeignKeys.COLUMNS));
    }
    for (QualifiedColumn column : QualifiedColumn.in(tokens)) {
      if (NameGuard.isInformationSchema(column.database())) {
        replacements.put(column.prefix(), "");
      }
    }
    return Substitution.apply(tokens, replacements);
  }

  private static String derived(String name, Map<String, TableSizes.Size> sizes, Catalog catalog) {
    Scope scope = SCOPES.get(name);
    String filter =
        scope == null ? Boolean.toString(!EMPTY.contains(name)) : filter(name, scope, catalog);
    String columns =
        name.equals("TABLES") && !sizes.isEmpty()
            ? COLUMNS_OF_TABLES.stream()
                .map(column -> sized(column, sizes))
                .collect(Collectors.joining(", "))
            : "*";
    return "(SELECT "
        + columns
        + " FROM information_schema."
        + name
        + " WHERE "
        + filter
        + new ShownForeignKeys(catalog).rowsOf(name)
        + ")";
  }

  private static String filter(String name, Scope scope, Catalog catalog) {
    String home = SqlBuilder.literal(catalog.map().home().name());
    StringBuilder filter =
        new StringBuilder(
            scope.database
                + (name.startsWith("SCHEMATA")
                    ? " IN ('information_schema', " + home + ")"
                    : " = " + home));
    for (String column :
        name.equals("TRIGGERS")
            ? List.of(scope.table, "TRIGGER_NAME")
            : scope.table.isEmpty() ? List.<String>of() : List.of(scope.table)) {
      filter.append(
          " AND LOWER(LEFT(%s, %s)) <> '%s'"
              .formatted(column, OwnNames.PREFIX.length(), OwnNames.PREFIX));
    }
    if (ABOUT_COLUMNS.contains(name)) {
      filter.append(
          " AND NOT LEFT(COLUMN_NAME, %s) <=> '%s'"
              .formatted(OwnNames.LISTING_POSITION.length(), OwnNames.LISTING_POSITION));
    }
    if (!scope.table.isEmpty() && !catalog.physicalInHome().isEmpty()) {
      filter.append(
          catalog.physicalInHome().stream()
              .map(SqlBuilder::literal)
              .collect(Collectors.joining(", ", " AND " + scope.table + " NOT IN (", ")")));
    }
    return filter.toString();
  }

  private static String sized(String column, Map<String, TableSizes.Size> sizes) {
    Function<TableSizes.Size, @Nullable Number> figure = SIZES.get(column);
    if (figure == null) {
      return column;
    }
    StringBuilder cases = new StringBuilder("CAST(CASE TABLE_NAME");
    sizes.forEach(
        (table, size) ->
            cases
                .append(" WHEN ")
                .append(SqlBuilder.literal(table))
                .append(" THEN ")
                .append(Objects.toString(figure.apply(size), "NULL")));
    return cases + " ELSE " + column + " END AS UNSIGNED) AS " + column;
  }

  private static Map<String, Scope> scopes() {
    Map<String, Scope> scopes = new HashMap<>();
    BiConsumer<String, Scope> add =
        (names, scope) -> List.of(names.split(" ", -1)).forEach(name -> scopes.put(name, scope));
    add.accept(
        "TABLES TABLES_EXTENSIONS COLUMNS COLUMNS_EXTENSIONS STATISTICS KEY_COLUMN_USAGE TABLE_CONSTRAINTS PARTITIONS VIEWS VIEW_TABLE_USAGE VIEW_ROUTINE_USAGE ST_GEOMETRY_COLUMNS",
        new Scope("TABLE_SCHEMA", "TABLE_NAME"));
    add.accept(
        "REFERENTIAL_CONSTRAINTS TABLE_CONSTRAINTS_EXTENSIONS",
        new Scope("CONSTRAINT_SCHEMA", "TABLE_NAME"));
    add.accept("CHECK_CONSTRAINTS", new Scope("CONSTRAINT_SCHEMA", ""));
    add.accept("COLUMN_STATISTICS", new Scope("SCHEMA_NAME", "TABLE_NAME"));
    add.accept("SCHEMATA SCHEMATA_EXTENSIONS", new Scope("SCHEMA_NAME", ""));
    add.accept("TRIGGERS", new Scope("TRIGGER_SCHEMA", "EVENT_OBJECT_TABLE"));
    add.accept("EVENTS", new Scope("EVENT_SCHEMA", ""));
    add.accept("ROUTINES", new Scope("ROUTINE_SCHEMA", ""));
    add.accept("PARAMETERS", new Scope("SPECIFIC_SCHEMA", ""));
    return Map.copyOf(scopes);
  }
}
