package io.quire.router.session;

import io.quire.router.backend.Connection;
import io.quire.router.exec.Belongings;
import io.quire.router.exec.Execution;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import io.quire.router.txn.Transactions;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.Set;
import java.util.function.Function;

/** A statement that names no sharded table. Home runs it as it stands. */
record HomeStatement(Tokens tokens, boolean namesTables) {
  /**
   * Built-in functions that clients call while connecting. Any other may be a stored one that
   * writes.
   */
  private static final Set<String> HARMLESS =
      Words.of(
          "SELECT CAST CONVERT CONCAT IF IFNULL REPLACE LOCATE FIND_IN_SET SUBSTRING_INDEX VERSION NOW"
              + " CURRENT_TIMESTAMP UTC_TIMESTAMP UNIX_TIMESTAMP TIMEDIFF CONVERT_TZ");

  Future<Ok> run(Execution execution, RowSink sink) {
    boolean assignsId = tokens.any(i -> tokens.function(i).equals("LAST_INSERT_ID"));
    return withConnection(
        execution,
        connection ->
            send(connection, execution, sink)
                .compose(ok -> execution.diagnostics().noteId(connection, ok, assignsId)));
  }

  /** Runs work in the client's transaction if the statement belongs in one. */
  <T> Future<T> withConnection(Execution execution, Function<Connection, Future<T>> work) {
    Transactions transactions = execution.transactions();

    boolean callsUnknown =
        tokens.any(i -> !tokens.function(i).isEmpty() && !HARMLESS.contains(tokens.function(i)));
    return namesTables || callsUnknown
        ? transactions.onHomeTables(execution.settings(), work)
        : transactions.onHome(execution.settings(), work);
  }

  Future<Ok> send(Connection connection, Execution execution, RowSink sink) {
    return finish(connection.query(tokens.sql(), sink), connection, execution);
  }

  /** Collects what the statement left in the connection, even if it failed part way. */
  Future<Ok> finish(Future<Ok> reply, Connection connection, Execution execution) {
    Belongings belongings = execution.belongings();
    return reply
        .compose(ok -> execution.diagnostics().noteWarnings(connection, ok, text -> text))
        .compose(
            ok -> belongings.collect(tokens, true, connection).map(ok),
            failure ->
                belongings
                    .collect(tokens, false, connection)
                    .transform(ignored -> Future.failedFuture(failure)));
  }
}
