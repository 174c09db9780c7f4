package io.quire.router.engine;

import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.vertx.core.Future;

/** A statement that a connection to home runs as it stands. */
public record HomeQuery(Statement statement) {
  /** Sends it, and collects what it left in the connection, even if it failed part way. */
  public Future<Ok> send(Connection connection, Execution execution, RowSink sink) {
    Tokens tokens = statement.text();
    SessionResources resources = execution.resources();
    Diagnostics left = execution.diagnostics();
    boolean usesId = mayUseLastId(execution);
    if (usesId) {
      left.plantId(connection, resources.lastInsertId());
    }
    Future<Ok> reply =
        (statement.verb() == Verb.LOAD
                ? connection.load(tokens.sql(), sink)
                : connection.query(tokens.sql(), sink))
            .compose(ok -> left.noteWarnings(connection, ok, text -> text))
            .compose(ok -> left.noteFoundRows(tokens, connection).map(ok));
    return reply
        .otherwise(Ok.NOTHING)
        .compose(ok -> left.noteId(connection, ok, usesId))
        .onFailure(ignored -> connection.retire())
        .compose(ignored -> resources.collect(statement, reply.succeeded(), connection))
        .transform(
            collected ->
                reply.failed() || collected.succeeded()
                    ? reply
                    : Future.failedFuture(collected.cause()));
  }

  /**
   * Whether LAST_INSERT_ID() may be read out of the gateway's sight, or change with no sign in the
   * reply.
   */
  private boolean mayUseLastId(Execution execution) {
    return statement.verb() == Verb.CALL
        || statement.verb() == Verb.LOAD
        || (statement.verb() == Verb.CREATE && statement.facts().selects())
        || execution.catalog().homeObjects().useLastId()
        || statement.facts().calls("LAST_INSERT_ID");
  }
}
