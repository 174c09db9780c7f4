package io.quire.counter.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.router.catalog.LookupLayout;
import io.quire.router.config.Database;
import io.quire.router.config.PhysicalTable;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.MetadataTable;
import io.quire.router.metadata.OwnNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The triggers that write deltas, or those that write lookup entries, as the server lists them,
 * whatever their names and tables.
 */
public final class TriggerList {
  /** What stands before the event in the name of a lookup index's trigger. */
  public static final String LOOKUP = "lookup_";

  private static final Pattern INTO_COUNTER =
      Pattern.compile("`(" + CounterTable.name("") + "[^`]++)` \\(");
  private static final Pattern INTO_FIRST_FORMAT =
      Pattern.compile(MetadataTable.DELTAS + " \\([^)]*+\\) VALUES \\(X'(\\p{XDigit}*+)'");
  private static final List<String> EVENTS = List.of("insert", "update", "delete");

  /**
   * One trigger.
   *
   * @param table the one that it is on
   * @param counter the {@link CounterTable#name} of the table for which it writes
   * @param stamp differs once it has been made again
   */
  public record Listed(
      String database,
      String name,
      String table,
      String counter,
      String stamp,
      boolean isFirstFormat) {}

  private final Map<String, List<Listed>> byCounter = new HashMap<>();
  private final Map<String, List<Listed>> byTable = new HashMap<>();
  private final String kind;

  private TriggerList(
      List<Dictionary.TriggerStamp> found,
      String kind,
      Function<String, @Nullable String> counterOf) {
    this.kind = kind;
    for (Dictionary.TriggerStamp trigger : found) {
      String counter = counterOf.apply(trigger.excerpt());
      if (counter != null) {
        Listed listed =
            new Listed(
                trigger.database(),
                trigger.name(),
                trigger.table(),
                counter,
                trigger.stamp(),
                INTO_FIRST_FORMAT.matcher(trigger.excerpt()).lookingAt());
        byCounter.computeIfAbsent(counter, name -> new ArrayList<>()).add(listed);
        byTable.computeIfAbsent(trigger.table(), name -> new ArrayList<>()).add(listed);
      }
    }
  }

  private static @Nullable String counterInserted(String excerpt) {
    Matcher counter = INTO_COUNTER.matcher(excerpt);
    if (counter.lookingAt()) {
      return counter.group(1);
    }
    Matcher old = INTO_FIRST_FORMAT.matcher(excerpt);
    return old.lookingAt() ? counterOfHex(old.group(1)) : null;
  }

  /** Given a table's name in hex. */
  private static @Nullable String counterOfHex(String hex) {
    return hex.length() % 2 == 0 && hex.chars().allMatch(HexFormat::isHexDigit)
        ? CounterTable.name(new String(HexFormat.of().parseHex(hex), UTF_8))
        : null;
  }

  public static TriggerList in(AdminConnection server, Collection<Database> databases) {
    return new TriggerList(
        new Dictionary(server).triggersInserting(databases, null),
        "",
        TriggerList::counterInserted);
  }

  public static TriggerList ofLookups(AdminConnection server, Collection<Database> databases) {
    return new TriggerList(
        new Dictionary(server)
            .triggerStamps(
                databases, null, "INSERT INTO `" + LookupLayout.ENTRIES_PREFIX, "VALUES (X'"),
        LOOKUP,
        TriggerList::counterOfHex);
  }

  public static TriggerList on(AdminConnection shard, String table) {
    return new TriggerList(
        new Dictionary(shard).triggersInserting(List.of(shard.database()), table),
        "",
        TriggerList::counterInserted);
  }

  /** All that write for a table, wherever they are. */
  public List<Listed> writingFor(PhysicalTable table) {
    return byCounter.getOrDefault(CounterTable.name(table.name()), List.of()).stream()
        .filter(each -> isIn(each, table))
        .toList();
  }

  /** Describes all that write for a table. */
  public String stampOf(PhysicalTable table) {
    return writingFor(table).stream()
        .map(each -> String.join(" ", each.name, each.table, each.stamp))
        .sorted()
        .collect(Collectors.joining("\n"));
  }

  /** The orphan triggers that write for a table, or are on that table. */
  public List<Listed> orphansOf(PhysicalTable table) {
    return Stream.concat(
            writingFor(table).stream(),
            byTable.getOrDefault(table.name(), List.of()).stream()
                .filter(each -> isIn(each, table)))
        .distinct()
        .filter(each -> !isOwn(each, table.name()))
        .toList();
  }

  /** Any other has followed a renamed table, or is a tool's copy, and would count rows twice. */
  private boolean isOwn(Listed trigger, String table) {
    return trigger.table.equalsIgnoreCase(table)
        && trigger.counter.equals(CounterTable.name(table))
        && EVENTS.stream()
            .anyMatch(event -> trigger.name.equals(OwnNames.trigger(kind + event, table)));
  }

  private static boolean isIn(Listed trigger, PhysicalTable table) {
    return trigger.database.equalsIgnoreCase(table.database().name());
  }
}
