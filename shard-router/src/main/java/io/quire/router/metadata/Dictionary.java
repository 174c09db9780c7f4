package io.quire.router.metadata;

import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection.Row;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * MySQL's data dictionary, as one connection sees it. A table's name means one in the connection's
 * database. A method that takes many tables sends no more statements for many than for two, so
 * prefer it to a loop. Calls block; {@link DictionaryQueries} has what event loops need.
 */
public record Dictionary(AdminConnection connection) {
  private static final Set<String> SYSTEM =
      Set.of("information_schema", "performance_schema", "mysql", "sys");
  private static final int NO_SUCH_TRIGGER = 1360;
  private static final int TIME_IS_UP = 3024;
  private static final int[] NO_VIEW_TO_READ = {1142, 1143, 1146, 1345, 1347, 1356, 1449, 1462};

  /**
   * One trigger.
   *
   * @param timing BEFORE or AFTER
   * @param event INSERT, UPDATE or DELETE
   */
  public record Trigger(String name, String table, String timing, String event, String body) {}

  /**
   * A trigger without the bulk of its body.
   *
   * @param stamp differs once it has been made again. Counters store a digest of it.
   */
  public record TriggerStamp(
      String database, String name, String table, String excerpt, String stamp) {}

  /**
   * One foreign key.
   *
   * @param cascades whether a change of the parent changes rows of the table
   */
  public record ForeignKey(
      String database,
      String name,
      String table,
      String parentDatabase,
      String parent,
      boolean cascades) {}

  /**
   * A view, routine or event.
   *
   * @param text empty if the account may not read it
   */
  public record Program(String name, String text) {}

  /** The statement that made a trigger, and the settings under which it runs. */
  public record TriggerSource(String sql, String sqlMode, String collation) {}

  /** What SHOW CREATE VIEW gives. Unlike the dictionary's list, it has each string's introducer. */
  public record ViewSource(String sql, String clientCharset, String collation) {}

  /** A collation that a client can name at login. */
  public record LoginCollation(int id, String characterSet, String name) {}

  /** The schemas of those that exist, in the order given. */
  public static Map<PhysicalTable, TableSchema> schemas(
      Collection<PhysicalTable> tables, AdminConnections connections) {
    Map<Database, Map<String, TableSchema>> found = new HashMap<>();
    namesByDatabase(tables)
        .forEach(
            (database, names) ->
                found.put(database, new Dictionary(connections.to(database)).schemas(names)));
    Map<PhysicalTable, TableSchema> schemas = new LinkedHashMap<>();
    for (PhysicalTable table : tables) {
      TableSchema schema = found.getOrDefault(table.database(), Map.of()).get(table.name());
      if (schema != null) {
        schemas.put(table, schema);
      }
    }
    return schemas;
  }

  /** For a caller that asks each database once. It keeps the order. */
  public static Map<Database, List<String>> namesByDatabase(Collection<PhysicalTable> tables) {
    return tables.stream()
        .collect(
            Collectors.groupingBy(
                PhysicalTable::database,
                LinkedHashMap::new,
                Collectors.mapping(PhysicalTable::name, Collectors.toList())));
  }

  /** These names as the list of an IN. */
  public static String among(Stream<String> names) {
    String list = names.distinct().map(SqlBuilder::literal).collect(joining(", "));
    return "(" + (list.isEmpty() ? "NULL" : list) + ")";
  }

  /** All but MySQL's own. */
  public List<String> databases() {
    return names("SHOW DATABASES").stream().filter(name -> !SYSTEM.contains(name)).toList();
  }

  /** The databases of this server that have a table of this name. */
  public List<String> databasesWith(String table) {
    return names(
        "SELECT table_schema FROM information_schema.tables WHERE table_name = "
            + SqlBuilder.literal(table));
  }

  /** Without views. */
  public List<String> tablesIn(String database) {
    return names(
        "SELECT table_name FROM information_schema.tables WHERE table_type = 'BASE TABLE' AND table_schema = "
            + SqlBuilder.literal(database));
  }

  public List<String> tablesStartingWith(String prefix) {
    return names(DictionaryQueries.tablesStartingWithSql(prefix));
  }

