package io.quire.router.metadata;

import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * When each table of some databases got its present definition. Any ALTER TABLE moves that time,
 * and a table that is renamed into place brings its own. TRUNCATE does not show. Reading it takes
 * one query and waits for no table.
 */
public final class TableCreateTimes {
  /** Later than this second, no change can come that would leave the time as it is. */
  private static final String RECENT = "create_time >= NOW() - INTERVAL 1 SECOND";

  private record Creation(String time, boolean recent, boolean partitioned) {}

  // Servers may fold names. Tables that differ only in case get each other's changes too.
  private final Map<String, List<Creation>> creations = new HashMap<>();

  /** The databases must be on the connection's server. */
  TableCreateTimes(
      AdminConnection server, Collection<Database> databases, Collection<String> tables) {
    for (AdminConnection.Row row :
        server.rows(
            "SELECT table_schema, table_name, CAST(create_time AS CHAR), %s, create_options FROM information_schema.tables WHERE table_schema IN %s AND table_name IN %s ORDER BY 3"
                .formatted(
                    RECENT,
                    Dictionary.among(databases.stream().map(Database::name)),
                    Dictionary.among(tables.stream())))) {
      creations
          .computeIfAbsent(key(row.text(0), row.text(1)), name -> new ArrayList<>())
          .add(
              new Creation(
                  row.text(2), row.text(3).equals("1"), row.text(4).contains("partitioned")));
    }
  }

  /** Empty if there is no such table. */
  public String of(Database database, String table) {
    return all(database, table).map(Creation::time).collect(Collectors.joining(" "));
  }

  /** Whether a further change might yet get the same time. */
  public boolean isRecent(PhysicalTable table) {
    return all(table.database(), table.name()).anyMatch(Creation::recent);
  }

  public boolean isPartitioned(PhysicalTable table) {
    return all(table.database(), table.name()).anyMatch(Creation::partitioned);
  }

  private Stream<Creation> all(Database database, String table) {
    return creations.getOrDefault(key(database.name(), table), List.of()).stream();
  }

  private static String key(String database, String table) {
    return (database + "\0" + table).toLowerCase(Locale.ROOT);
  }
}
