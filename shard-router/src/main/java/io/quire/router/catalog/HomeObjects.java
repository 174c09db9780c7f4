package io.quire.router.catalog;

import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What home holds besides tables.
 *
 * @param misled the views, routines, triggers, events and foreign keys that would take a stub for
 *     the data, or home's copy for a whole broadcast table
 * @param routines the names of all routines, in capitals; no shard has them
 * @param userVariables those that stored programs name, and so may set unseen; in lower case
 * @param useLastId whether any of them reads LAST_INSERT_ID()
 * @param readers the routines and triggers that begin with a consistent read: see {@link
 *     #readsFirst}
 * @param triggers by the name of their table
 * @param usedByEvents in lower case, all names that an event may come to use
 */
public record HomeObjects(
    List<Misled> misled,
    Set<String> routines,
    Set<String> userVariables,
    boolean useLastId,
    Set<String> readers,
    Map<String, TableTriggers> triggers,
    Views views,
    Set<String> usedByEvents,
    ForeignKeys foreignKeys,
    ForeignKeyBypasses bypasses) {
  public static final HomeObjects NONE =
      new HomeObjects(
          List.of(),
          Set.of(),
          Set.of(),
          false,
          Set.of(),
          Map.of(),
          Views.NONE,
          Set.of(),
          ForeignKeys.NONE,
          ForeignKeyBypasses.NONE);

  private static final Pattern USER_VARIABLE = Pattern.compile("(?<![@\\w])@[`'\"]?([\\w.$]+)");

  /**
   * One object that would be misled.
   *
   * @param usedAs the name by which a statement sets it off, or empty if none does
   * @param broadcast the table of which it may write one copy, or null if its danger is a stub
   */
  public record Misled(
      String kind,
      String name,
      String usedAs,
      boolean isSetOffByWritesOnly,
      String flaw,
      @Nullable String broadcast) {
    boolean isViewOfStub() {
      return kind.equals("view") && broadcast == null;
    }

    public String danger() {
      return broadcast == null
          ? "Inside home it would find only an empty stub of a sharded table."
          : "Inside home a write would reach only one copy of " + broadcast + ".";
    }

    @Override
    public String toString() {
      return "the %s %s, which %s".formatted(kind, name, flaw);
    }
  }

  public static HomeObjects find(AdminConnection home, ShardMap map, ViewReader views) {
    List<StoredObject> objects = StoredObject.readAll(home);
    ForeignKeys foreignKeys = ForeignKeys.read(home, map);
    List<Misled> misled = UnsafeDependencies.among(objects, map);
    return new HomeObjects(
        misled,
        objects.stream()
            .filter(object -> object.is("routine") && object.database().equals(map.home().name()))
            .map(object -> object.name().toUpperCase(Locale.ROOT))
            .collect(Collectors.toSet()),
        objects.stream()
            .flatMap(object -> USER_VARIABLE.matcher(object.text()).results())
            .map(each -> "@" + each.group(1).toLowerCase(Locale.ROOT))
            .collect(Collectors.toSet()),
        objects.stream().anyMatch(object -> object.mentions("LAST_INSERT_ID")),
        objects.stream()
            .filter(object -> object.database().equals(map.home().name()) && object.readsFirst())
            .map(object -> key(object.event(), object.usedAs()))
            .collect(Collectors.toSet()),
        triggers(objects, home),
        views.read(misled, home),
        StoredObject.wordsReachedByEvents(objects),
        foreignKeys,
        ForeignKeyBypasses.among(objects, foreignKeys));
  }

  private static Map<String, TableTriggers> triggers(
      List<StoredObject> objects, AdminConnection home) {
    if (objects.stream().noneMatch(object -> object.is("trigger"))) {
      return Map.of();
    }
    return new Dictionary(home)
        .triggersIn(home.database().name()).stream()
            .collect(
                Collectors.groupingBy(
                    Dictionary.Trigger::table,
                    Collectors.collectingAndThen(
                        Collectors.toList(), listed -> TableTriggers.of(listed, home))));
  }

  /** Whether an event may use a view or routine of this name, be there one or not. */
  public boolean isUsedByEvent(String name) {
    return !usedByEvents.isEmpty() && usedByEvents.containsAll(StoredObject.wordsOf(name));
  }

  /** Those of {@link #misled} that no statement can use. */
  public List<Misled> refused() {
    return misled.stream()
        .filter(object -> !(object.kind.equals("view") && views.byName().containsKey(object.name)))
        .toList();
  }

  /**
   * Whether a program always opens the snapshot before it takes a lock of its own.
   *
   * @param event such as BEFORE INSERT for a trigger on the named table, and empty for a routine
   */
  public boolean readsFirst(String event, String name) {
    return readers.contains(key(event, name));
  }

  private static String key(String event, String name) {
    return event + " " + name.toUpperCase(Locale.ROOT);
  }
}
