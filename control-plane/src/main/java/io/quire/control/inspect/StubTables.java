package io.quire.control.inspect;

import static java.util.Objects.requireNonNull;

import io.quire.control.lease.JobLocks;
import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.PhysicalTable;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import io.quire.router.metadata.NamedLock;
import io.quire.router.metadata.OwnNames;
import io.quire.router.schema.Column;
import io.quire.router.schema.Index;
import io.quire.router.schema.TableSchema;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The empty tables in home that stand for sharded ones, so that MySQL can describe them. */
public final class StubTables {
  private static final Logger LOG = LoggerFactory.getLogger(StubTables.class);

  private static final String COMING = OwnNames.PREFIX + "_new_shell";
  private static final String GOING = OwnNames.PREFIX + "_old_shell";

  private final AdminConnections connections;
  private final AdminConnection home;

  public StubTables(ShardMap map, AdminConnections connections) {
    this.connections = connections;
    this.home = connections.to(map.home());
  }

  boolean holdsRows(String name) {
    return !home.rows("SELECT 1 FROM " + SqlBuilder.quoted(name) + " LIMIT 1").isEmpty();
  }

  /** Whether an existing stub still shows the table as it is. */
  public boolean matches(ShardedTable table, TableSchema stub) {
    return table.isUnion()
        ? definitions(stub).equals(definitions(table.schema()))
        : body(home, table.name()).equals(body(table));
  }

  /** Swaps the new one in, since statements may be using the old. */
  public void replace(ShardedTable table) {
    if (new Dictionary(home).has(table.name())) {
      NamedLock.Held lock = lockSpares();
      try (lock) {
        dropSpares();
        create(COMING, table);
        StubTriggers triggers = StubTriggers.of(home, table.name());
        new LockRetryingDdl(home, table.name())
            .execute(
                "RENAME TABLE %1$s TO %2$s, %3$s TO %1$s"
                    .formatted(SqlBuilder.quoted(table.name()), GOING, COMING));
        dropSpares();
        triggers.restore();
      }
    } else {
      create(table.name(), table);
    }
    guard(table.name());
  }

  private void create(String name, ShardedTable table) {
    boolean needsKey =
        table.schema().primaryKey().isEmpty()
            && home.rows("SHOW VARIABLES LIKE 'sql_require_primary_key'").stream()
                .anyMatch(row -> row.text(1).equals("ON"));
    String body = body(table) + (needsKey ? ", " + UnionSchema.KEY + " INVISIBLE" : "");
    home.execute(
        "CREATE TABLE %s (%s) ENGINE=InnoDB COLLATE=%s"
            .formatted(SqlBuilder.quoted(name), body, table.schema().collation()));
  }

  /** Drops what a swap leaves, and a crash may have left. */
  void clearSpares() {
    NamedLock.Held lock = lockSpares();
    try (lock) {
      dropSpares();
    }
  }

  /** Jobs on different tables swap by way of the same two names. */
  private NamedLock.Held lockSpares() {
    return NamedLock.inDatabase(COMING)
        .acquire(
            home, JobLocks.WAIT_SECONDS, () -> Errors.busy("Another stub table is being replaced"));
  }

  private void dropSpares() {
    Stream.of(COMING, GOING).filter(new Dictionary(home)::has).forEach(this::drop);
  }

  /** Makes inserts fail that would be lost in the stub, where the server lets us. */
  public void guard(String name) {
    try {
      home.execute(
          ("CREATE TRIGGER %s BEFORE INSERT ON %s FOR EACH ROW SIGNAL SQLSTATE '42000' SET MYSQL_ERRNO = 1235,"
                  + " MESSAGE_TEXT = 'This is the empty shell of a sharded table. Write to it through Quire.'")
              .formatted(
                  SqlBuilder.quoted(OwnNames.trigger("shell", name)), SqlBuilder.quoted(name)));
    } catch (SqlError error) {
      LOG.warn("The stub table of {} will not refuse direct inserts. {}", name, error.getMessage());
    }
  }

  public void drop(String name) {
    home.execute("DROP TABLE IF EXISTS " + SqlBuilder.quoted(name));
  }

  static String definitions(TableSchema schema) {
    return UnionSchema.definitions(
        schema,
        schema.columns().stream().map(Column::name).filter(name -> !OwnNames.isOwn(name)).toList());
  }

  private String body(ShardedTable table) {
    if (table.hasDrifted()) {
      return commonBody(table);
    }
    PhysicalTable first = table.parts().get(0).table();
    return table.isUnion()
        ? definitions(table.schema())
        : body(connections.to(first.database()), first.name());
  }

  /** Each common column as a table with its widest type defines it, and the common indexes. */
  private String commonBody(ShardedTable table) {
    Map<TableShard, List<String>> lines = new HashMap<>();
    Function<TableShard, Stream<String>> linesOf =
        part ->
            lines
                .computeIfAbsent(
                    part,
                    each ->
                        body(connections.to(each.table().database()), each.table().name())
                            .lines()
                            .map(line -> line.replaceFirst(",$", ""))
                            .toList())
                .stream();
    List<String> body = new ArrayList<>();
    for (Column column : table.schema().columns()) {
      TableShard model =
          table.parts().stream()
              .filter(
                  part ->
                      requireNonNull(part.schema().column(column.name()))
                          .columnType()
                          .equals(column.columnType()))
              .findFirst()
              .orElseThrow();
      String start =
          "  "
              + SqlBuilder.quoted(requireNonNull(model.schema().column(column.name())).name())
              + " ";
      linesOf.apply(model).filter(line -> line.startsWith(start)).forEach(body::add);
    }
    for (Index index : table.schema().indexes()) {
      String key =
          index.isPrimary() ? "PRIMARY KEY (" : "KEY " + SqlBuilder.quoted(index.name()) + " (";
      linesOf
          .apply(table.parts().get(0))
          .filter(line -> !line.startsWith("  `") && line.contains(key))
          .forEach(body::add);
    }
    return String.join(",\n", body);
  }

  /** Columns and indexes. Constraints are left out, since their names are unique in a database. */
  private static String body(AdminConnection connection, String table) {
    return new Dictionary(connection)
        .definition(table)
        .lines()
        .skip(1)
        .takeWhile(line -> !line.startsWith(")"))
        .filter(line -> !line.startsWith("  CONSTRAINT "))
        .collect(Collectors.joining("\n"))
        .replaceFirst(",$", "");
  }
}
