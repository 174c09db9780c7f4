package io.quire.router.exec;

import io.quire.router.backend.Connection;
import io.quire.router.sql.Tokens;
import io.vertx.core.Future;

/** What a statement on home may find or leave in its connection that belongs to the client. */
public interface Belongings {
  /** The client's LAST_INSERT_ID(). */
  String lastInsertId();

  /** Takes it along, or keeps the connection. Called before the connection is given back. */
  Future<?> collect(Tokens statement, boolean succeeded, Connection connection);
}
