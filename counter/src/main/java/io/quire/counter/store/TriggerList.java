package io.quire.counter.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.router.catalog.LookupLayout;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The triggers that write deltas, or those that write lookup entries, as the server lists them,
 * whatever their names and tables.
 */
public final class TriggerList {
  /** What stands before the event in the name of a lookup index's trigger. */
  public static final String LOOKUP = "lookup_";

  private static final String DELTA_INSERT = "INSERT INTO " + CounterTables.DELTAS + " (";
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
    boolean isStray(String kind) {
      return !table.equalsIgnoreCase(counts)
          || EVENTS.stream()
              .noneMatch(event -> name.equals(OwnNames.trigger(kind + event, counts)));
    }
  }

  private final Map<String, List<Listed>> byCounted = new HashMap<>();
  private final List<Listed> orphans = new ArrayList<>();

  private TriggerList(
      AdminConnection server,
      Collection<Database> databases,
      @Nullable String table,
      String kind,
      String insert) {
    for (Dictionary.TriggerStamp trigger :
        new Dictionary(server).triggerStamps(databases, table, insert, "VALUES (X'")) {
      String hex = trigger.excerpt();
      if (hex.length() % 2 == 0 && hex.chars().allMatch(HexFormat::isHexDigit)) {
        String counts = new String(HexFormat.of().parseHex(hex), UTF_8);
        Listed listed =
            new Listed(
                trigger.database(), trigger.name(), trigger.table(), counts, trigger.stamp());
        byCounted.computeIfAbsent(counts, name -> new ArrayList<>()).add(listed);
        if (listed.isStray(kind)) {
          orphans.add(listed);
        }
      }
    }
  }

  public static TriggerList in(AdminConnection server, Collection<Database> databases) {
    return new TriggerList(server, databases, null, "", DELTA_INSERT);
  }

  public static TriggerList ofLookups(AdminConnection server, Collection<Database> databases) {
    return new TriggerList(
        server, databases, null, LOOKUP, "INSERT INTO `" + LookupLayout.ENTRIES_PREFIX);
  }

  public static TriggerList on(AdminConnection shard, String table) {
    return new TriggerList(shard, List.of(shard.database()), table, "", DELTA_INSERT);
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
