package io.quire.router.catalog;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.ViewDefinition;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.Dictionary;
import io.quire.router.metadata.LockRetryingDdl;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads the definitions of {@link Views}. Only SHOW CREATE VIEW gives one exactly, but it waits for
 * any table of the view that a client has locked, while statements wait for this reading. So it is
 * sent only for a view that may have changed, and waits at most a second. Calls block.
 *
 * @param known the last reading
 * @param announced whether a gateway has told of a change since, which the dictionary may not show
 */
public record ViewReader(Views known, boolean announced) {
  public static final ViewReader FIRST = new ViewReader(Views.NONE, false);

  private static final Logger LOG = LoggerFactory.getLogger(ViewReader.class);
  private static final int[] IN_USE = {1205, 1213};

  /**
   * Leaves out those whose query no client could send, which stay refused.
   *
   * @param misled all that would find a stub table
   */
  Views read(List<HomeObjects.Misled> misled, AdminConnection home) {
    List<String> names =
        misled.stream()
            .filter(HomeObjects.Misled::isViewOfStub)
            .map(HomeObjects.Misled::name)
            .toList();
    if (names.isEmpty()) {
      return Views.NONE;
    }
    Dictionary dictionary = new Dictionary(home);
    Map<String, String> listed = dictionary.viewStamps(names);
    Map<String, String> stamps = new HashMap<>(known.stamps());
    stamps.entrySet().retainAll(listed.entrySet());
    Map<String, ViewDefinition> found = new HashMap<>(known.byName());
    found.keySet().retainAll(stamps.keySet());
    // The new ones come first, since a wait ends the reading.
    List<String> due =
        listed.keySet().stream()
            .filter(name -> announced || !stamps.containsKey(name))
            .sorted(Comparator.comparing(stamps::containsKey))
            .toList();
    if (!due.isEmpty()) {
      home.execute(LockRetryingDdl.SHORT_WAIT);
      try {
        for (String name : due) {
          if (!stamps.containsKey(name) || !dictionary.isInUse(name)) {
            found.compute(name, (same, old) -> definition(name, home));
            stamps.put(name, listed.get(name));
          }
        }
      } catch (SqlError error) {
        if (!SqlError.is(error, IN_USE)) {
          throw error;
        }
        LOG.debug("A view's table is locked, so the view is read later", error);
      } finally {
        home.execute(LockRetryingDdl.USUAL_WAIT);
      }
    }
    return new Views(Map.copyOf(found), Map.copyOf(stamps));
  }

  private static @Nullable ViewDefinition definition(String name, AdminConnection home) {
    Dictionary.ViewSource source = new Dictionary(home).viewSource(name);
    if (source == null) {
      return null;
    }
    try {
      ViewDefinition view =
          ViewDefinition.parse(source.sql(), source.clientCharset(), source.collation());
      return view.tables().stream()
              .allMatch(
                  table ->
                      table.database() == null || table.database().equals(home.database().name()))
          ? view
          : null;
    } catch (SqlError unreadable) {
      LOG.debug("The view {} is not served: {}", name, unreadable.getMessage());
      return null;
    }
  }
}
