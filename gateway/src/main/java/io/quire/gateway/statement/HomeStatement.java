package io.quire.gateway.statement;

import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.statement.QueryStatement;
import io.quire.protocol.statement.SetVariables;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.TableUses;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Execution;
import io.quire.router.engine.HomeQuery;
import io.quire.router.txn.SessionTransaction;
import io.vertx.core.Future;
import java.util.Set;
import java.util.function.Function;

/** A statement that names no sharded table. Home runs it as it stands. */
public record HomeStatement(Statement statement, boolean namesTables) {
  /**
   * Built-in functions that clients call while connecting. Any other may be a stored one that
   * writes.
   */
  private static final Set<String> HARMLESS =
      Set.of(
          "SELECT",
          "CAST",
          "CONVERT",
          "CONCAT",
          "LEFT",
          "IF",
          "IFNULL",
          "REPLACE",
          "LOCATE",
          "FIND_IN_SET",
          "SUBSTRING_INDEX",
          "VERSION",
          "NOW",
          "CURRENT_TIMESTAMP",
          "UTC_TIMESTAMP",
          "UNIX_TIMESTAMP",
          "TIMEDIFF",
          "CONVERT_TZ");

  public Future<Ok> run(Execution execution, RowSink sink) {
    execution.noteStrategy("Home");
    return withConnection(execution, connection -> send(connection, execution, sink));
  }

  /** Runs work in the client's transaction if the statement belongs in one. */
  <T> Future<T> withConnection(Execution execution, Function<Connection, Future<T>> work) {
    return new ImplicitSnapshotReads(statement, execution)
        .prepareDictionary()
        .compose(ignored -> route(execution, work));
  }

  private <T> Future<T> route(Execution execution, Function<Connection, Future<T>> work) {
    SessionTransaction transactions = execution.transactions();
    if (statement.verb() == Verb.SHOW || statement.verb() == Verb.DESCRIBE) {
      return transactions
          .reads()
          .onDictionary(
              execution.settings(),
              new ImplicitSnapshotReads(statement, execution).namesTemporaryTable(),
              work);
    }
    if (!namesTables && !statement.facts().hasCall(call -> !HARMLESS.contains(call.name()))) {
      return transactions.onHome(execution.settings(), work);
    }
    return onlyReads(execution)
        ? transactions.homeTables().read(execution.settings(), access(), work)
        : new ImplicitSnapshotReads(statement, execution)
            .prepare()
            .compose(ignored -> transactions.homeTables().write(execution.settings(), work));
  }

  /** MySQL locks the rows that SET and DO read. */
  private RowAccess access() {
    if (!namesTables || TableUses.stored(statement.text()).isEmpty()) {
      return RowAccess.NO_TABLE;
    }
    return statement.verb() == Verb.SET || statement.verb() == Verb.DO
        ? RowAccess.LOCKING
        : RowAccess.of(statement.text());
  }

  private boolean onlyReads(Execution execution) {
    Set<String> routines = execution.catalog().homeObjects().routines();
    return (statement instanceof QueryStatement || statement instanceof SetVariables)
        && !statement.facts().hasCall(call -> routines.contains(call.name()));
  }

  public Future<Ok> send(Connection connection, Execution execution, RowSink sink) {
    UserVariables.requireTrackable(statement);
    return new HomeQuery(statement).send(connection, execution, sink);
  }
}
