package io.quire.router.catalog;

import io.quire.protocol.sql.ViewDefinition;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The views that read sharded tables, and that the gateway therefore replaces by their queries.
 * Home has them too, over the stub tables, and describes them.
 *
 * @param byName as the dictionary spells it
 * @param stamps by name, what the dictionary listed when each was read
 */
public record Views(Map<String, ViewDefinition> byName, Map<String, String> stamps) {
  public static final Views NONE = new Views(Map.of(), Map.of());

  /** A folded name, and if it is such a view's, those of all tables and views under it. */
  public Set<String> withSources(String name) {
    if (!byName.containsKey(name)) {
      return Set.of(name);
    }
    Set<String> all = new HashSet<>();
    Deque<String> open = new ArrayDeque<>(List.of(name));
    while (!open.isEmpty()) {
      String next = open.remove();
      ViewDefinition view = byName.get(next);
      if (all.add(next) && view != null) {
        view.tables().forEach(table -> open.add(table.name()));
      }
    }
    return all;
  }
}
