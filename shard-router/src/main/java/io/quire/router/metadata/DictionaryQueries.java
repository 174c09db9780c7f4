package io.quire.router.metadata;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.backend.Connection;
import io.quire.router.config.Database;
import io.vertx.core.Future;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** What event loops ask of the {@link Dictionary}, on a pooled connection. */
public final class DictionaryQueries {
  /** InnoDB's estimates for some tables together. */
  public record Size(long rows, long dataBytes, long indexBytes) {}

  private DictionaryQueries() {}

  /** Also of a temporary table. The name is quoted, and may have a database. */
  public static Future<List<ShownColumn>> columns(Connection connection, String tableSql) {
    return connection
        .rows(connection.encode("SHOW FULL COLUMNS FROM " + tableSql))
        .map(rows -> rows.stream().map(row -> ShownColumn.of(row::textOrNull)).toList());
  }

  /** What SHOW CREATE TABLE gives. The name is quoted, and may have a database. */
  public static Future<String> definition(Connection connection, String tableSql) {
    return connection
        .rows(connection.encode("SHOW CREATE TABLE " + tableSql))
        .map(rows -> rows.get(0).text(1));
  }

  /** It is answered even if the client's statement is killed. */
  public static Future<Boolean> isTemporary(Connection connection, String tableSql) {
    return connection
        .ask("SHOW CREATE TABLE " + tableSql)
        .map(rows -> rows.get(0).text(1).startsWith("CREATE TEMPORARY"));
  }

  /** The table of a trigger in the connection's database, if there is such a trigger. */
  public static Future<Optional<String>> tableOfTrigger(Connection connection, String trigger) {
    return connection
        .ask(
            "SELECT CAST(event_object_table AS BINARY) FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND trigger_name = "
                + SqlBuilder.literal(trigger))
        .map(rows -> rows.stream().findFirst().map(row -> row.text(0)));
  }

  public static Future<Size> size(Connection connection, Database database, List<String> tables) {
    String sql =
        "SELECT IFNULL(SUM(table_rows), 0), IFNULL(SUM(data_length), 0), IFNULL(SUM(index_length), 0) FROM information_schema.tables WHERE table_schema = %s AND table_name IN %s"
            .formatted(SqlBuilder.literal(database.name()), Dictionary.among(tables.stream()));
    return connection
        .rows(connection.encode(sql))
        .map(rows -> rows.get(0))
        .map(row -> new Size(row.number(0), row.number(1), row.number(2)));
  }

  public static Future<List<String>> tablesStartingWith(Connection connection, String prefix) {
    return connection
        .ask(tablesStartingWithSql(prefix))
        .map(rows -> rows.stream().map(row -> row.text(0)).toList());
  }

  /**
   * Gives a row if one of these databases has the table. Like any read of the dictionary, it opens
   * the transaction's snapshot.
   */
  public static String presenceSql(MetadataTable table, Collection<Database> databases) {
    return "SELECT 1 FROM information_schema.tables WHERE table_name = '%s' AND table_schema IN %s LIMIT 1"
        .formatted(table, Dictionary.among(databases.stream().map(Database::name)));
  }

  /** Gives the name of a foreign key by which InnoDB passes on deletes from one of these tables. */
  public static String deleteCascadeSql(Database database, List<String> tables) {
    return "SELECT constraint_name FROM information_schema.referential_constraints WHERE unique_constraint_schema = %s AND referenced_table_name IN %s AND delete_rule NOT IN ('RESTRICT', 'NO ACTION') LIMIT 1"
        .formatted(SqlBuilder.literal(database.name()), Dictionary.among(tables.stream()));
  }

  static String tablesStartingWithSql(String prefix) {
    return "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() AND LEFT(table_name, %s) = '%s'"
        .formatted(prefix.length(), prefix);
  }
}
