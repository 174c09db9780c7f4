package io.quire.router.session;

import io.quire.router.backend.Connection;
import io.quire.router.exec.Belongings;
import io.quire.router.exec.Execution;
import io.quire.router.sql.Tokens;
import io.quire.router.upkeep.LiveCatalog;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.LinkedHashSet;
import java.util.Set;

/** One client's user variables, named locks and temporary tables. */
record SessionBelongings(SessionState state, Pins pins, LiveCatalog live) implements Belongings {
  @Override
  public String lastInsertId() {
    return state.lastInsertId();
  }

  @Override
  public long connectionId() {
    return state.client().id();
  }

  @Override
  public Future<?> collect(Tokens statement, boolean succeeded, Connection connection) {
    return pins.update(statement, succeeded, connection)
        .compose(
            ignored -> {
              Set<String> names = new LinkedHashSet<>(live.current().homeObjects().userVariables());
              names.addAll(UserVariables.in(statement));
              return new UserVariables(state).collect(names, connection);
            })
        .onFailure(ignored -> connection.retire());
  }

  @Override
  public Future<Ok> send(
      Tokens statement, Connection connection, Execution execution, RowSink sink) {
    return new HomeStatement(statement, true).send(connection, execution, sink);
  }

  @Override
  public boolean mayBeTemporary(String table) {
    return pins.mayBeTemporary(table);
  }
}
