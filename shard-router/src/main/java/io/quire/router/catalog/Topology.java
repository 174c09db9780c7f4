package io.quire.router.catalog;

import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import io.vertx.core.json.JsonObject;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Where the rows of tables lie, as home records it. The map only asks for a layout: this is the one
 * that holds. Each table has a version of its own, so that changes of different tables never
 * conflict.
 *
 * @param tables by logical name. A table that has not been created has no entry.
 */
public record Topology(Map<String, Entry> tables) {
  public static final Topology EMPTY = new Topology(Map.of());

  /**
   * One table's layout.
   *
   * @param version 1 for its first layout, and one more for each change
   */
  public record Entry(long version, TableLayout layout) {
    /** An earlier release wrote no version, and ignores this one. */
    static Entry parse(String text) {
      JsonObject json = new JsonObject(text);
      return new Entry(json.getLong("version", 1L), TableLayout.parse(json));
    }

    String json() {
      return layout.json().put("version", version).encode();
    }
  }

  public Topology {
    tables = Map.copyOf(tables);
  }

  public @Nullable TableLayout layoutOf(String table) {
    Entry entry = tables.get(table);
    return entry == null ? null : entry.layout;
  }

  /** Whether the table's rows lie elsewhere than this entry of a map looks for them. */
  public boolean differs(TableRule rule) {
    TableLayout layout = layoutOf(rule.name());
    return layout != null && !layout.agreesWith(TableLayout.of(rule));
  }

  /** With the layouts that these entries ask for. Each that is a change gets the next version. */
  public Topology with(Collection<TableRule> rules) {
    Map<String, Entry> next = new HashMap<>(tables);
    for (TableRule rule : rules) {
      TableLayout layout = TableLayout.of(rule);
      next.merge(
          rule.name(),
          new Entry(1, layout),
          (old, first) -> old.layout.equals(layout) ? old : new Entry(old.version + 1, layout));
    }
    return new Topology(next);
  }

  public Topology without(Collection<String> names) {
    Map<String, Entry> next = new HashMap<>(tables);
    names.forEach(next::remove);
    return new Topology(next);
  }

  /**
   * The map from which a catalog is built: each of its tables that is recorded here has this
   * layout.
   */
  public ShardMap applyTo(ShardMap map) {
    Map<String, TableRule> rules = new LinkedHashMap<>(map.tables());
    rules.replaceAll(
        (name, rule) -> {
          TableLayout layout = layoutOf(name);
          return layout == null ? rule : layout.applyTo(rule, map);
        });
    return map.withTables(Collections.unmodifiableMap(rules));
  }

  /** The tables whose entries differ, in the order in which to lock them. */
  SortedSet<String> changedIn(Topology next) {
    SortedSet<String> names = new TreeSet<>(tables.keySet());
    names.addAll(next.tables.keySet());
    names.removeIf(name -> Objects.equals(tables.get(name), next.tables.get(name)));
    return names;
  }
}
