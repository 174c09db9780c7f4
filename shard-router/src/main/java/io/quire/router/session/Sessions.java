package io.quire.router.session;

import io.quire.router.error.Errors;
import io.quire.router.exec.OwnStatement;
import io.quire.router.sql.Cursor;
import io.quire.router.sql.Tokens;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** The sessions of one gateway by connection id, across its event loops. */
public final class Sessions {
  private final Map<Long, Session> byId = new ConcurrentHashMap<>();

  private final List<OwnStatement> ownStatements;

  public Sessions(List<OwnStatement> ownStatements) {
    this.ownStatements = List.copyOf(ownStatements);
  }

  List<OwnStatement> ownStatements() {
    return ownStatements;
  }

  void add(Session session) {
    byId.put(session.client().id(), session);
  }

  void remove(Session session) {
    byId.remove(session.client().id(), session);
  }

  /** KILL [CONNECTION | QUERY] id. A user may kill only its own connections. */
  void kill(Tokens tokens, Client killer) {
    Cursor in = new Cursor(tokens, 1);
    boolean queryOnly = !in.accept("CONNECTION") && in.accept("QUERY");
    long id = in.accept("CONNECTION_ID", "(", ")") ? killer.id() : in.rowCount();
    in.expectEnd();
    Session victim = byId.get(id);
    if (victim == null) {
      throw Errors.unknownClient(id);
    }
    if (!victim.client().user().equals(killer.user())) {
      throw Errors.notOwnClient(id);
    }
    victim.kill(queryOnly);
    if (id == killer.id()) {
      throw Errors.interrupted();
    }
  }

  /** By the id that home knows it under, the client of each connection that is pinned to one. */
  Map<Long, Long> pinned() {
    Map<Long, Long> clients = new TreeMap<>();
    byId.forEach(
        (id, session) -> session.pinnedThread().ifPresent(thread -> clients.put(thread, id)));
    return clients;
  }
}
