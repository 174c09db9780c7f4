package io.quire.router.catalog;

import io.quire.router.catalog.HomeObjects.Misled;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Follows names from the map's tables to all in home that would read or write a stub, or write one
 * copy of a broadcast table. What cannot be followed is taken to do so.
 */
final class UnsafeDependencies {
  /** A name that must not be used, or only not be written. */
  private record Hazard(String database, String name, boolean onlyWritten) {}

  private final String home;
  private final @Nullable String broadcast;
  private final List<StoredObject> harmless;
  private final Deque<Hazard> unfollowed = new ArrayDeque<>();
  private final List<Misled> found = new ArrayList<>();

  private UnsafeDependencies(ShardMap map, List<StoredObject> objects, @Nullable String broadcast) {
    this.home = map.home().name();
    this.harmless = new ArrayList<>(objects);
    this.broadcast = broadcast;
    // A stub table's triggers only stand for those on the physical tables, and never fire.
    harmless.removeIf(
        object -> {
          TableRule rule = map.tables().get(object.usedAs());
          return object.is("trigger")
              && object.database().equals(home)
              && rule != null
              && !rule.isBroadcast();
        });
  }

  static List<Misled> among(List<StoredObject> objects, ShardMap map) {
    if (map.tables().isEmpty()) {
      return List.of();
    }
    List<Misled> all = new ArrayList<>(new UnsafeDependencies(map, objects, null).ofStubs(map));
    for (TableRule rule : map.tables().values()) {
      if (rule.isBroadcast()) {
        all.addAll(new UnsafeDependencies(map, objects, rule.name()).ofCopies(rule));
      }
    }
    return all;
  }

  private List<Misled> ofStubs(ShardMap map) {
    map.tables().values().stream()
        .filter(rule -> !rule.isBroadcast())
        .forEach(rule -> unfollowed.add(new Hazard(home, rule.name(), false)));
    for (StoredObject object : harmless) {
      if (object.text().isEmpty() || object.buildsSql()) {
        note(
            object,
            false,
            object.buildsSql()
                ? "builds SQL that may name any table"
                : "the gateway's account may not read");
      }
    }
    return followed();
  }

  private List<Misled> ofCopies(TableRule rule) {
    rule.physical()
        .forEach(copy -> unfollowed.add(new Hazard(copy.database().name(), copy.name(), true)));
    for (StoredObject object : harmless) {
      if (object.is("trigger")
          && object.database().equals(home)
          && object.usedAs().equalsIgnoreCase(rule.name())) {
        found.add(
            new Misled(
                "trigger",
                object.name(),
                object.usedAs(),
                true,
                "is on " + rule.name(),
                broadcast));
      }
    }
    return followed();
  }

  private List<Misled> followed() {
    while (!unfollowed.isEmpty()) {
      Hazard hazard = unfollowed.remove();
      for (Iterator<StoredObject> each = harmless.iterator(); each.hasNext(); ) {
        StoredObject object = each.next();
        if (object.names(hazard.database, hazard.name) && runsInto(object, hazard)) {
          each.remove();
          note(object, hazard.onlyWritten && object.is("view"), "names " + hazard.name);
        }
      }
    }
    return found;
  }

  private boolean runsInto(StoredObject object, Hazard hazard) {
    return switch (object.kind()) {
      case "view" -> true;
      case "foreign key" -> !hazard.onlyWritten;
      // A cascade fires no trigger, so it matters only on its way to a copy.
      case "cascade" -> broadcast != null && hazard.onlyWritten;
      default -> !hazard.onlyWritten || object.mayWrite();
    };
  }

  private void note(StoredObject object, boolean onlyWritten, String flaw) {
    boolean byWrites = onlyWritten || object.is("trigger") || object.is("cascade");
    if (object.database().equals(home)) {
      found.add(
          new Misled(object.kind(), object.name(), object.usedAs(), byWrites, flaw, broadcast));
    }
    if (!object.usedAs().isEmpty()) {
      Hazard hazard = new Hazard(object.database(), object.usedAs(), byWrites);
      // An object is noted once, so the graver hazards must reach it first.
      if (byWrites) {
        unfollowed.addLast(hazard);
      } else {
        unfollowed.addFirst(hazard);
      }
    }
  }
}
