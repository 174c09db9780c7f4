package io.quire.counter.verify;

import io.quire.protocol.error.SqlError;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;

/**
 * Follows InnoDB's ids of the tables of a MariaDB server, which change with TRUNCATE, an exchange
 * and an import. Nothing else there tells one table's DDL from another's.
 */
final class TableIdDetector implements ChangeDetector {
  private static final int NEEDS_PRIVILEGE = 1227;

  private final Map<PhysicalTable, List<String>> seen = new HashMap<>();

  @Override
  public void detect(
      AdminConnection server,
      Map<PhysicalTable, List<PhysicalTable>> guarded,
      DdlActivity earlier,
      BiConsumer<PhysicalTable, Change> found) {
    Map<String, String> ids = ids(server);
    guarded.forEach(
        (table, all) -> {
          List<String> now = all.stream().map(each -> ids.getOrDefault(nameOf(each), "")).toList();
          if (!now.contains("")) {
            List<String> before = seen.put(table, now);
            found.accept(
                table,
                before == null
                    ? Change.UNKNOWN
                    : before.equals(now) ? Change.DEFINITION : Change.ROWS);
          }
        });
  }

  /** A table's partitions count as the table. */
  private static Map<String, String> ids(AdminConnection server) {
    Map<String, String> ids = new HashMap<>();
    server
        .rows(
            "SELECT SUBSTRING_INDEX(LOWER(name), '#', 1), table_id FROM information_schema.innodb_sys_tables ORDER BY name")
        .forEach(row -> ids.merge(row.text(0), row.text(1) + " ", String::concat));
    if (ids.isEmpty()) {
      throw new SqlError(NEEDS_PRIVILEGE, "42000", "On MariaDB that needs the PROCESS privilege.");
    }
    return ids;
  }

  private static String nameOf(PhysicalTable table) {
    return fileName(table.database().name()) + "/" + fileName(table.name());
  }

  /** Accented letters have other codes, so a table with one is not found, and not believed. */
  private static String fileName(String name) {
    return Pattern.compile("\\W")
        .matcher(name.toLowerCase(Locale.ROOT))
        .replaceAll(other -> "@" + HexFormat.of().toHexDigits(other.group().charAt(0)));
  }
}
