package io.quire.control.inspect;

import io.quire.router.catalog.CheckNames;
import io.quire.router.catalog.HomeObjects;
import io.quire.router.catalog.RowDigest;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableRegistry;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.TableRule;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnections;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.OwnNames;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Checks that a broadcast table's copies are alike, and that nothing changes one of them alone. */
public record BroadcastCopyCheck(ShardedTable table, AdminConnections connections) {
  void requireFit(HomeObjects objects) {
    for (TableShard copy : table.parts()) {
      requireNothingAttached(copy);
      if (table.change() == null && !definition(copy).equals(definition(home()))) {
        throw refusal(
            copy + " is not defined as " + home() + " is.",
            "Compare what SHOW CREATE TABLE gives, and make the copies alike.");
      }
    }
    for (HomeObjects.Misled object : objects.misled()) {
      if (object.kind().equals("event") && table.name().equals(object.broadcast())) {
        throw refusal(
            "Home has " + object + " and may write home's copy alone.", "Drop the event.");
      }
    }
  }

  /**
   * A copy that has other rows than home's, if there is one.
   *
   * @param registry null if home has no record of the table, so that no gateway writes it
   */
  public @Nullable TableShard differing(@Nullable TableRegistry registry) {
    // A write that is committing looks the same. If a second reading does not clear that up, a
    // third keeps the writers out.
    Map<TableShard, Set<String>> first = differences("");
    if (first.isEmpty()) {
      return null;
    }
    Map<TableShard, Set<String>> found = differences("");
    found
        .entrySet()
        .removeIf(
            each ->
                Collections.disjoint(each.getValue(), first.getOrDefault(each.getKey(), Set.of())));
    if (found.isEmpty() || registry == null) {
      return firstOf(found);
    }
    return registry.holding(table.name(), () -> firstOf(differences(" LOCK IN SHARE MODE")));
  }

  private static @Nullable TableShard firstOf(Map<TableShard, Set<String>> differences) {
    return differences.keySet().stream().findFirst().orElse(null);
  }

  /** The copies that differ from home's, each with the buckets in which it does. */
  private Map<TableShard, Set<String>> differences(String locking) {
    Map<String, String> expected = buckets(home(), locking);
    Map<TableShard, Set<String>> differences = new LinkedHashMap<>();
    for (TableShard copy : table.parts().subList(1, table.parts().size())) {
      Map<String, String> found = buckets(copy, locking);
      Set<String> unlike = new HashSet<>(expected.keySet());
      unlike.addAll(found.keySet());
      unlike.removeIf(bucket -> Objects.equals(expected.get(bucket), found.get(bucket)));
      if (!unlike.isEmpty()) {
        differences.put(copy, unlike);
      }
    }
    return differences;
  }

  private Map<String, String> buckets(TableShard copy, String locking) {
    return to(copy).scan(new RowDigest(table.schema()).bucketsSql(copy) + locking).stream()
        .collect(Collectors.toMap(row -> row.text(0), row -> row.text(1)));
  }

  /** The order of unique keys counts too, since it decides which row an upsert changes. */
  private List<Object> definition(TableShard copy) {
    CheckNames names = new CheckNames(table.name(), table.name());
    return List.of(
        SchemaFingerprint.read(to(copy), names, copy.schema()).digest(), copy.schema().indexes());
  }

  /** A cascade from home's copy into a plain table does no harm. */
  private void requireNothingAttached(TableShard copy) {
    Dictionary dictionary = new Dictionary(to(copy));
    Stream<String> triggers =
        dictionary.triggersOn(List.of(table.name())).stream()
            .filter(trigger -> !OwnNames.isOwn(trigger.name()))
            .map(trigger -> "trigger " + trigger.name());
    List<Dictionary.ForeignKey> keys =
        new ArrayList<>(dictionary.foreignKeysOf(List.of(table.name())));
    if (!copy.equals(home())) {
      dictionary.foreignKeysTo(List.of(table.name())).stream()
          .filter(key -> key.database().equals(key.parentDatabase()))
          .forEach(keys::add);
    }
    Stream<String> cascades =
        keys.stream()
            .filter(Dictionary.ForeignKey::cascades)
            .map(key -> "cascading foreign key " + key.name());
    Optional<String> attached = Stream.concat(triggers, cascades).findFirst();
    if (attached.isPresent()) {
      throw refusal(
          "%s has the %s, which would act on one copy alone.".formatted(copy, attached.get()),
          "Drop it, or take this entry out of the map.");
    }
  }

  private RuntimeException refusal(String flaw, String remedy) {
    TableRule rule = table.rule();
    return rule.lineOf("method").refuse(flaw, remedy);
  }

  private TableShard home() {
    return table.parts().get(0);
  }

  private AdminConnection to(TableShard copy) {
    return connections.to(copy.table().database());
  }
}
