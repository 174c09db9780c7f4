package io.quire.gateway.statement;

import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Execution;
import io.quire.router.engine.HomeQuery;
import io.quire.router.gather.StatementPlanner;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.Locale;
import java.util.Set;
import java.util.function.Function;

/** A statement that names no sharded table. Home runs it as it stands. */
public record HomeStatement(Tokens tokens, boolean namesTables) {
  /**
   * Built-in functions that clients call while connecting. Any other may be a stored one that
   * writes.
   */
  private static final Set<String> HARMLESS =
      Words.of(
          "SELECT CAST CONVERT CONCAT LEFT IF IFNULL REPLACE LOCATE FIND_IN_SET SUBSTRING_INDEX VERSION NOW"
              + " CURRENT_TIMESTAMP UTC_TIMESTAMP UNIX_TIMESTAMP TIMEDIFF CONVERT_TZ");

  public Future<Ok> run(Execution execution, RowSink sink) {
    execution.noteStrategy("Home");
    return withConnection(execution, connection -> send(connection, execution, sink));
  }

  /** Runs work in the client's transaction if the statement belongs in one. */
  <T> Future<T> withConnection(Execution execution, Function<Connection, Future<T>> work) {
    return new ImplicitSnapshotReads(tokens, execution)
        .prepareDictionary()
        .compose(ignored -> route(execution, work));
  }

  private <T> Future<T> route(Execution execution, Function<Connection, Future<T>> work) {
    SessionTransaction transactions = execution.transactions();
    boolean callsUnknown =
        tokens.any(i -> !tokens.function(i).isEmpty() && !HARMLESS.contains(tokens.function(i)));
    if (tokens.is(0, "SHOW") || tokens.is(0, "DESCRIBE") || tokens.is(0, "DESC")) {
      return transactions.onDictionary(
          execution.settings(),
          new ImplicitSnapshotReads(tokens, execution).namesTemporaryTable(),
          work);
    }
    if (!namesTables && !callsUnknown) {
      return transactions.onHome(execution.settings(), work);
    }
    return onlyReads(execution)
        ? transactions.homeTables().read(execution.settings(), access(), work)
        : new ImplicitSnapshotReads(tokens, execution)
            .prepare()
            .compose(ignored -> transactions.homeTables().write(execution.settings(), work));
  }

  /** MySQL locks the rows that SET and DO read. */
  private RowAccess access() {
    if (!namesTables || StatementTables.stored(tokens).isEmpty()) {
      return RowAccess.NO_TABLE;
    }
    return tokens.is(0, "SET") || tokens.is(0, "DO") ? RowAccess.LOCKING : RowAccess.of(tokens);
  }

  private boolean onlyReads(Execution execution) {
    Set<String> routines = execution.catalog().homeObjects().routines();
    return (DataStatements.takes(tokens) || tokens.is(0, "SET"))
        && !StatementPlanner.writes(tokens)
        && !tokens.any(
            i ->
                tokens.isName(i)
                    && tokens.is(i + 1, "(")
                    && routines.contains(tokens.name(i).toUpperCase(Locale.ROOT)));
  }

  public Future<Ok> send(Connection connection, Execution execution, RowSink sink) {
    UserVariables.requireTrackable(tokens);
    return new HomeQuery(tokens).send(connection, execution, sink);
  }
}