  /** Whether there is a table or view of this name. It waits for no table. */
  public boolean has(String table) {
    return !about(table, "1").isEmpty();
  }

  /** Empty if there is no such table. */
  public String comment(String table) {
    return about(table, "table_comment").stream().findFirst().orElse("");
  }

  /** InnoDB's estimates, by table. */
  public Map<String, Long> estimatedRows(Collection<String> tables) {
    Map<String, Long> rows = new HashMap<>();
    connection
        .rows(
            "SELECT table_name, COALESCE(table_rows, 0) FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name IN "
                + among(tables.stream()))
        .forEach(row -> rows.put(row.text(0), row.number(1)));
    return rows;
  }

  /** Keeps MySQL from answering with statistics that may be a day old. MariaDB never does. */
  public static final String FRESH_STATISTICS =
      "SET lock_wait_timeout = 1 /*!80003 , information_schema_stats_expiry = 0 */";

  /**
   * What changes when a table is written or truncated.
   *
   * @param recent whether a further write might leave it as it is
   */
  public record LastWrite(String state, boolean recent) {}

  /** For tables on this server, in a session that has {@link #FRESH_STATISTICS}. */
  public Map<PhysicalTable, LastWrite> lastWrites(List<PhysicalTable> tables) {
    List<Row> rows =
        connection.rows(
            "SELECT table_schema, table_name, CONCAT_WS(' ', update_time, table_rows), update_time >= NOW() - INTERVAL 1 SECOND FROM information_schema.tables WHERE table_schema IN %s AND table_name IN %s"
                .formatted(
                    among(tables.stream().map(table -> table.database().name())),
                    among(tables.stream().map(PhysicalTable::name))));
    Map<PhysicalTable, LastWrite> writes = new HashMap<>();
    for (PhysicalTable table : tables) {
      // Servers may fold names. Tables that differ only in case get each other's writes too.
      List<Row> own =
          rows.stream()
              .filter(row -> row.text(0).equalsIgnoreCase(table.database().name()))
              .filter(row -> row.text(1).equalsIgnoreCase(table.name()))
              .toList();
      writes.put(
          table,
          new LastWrite(
              own.stream().map(row -> row.text(2)).toList().toString(),
              own.stream().anyMatch(row -> row.text(3).equals("1"))));
    }
    return writes;
  }

  /** Of tables with these names in any of these databases of the server. */
  public TableCreateTimes createTimes(Collection<Database> databases, Collection<String> tables) {
    return new TableCreateTimes(connection, databases, tables);
  }

  /** What SHOW CREATE TABLE gives. */
  public String definition(String table) {
    return connection.rows("SHOW CREATE TABLE " + SqlBuilder.quoted(table)).get(0).text(1);
  }

  /** Null if there is no table or view of this name. */
  public @Nullable TableSchema schema(String table) {
    return new SchemaReader(connection).read(table);
  }

  /** The schemas of those that exist, under the names given. */
  public Map<String, TableSchema> schemas(List<String> tables) {
    return new SchemaReader(connection).read(tables);
  }

  /** Also of a temporary table. */
  public List<Column> columns(String table) {
    return new SchemaReader(connection).columns(table);
  }

  /** Also of a temporary table. */
  public List<ShownColumn> shownColumns(String table) {
    return new SchemaReader(connection).shownColumns(table);
  }

  /** None if there is no such table. */
  public List<String> columnNames(String table) {
    return has(table) ? shownColumns(table).stream().map(ShownColumn::name).toList() : List.of();
  }

  /** An account without the TRIGGER privilege is shown none: see {@link #hidesTrigger}. */
  public List<Trigger> triggersIn(String database) {
    return triggers("trigger_schema = " + SqlBuilder.literal(database));
  }

  public List<Trigger> triggersOn(Collection<String> tables) {
    return triggers(
        "trigger_schema = DATABASE() AND event_object_table IN " + among(tables.stream()));
  }

  /** On whatever tables they are. */
  public List<Trigger> triggersNamed(Collection<String> names) {
    return triggers("trigger_schema = DATABASE() AND trigger_name IN " + among(names.stream()));
  }

