package io.quire.router.engine;

import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.vertx.core.Future;

/** What a statement on home may find or leave in its connection that belongs to the client. */
public interface SessionResources {
  /** The client's LAST_INSERT_ID(). */
  String lastInsertId();

  long connectionId();

  /** Takes it along, or keeps the connection. Called before the connection is given back. */
  Future<?> collect(Statement statement, boolean succeeded, Connection connection);

  /** Runs a statement of the client's on a connection to home, with all that belongs to it. */
  Future<Ok> send(Tokens statement, Connection connection, Execution execution, RowSink sink);

  /** False only if the client has no temporary table of this name. */
  boolean mayBeTemporary(String table);
}
