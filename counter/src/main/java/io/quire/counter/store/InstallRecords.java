package io.quire.counter.store;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataStore;
import io.quire.router.metadata.MetadataTable;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;

/**
 * A shard's record of how and where each counter was installed. It outlasts the counter's
 * incarnations, until the counter is removed.
 */
public record InstallRecords(AdminConnection shard) {
  private static final MetadataTable TABLE = MetadataTable.INSTALLS;
  public static final String NAME = TABLE.toString();
  private static final String COLUMNS =
      "table_name, format_version, layout, server_id, applied, only_there";

  /**
   * Where a counter was last built.
   *
   * @param server that server's {@code server_id}
   * @param applied a digest of how far that server had applied other servers' logs, or empty
   * @param onlyThere whether it has counted rows that other servers may lack
   */
  public record Origin(long server, String applied, boolean onlyThere) {}

  /** Of those that have a record. */
  public Map<String, CounterLayout> layouts(List<String> tables) {
    Map<String, CounterLayout> layouts = new HashMap<>();
    new MetadataStore(shard)
        .read(TABLE, "table_name, layout", TABLE.where(tables) + " AND layout <> ''")
        .forEach(row -> layouts.put(row.text(0), CounterLayout.decode(row.text(1))));
    return layouts;
  }

  /** Of counters that are ready, in any databases of the connection's server. */
  public Map<PhysicalTable, Origin> origins(Collection<PhysicalTable> tables) {
    if (tables.isEmpty()) {
      return Map.of();
    }
    Map<Database, List<String>> names = Dictionary.namesByDatabase(tables);
    List<Database> databases = List.copyOf(names.keySet());
    StringJoiner sql = new StringJoiner(" UNION ALL ");
    names.forEach(
        (database, each) ->
            sql.add(
                "SELECT %s, table_name, server_id, applied, only_there FROM %s.%s%s"
                    .formatted(
                        databases.indexOf(database),
                        SqlBuilder.quoted(database.name()),
                        TABLE,
                        TABLE.where(each))));
    Map<PhysicalTable, Origin> origins = new HashMap<>();
    for (AdminConnection.Row row : shard.rows(sql.toString())) {
      origins.put(
          new PhysicalTable(databases.get((int) row.number(0)), row.text(1)),
          new Origin(row.number(2), row.text(3), row.number(4) != 0));
    }
    return origins;
  }

  /** For {@link #write}. */
  public static String row(String table, CounterLayout layout, Origin origin) {
    return "(%s, %s, %s, %s, '%s', %b)"
        .formatted(
            SqlBuilder.literal(table),
            TABLE.format(),
            SqlBuilder.literal(layout.encode()),
            origin.server,
            origin.applied,
            origin.onlyThere);
  }

  /**
   * For counters that are about to be built on this server.
   *
   * @param emptied whether DDL has left their tables without rows on every replica too
   */
  public void write(List<String> rows, boolean emptied) {
    shard.execute(
        "INSERT INTO %s (%s) VALUES %s ON DUPLICATE KEY UPDATE layout = VALUES(layout), server_id = VALUES(server_id), applied = VALUES(applied)%s"
            .formatted(TABLE, COLUMNS, String.join(", ", rows), emptied ? ", only_there = 0" : ""));
  }

  /** Says that only the server which builds this counter may believe it, from now on. */
  public static String confineSql(String table) {
    return "INSERT INTO %s (%s) VALUES (%s, %s, '', 0, '', 1) ON DUPLICATE KEY UPDATE only_there = 1"
        .formatted(TABLE, COLUMNS, SqlBuilder.literal(table), TABLE.format());
  }

  public void remove(List<String> tables) {
    if (new MetadataStore(shard).has(TABLE)) {
      shard.execute("DELETE FROM " + TABLE + TABLE.where(tables));
    }
  }
}
