package io.quire.gateway.session;

import io.quire.control.tracker.LiveCatalog;
import io.quire.gateway.statement.HomeStatement;
import io.quire.gateway.statement.SessionState;
import io.quire.gateway.statement.UserVariables;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Execution;
import io.quire.router.engine.SessionResources;
import io.vertx.core.Future;
import java.util.LinkedHashSet;
import java.util.Set;

/** One client's user variables, named locks and temporary tables. */
record ClientResources(SessionState state, ReservationTracker reservations, LiveCatalog live)
    implements SessionResources {
  @Override
  public String lastInsertId() {
    return state.lastInsertId();
  }

  @Override
  public long connectionId() {
    return state.client().id();
  }

  @Override
  public Future<?> collect(Statement statement, boolean succeeded, Connection connection) {
    return reservations
        .update(statement, succeeded, connection)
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
    return new HomeStatement(Statement.parse(statement), true).send(connection, execution, sink);
  }

  @Override
  public boolean mayBeTemporary(String table) {
    return reservations.mayBeTemporary(table);
  }
}
