package io.quire.router.catalog;

import io.quire.router.admin.AdminConnection;
import io.quire.router.admin.AdminConnections;
import io.quire.router.admin.OwnNames;
import io.quire.router.error.SqlError;
import io.quire.router.map.PhysicalTable;
import io.quire.router.map.ShardMap;
import io.quire.router.schema.Column;
import io.quire.router.schema.TableSchema;
import io.quire.router.sql.SqlBuilder;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The empty tables in home that stand for sharded ones, so that MySQL can describe them. */
final class Shells {
  private static final Logger LOG = LoggerFactory.getLogger(Shells.class);

  private final AdminConnections connections;
  private final AdminConnection home;

  Shells(ShardMap map, AdminConnections connections) {
    this.connections = connections;
    this.home = connections.to(map.home());
  }

  boolean holdsRows(String name) {
    return !home.rows("SELECT 1 FROM " + SqlBuilder.quoted(name) + " LIMIT 1").isEmpty();
  }

  /** Whether an existing shell still shows the table as it is. */
  boolean matches(ShardedTable table, TableSchema shell) {
    return table.isUnion()
        ? definitions(shell).equals(definitions(table.schema()))
        : body(home, table.name()).equals(body(table));
  }

  void replace(ShardedTable table) {
    drop(table.name());
    boolean needsKey =
        table.schema().primaryKey().isEmpty()
            && home.rows("SHOW VARIABLES LIKE 'sql_require_primary_key'").stream()
                .anyMatch(row -> row.text(1).equals("ON"));
    String body = body(table) + (needsKey ? ", " + UnionSchema.KEY + " INVISIBLE" : "");
    home.execute(
        "CREATE TABLE %s (%s) ENGINE=InnoDB COLLATE=%s"
            .formatted(SqlBuilder.quoted(table.name()), body, table.schema().collation()));
    guard(table.name());
  }

  /** Makes inserts fail that would be lost in the shell, where the server lets us. */
  void guard(String name) {
    try {
      home.execute(
          ("CREATE TRIGGER %s BEFORE INSERT ON %s FOR EACH ROW SIGNAL SQLSTATE '42000' SET MYSQL_ERRNO = 1235,"
                  + " MESSAGE_TEXT = 'This is the empty shell of a sharded table. Write to it through Quire.'")
              .formatted(
                  SqlBuilder.quoted(OwnNames.trigger("shell", name)), SqlBuilder.quoted(name)));
    } catch (SqlError error) {
      LOG.warn("The shell of {} will not refuse direct inserts. {}", name, error.getMessage());
    }
  }

  void drop(String name) {
    home.execute("DROP TABLE IF EXISTS " + SqlBuilder.quoted(name));
  }

  static String definitions(TableSchema schema) {
    return UnionSchema.definitions(
        schema,
        schema.columns().stream().map(Column::name).filter(name -> !OwnNames.isOwn(name)).toList());
  }

  private String body(ShardedTable table) {
    PhysicalTable first = table.parts().get(0).table();
    return table.isUnion()
        ? definitions(table.schema())
        : body(connections.to(first.database()), first.name());
  }

  /** Columns and indexes. Constraints are left out, since their names are unique in a database. */
  private static String body(AdminConnection connection, String table) {
    return connection
        .rows("SHOW CREATE TABLE " + SqlBuilder.quoted(table))
        .get(0)
        .text(1)
        .lines()
        .skip(1)
        .takeWhile(line -> !line.startsWith(")"))
        .filter(line -> !line.startsWith("  CONSTRAINT "))
        .collect(Collectors.joining("\n"))
        .replaceFirst(",$", "");
  }
}
