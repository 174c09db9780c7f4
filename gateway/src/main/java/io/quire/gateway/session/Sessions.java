package io.quire.gateway.session;

import io.quire.control.tracker.LiveCatalog;
import io.quire.gateway.statement.SessionDirectory;
import io.quire.router.backend.Variables;
import io.quire.router.catalog.Catalog;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The sessions of one gateway by connection id, across its event loops and versions of its map. */
public final class Sessions implements SessionDirectory {
  /**
   * One line of SHOW PROCESSLIST.
   *
   * @param statement null while the client sleeps
   */
  public record Listed(long id, String host, long seconds, @Nullable String statement) {}

  /** What came of a KILL. */
  public enum Verdict {
    KILLED,
    NOT_OWNER,
    UNKNOWN
  }

  private final Map<Long, Session> byId = new ConcurrentHashMap<>();
  private final AtomicInteger definitions = new AtomicInteger();
  private final CommonVariables variables = new CommonVariables();

  @Override
  public Variables common(Variables own) {
    return variables.of(own);
  }

  @Override
  public long schemaVersion(Catalog catalog) {
    return (long) System.identityHashCode(catalog) << Integer.SIZE
        | Integer.toUnsignedLong(definitions.get());
  }

  @Override
  public void noteDefinition() {
    definitions.incrementAndGet();
  }

  public boolean has(long id) {
    return byId.containsKey(id);
  }

  /** A user sees only its own connections. */
  public List<Listed> processes(String user, int longestText) {
    return byId.values().stream()
        .filter(session -> session.client().user().name().equals(user))
        .map(session -> session.activity().of(session.client(), longestText))
        .toList();
  }

  /** A user may kill only its own connections. */
  public Verdict kill(long id, String user, boolean queryOnly) {
    Session victim = byId.get(id);
    if (victim == null) {
      return Verdict.UNKNOWN;
    }
    if (!victim.client().user().name().equals(user)) {
      return Verdict.NOT_OWNER;
    }
    victim.kill(queryOnly);
    return Verdict.KILLED;
  }

  /** Says whether any session still works with this catalog, and asks those to move on. */
  public boolean urgeOff(LiveCatalog retired) {
    List<Session> staying =
        byId.values().stream().filter(session -> session.uses(retired)).toList();
    staying.forEach(Session::moveSoon);
    return !staying.isEmpty();
  }

  void add(Session session) {
    byId.put(session.client().id(), session);
  }

  void remove(Session session) {
    byId.remove(session.client().id(), session);
  }

  @Override
  public Map<Long, Long> pinned() {
    Map<Long, Long> clients = new TreeMap<>();
    byId.forEach(
        (id, session) -> session.pinnedThread().ifPresent(thread -> clients.put(thread, id)));
    return clients;
  }
}
