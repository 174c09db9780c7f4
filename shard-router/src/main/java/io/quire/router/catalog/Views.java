package io.quire.router.catalog;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.ViewDefinition;
import io.quire.router.config.ShardMap;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The views that read sharded tables, and that the gateway therefore replaces by their queries.
 * Home has them too, over the stub tables, and describes them.
 *
 * @param byName as the dictionary spells it
 */
public record Views(Map<String, ViewDefinition> byName) {
  public static final Views NONE = new Views(Map.of());

  private static final Logger LOG = LoggerFactory.getLogger(Views.class);

  /**
   * Leaves out those whose query no client could send, which stay refused.
   *
   * @param misled all that would find a stub table
   */
  static Views read(List<HomeObjects.Misled> misled, AdminConnection home, ShardMap map) {
    Map<String, ViewDefinition> found = new HashMap<>();
    for (HomeObjects.Misled object : misled) {
      Dictionary.ViewSource source =
          object.isViewOfStub() ? new Dictionary(home).viewSource(object.name()) : null;
      if (source == null) {
        continue;
      }
      try {
        ViewDefinition view =
            ViewDefinition.parse(source.sql(), source.clientCharset(), source.collation());
        if (view.tables().stream()
            .allMatch(
                table -> table.database() == null || table.database().equals(map.home().name()))) {
          found.put(object.name(), view);
        }
      } catch (SqlError unreadable) {
        LOG.debug("The view {} is not served: {}", object.name(), unreadable.getMessage());
      }
    }
    return new Views(Map.copyOf(found));
  }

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
