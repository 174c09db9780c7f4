package io.quire.counter.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.OwnNames;
import io.quire.router.metadata.TableCreateTimes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The triggers that write deltas, as the server lists them, whatever their names and tables. */
public final class TriggerList {
  private static final List<String> EVENTS = List.of("insert", "update", "delete");

  /**
   * One trigger.
   *
   * @param table the one that it is on
   * @param counts the one under whose name it writes
   * @param stamp differs once it has been made again
   */
  public record Listed(String database, String name, String table, String counts, String stamp) {
    /** It has followed a renamed table, or is a tool's copy, and would count rows twice. */
    boolean isStray() {
      return !table.equalsIgnoreCase(counts)
          || EVENTS.stream().noneMatch(event -> name.equals(OwnNames.trigger(event, counts)));
    }
  }

  private final Map<String, List<Listed>> byCounted = new HashMap<>();
  private final List<Listed> orphans = new ArrayList<>();

  private TriggerList(AdminConnection server, String condition) {
    for (AdminConnection.Row row :
        server.rows(
            """
        SELECT trigger_schema, trigger_name, event_object_table, \
        LEFT(SUBSTRING_INDEX(SUBSTRING_INDEX(action_statement, 'VALUES (X\\'', -1), '\\'', 1), 600), \
        CONCAT_WS(' ', created, CRC32(action_statement)) FROM information_schema.triggers \
        WHERE %s AND LOCATE('INSERT INTO %s (', action_statement) > 0\
        """
                .formatted(condition, CounterTables.DELTAS))) {
      String hex = row.text(3);
      if (hex.length() % 2 == 0 && hex.chars().allMatch(HexFormat::isHexDigit)) {
        String counts = new String(HexFormat.of().parseHex(hex), UTF_8);
        Listed listed = new Listed(row.text(0), row.text(1), row.text(2), counts, row.text(4));
        byCounted.computeIfAbsent(counts, name -> new ArrayList<>()).add(listed);
        if (listed.isStray()) {
          orphans.add(listed);
        }
      }
    }
  }

  public static TriggerList in(AdminConnection server, Collection<Database> databases) {
    return new TriggerList(
        server,
        "trigger_schema IN " + TableCreateTimes.among(databases.stream().map(Database::name)));
  }

  public static TriggerList on(AdminConnection shard, String table) {
    return new TriggerList(
        shard, "trigger_schema = DATABASE() AND event_object_table = " + SqlBuilder.literal(table));
  }

  /** Describes all that write under a table's name. */
  public String stampOf(PhysicalTable table) {
    return byCounted.getOrDefault(table.name(), List.of()).stream()
        .filter(each -> isIn(each, table))
        .map(each -> String.join(" ", each.name, each.table, each.stamp))
        .sorted()
        .collect(Collectors.joining("\n"));
  }

  /** The orphan triggers that write under a table's name, or are on that table. */
  public List<Listed> orphansOf(PhysicalTable table) {
    return orphans.stream()
        .filter(
            each ->
                isIn(each, table)
                    && (each.counts.equals(table.name()) || each.table.equals(table.name())))
        .toList();
  }

  private static boolean isIn(Listed trigger, PhysicalTable table) {
    return trigger.database.equalsIgnoreCase(table.database().name());
  }
}