  /** Null if there is no such trigger. */
  public @Nullable TriggerSource triggerSource(String name) {
    try {
      Row row = connection.rows("SHOW CREATE TRIGGER " + SqlBuilder.quoted(name)).get(0);
      return new TriggerSource(row.text(2), row.text(1), row.text(4));
    } catch (SqlError error) {
      if (error.code() != NO_SUCH_TRIGGER) {
        throw error;
      }
      return null;
    }
  }

  /** Whether the account is refused a trigger of this name, which it is only if there is one. */
  public boolean hidesTrigger(String name) {
    try {
      connection.execute("SHOW CREATE TRIGGER " + SqlBuilder.quoted(name));
      return false;
    } catch (SqlError error) {
      return error.code() != NO_SUCH_TRIGGER;
    }
  }

  /**
   * The triggers whose bodies contain a text, cheaply enough to poll thousands.
   *
   * @param table the one that they are on, or null for any
   * @param opening the excerpt is what stands between the last of these and the next quote
   */
  public List<TriggerStamp> triggerStamps(
      Collection<Database> databases, @Nullable String table, String text, String opening) {
    return list(
        """
        SELECT trigger_schema, trigger_name, event_object_table, \
        LEFT(SUBSTRING_INDEX(SUBSTRING_INDEX(action_statement, '%s', -1), '\\'', 1), 600), \
        CONCAT_WS(' ', created, CRC32(action_statement)) FROM information_schema.triggers \
        WHERE trigger_schema IN %s%s AND LOCATE('%s', action_statement) > 0\
        """
            .formatted(
                opening.replace("'", "''"),
                among(databases.stream().map(Database::name)),
                table == null ? "" : " AND event_object_table = " + SqlBuilder.literal(table),
                text.replace("'", "''")),
        row -> new TriggerStamp(row.text(0), row.text(1), row.text(2), row.text(3), row.text(4)));
  }

  /**
   * As {@link #triggerStamps}, for the triggers that insert into a table of Quire's. The excerpt is
   * how their last INSERT goes on after INTO.
   */
  public List<TriggerStamp> triggersInserting(
      Collection<Database> databases, @Nullable String table) {
    return list(
        """
        SELECT trigger_schema, trigger_name, event_object_table, \
        LEFT(SUBSTRING_INDEX(action_statement, 'INSERT INTO ', -1), 600), \
        CONCAT_WS(' ', created, CRC32(action_statement)) FROM information_schema.triggers \
        WHERE trigger_schema IN %s%s AND LOCATE('%s', action_statement) > 0\
        """
            .formatted(
                among(databases.stream().map(Database::name)),
                table == null ? "" : " AND event_object_table = " + SqlBuilder.literal(table),
                OwnNames.PREFIX),
        row -> new TriggerStamp(row.text(0), row.text(1), row.text(2), row.text(3), row.text(4)));
  }

  /** By database and table, a text that changes with the triggers that are not Quire's own. */
  public Map<List<String>, String> usersTriggerStamps(Collection<Database> databases) {
    Map<List<String>, String> stamps = new HashMap<>();
    connection
        .rows(
            "SELECT trigger_schema, event_object_table, CONCAT_WS(' ', trigger_name, created) FROM information_schema.triggers WHERE trigger_schema IN %s AND LEFT(trigger_name, %s) <> '%s' ORDER BY trigger_name"
                .formatted(
                    among(databases.stream().map(Database::name)),
                    OwnNames.PREFIX.length(),
                    OwnNames.PREFIX))
        .forEach(
            row -> stamps.merge(List.of(row.text(0), row.text(1)), row.text(2), String::concat));
    return stamps;
  }

  public List<ForeignKey> foreignKeysIn(String database) {
    return foreignKeys("constraint_schema = " + SqlBuilder.literal(database));
  }

  public List<ForeignKey> foreignKeysOf(Collection<String> tables) {
    return foreignKeys(
        "constraint_schema = DATABASE() AND table_name IN " + among(tables.stream()));
  }

  /** From any database, and not those by which a table refers to itself. */
  public List<ForeignKey> foreignKeysTo(Collection<String> parents) {
    return foreignKeys(
        "unique_constraint_schema = DATABASE() AND referenced_table_name IN %s AND NOT (constraint_schema = DATABASE() AND table_name = referenced_table_name)"
            .formatted(among(parents.stream())));
  }

  /** The keys that InnoDB keeps between tables of this database. */
  public List<io.quire.router.schema.ForeignKey> foreignKeyDefinitions() {
    return new ForeignKeyReader(connection).read();
  }

  public List<Program> viewsIn(String database) {
    return programs("table_name, view_definition", "views WHERE table_schema", database);
  }

  /** By name, a text that changes with a view's query and columns. It waits for no table. */
  public Map<String, String> viewStamps(Collection<String> views) {
    Map<String, String> stamps = new HashMap<>();
    String named = " WHERE table_schema = DATABASE() AND table_name IN " + among(views.stream());
    connection
        .rows(
            "SELECT table_name, CONCAT_WS(' ', SHA2(view_definition, 224), check_option, is_updatable, collation_connection) FROM information_schema.views"
                + named)
        .forEach(row -> stamps.put(row.text(0), row.text(1)));
    connection
        .rows(
            "SELECT table_name, SUM(CRC32(CONCAT_WS(' ', ordinal_position, column_name, collation_name))) FROM information_schema.columns"
                + named
                + " GROUP BY table_name")
        .forEach(
            row ->
                stamps.computeIfPresent(row.text(0), (name, stamp) -> stamp + " " + row.text(1)));
    return stamps;
  }

  /**
   * Whether opening a view takes more than a moment, as it does while one of its tables is locked.
   */
  public boolean isInUse(String view) {
    try {
      connection.rows(
          "SELECT /*+ MAX_EXECUTION_TIME(50) */ 1 FROM " + SqlBuilder.quoted(view) + " LIMIT 0");
      return false;
    } catch (SqlError error) {
      return error.code() == TIME_IS_UP;
    }
  }

  /** Null if the view is gone, or the account may not read it. */
  public @Nullable ViewSource viewSource(String name) {
    try {
      Row row = connection.rows("SHOW CREATE VIEW " + SqlBuilder.quoted(name)).get(0);
      return new ViewSource(row.text(1), row.text(2), row.text(3));
    } catch (SqlError error) {
      if (!SqlError.is(error, NO_VIEW_TO_READ)) {
        throw error;
      }
      return null;
    }
  }

  public List<Program> routinesIn(String database) {
    return programs("routine_name, routine_definition", "routines WHERE routine_schema", database);
  }

  public List<Program> eventsIn(String database) {
    return programs("event_name, event_definition", "events WHERE event_schema", database);
  }

  public List<LoginCollation> loginCollations() {
    return list(
        "SELECT id, character_set_name, collation_name FROM information_schema.collations WHERE id < 256",
        row -> new LoginCollation((int) row.number(0), row.text(1), row.text(2)));
  }

  private List<String> about(String table, String column) {
    return names(
        "SELECT %s FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = %s"
            .formatted(column, SqlBuilder.literal(table)));
  }

  private List<Trigger> triggers(String condition) {
    return list(
        "SELECT trigger_name, event_object_table, action_timing, event_manipulation, action_statement FROM information_schema.triggers WHERE "
            + condition
            + " ORDER BY action_order",
        row -> new Trigger(row.text(0), row.text(1), row.text(2), row.text(3), row.text(4)));
  }

  private List<ForeignKey> foreignKeys(String condition) {
    return list(
        "SELECT constraint_schema, constraint_name, table_name, unique_constraint_schema, referenced_table_name,"
            + " update_rule NOT IN ('RESTRICT', 'NO ACTION') OR delete_rule NOT IN ('RESTRICT', 'NO ACTION')"
            + " FROM information_schema.referential_constraints WHERE "
            + condition,
        row ->
            new ForeignKey(
                row.text(0),
                row.text(1),
                row.text(2),
                row.text(3),
                row.text(4),
                row.text(5).equals("1")));
  }

  private List<Program> programs(String columns, String source, String database) {
    return list(
        "SELECT %s FROM information_schema.%s = %s"
            .formatted(columns, source, SqlBuilder.literal(database)),
        row -> new Program(row.text(0), row.text(1)));
  }

  private List<String> names(String query) {
    return list(query, row -> row.text(0));
  }

  private <T> List<T> list(String query, Function<Row, T> reader) {
    return connection.rows(query).stream().map(reader).toList();
  }
}
