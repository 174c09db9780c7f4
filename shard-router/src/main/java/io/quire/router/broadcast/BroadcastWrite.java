package io.quire.router.broadcast;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.sql.Cursor;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.TableReferences;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Write;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT, REPLACE, UPDATE or DELETE of one broadcast table: home first, then each copy, in one
 * transaction.
 *
 * <p>Under REPEATABLE READ, home's row and gap locks put any two writes that do not commute into
 * one order, which the copies then follow. So replayed writes share the table's gate. Every other
 * write holds it alone.
 */
public final class BroadcastWrite implements Operator {

  private final Tokens tokens;
  private final ShardedTable table;
  private final @Nullable Replay replay;
  private final boolean locksGaps;

  private BroadcastWrite(Tokens tokens, ShardedTable table, @Nullable Isolation isolation) {
    this.locksGaps = isolation == Isolation.REPEATABLE_READ || isolation == Isolation.SERIALIZABLE;
    this.tokens = tokens;
    this.table = table;
    this.replay = Replay.of(tokens, table);
  }

  /** The statement may have subqueries on plain and broadcast tables. */
  public static Operator plan(Tokens tokens, ShardedTable table, Execution execution) {
    if (!Words.WRITES.contains(tokens.keyword(0))) {
      throw new Cursor(tokens, 0).unexpected();
    }
    Catalog catalog = execution.catalog();
    for (TableName other : TableReferences.in(tokens)) {
      if (catalog.isMapped(other.name()) && !catalog.table(other.name()).isBroadcast()) {
        throw Errors.unsupported(
            "reading " + other.name() + " in a write to the broadcast table " + table.name());
      }
    }
    ShardedTable.Change altering = table.change();
    if (altering != null) {
      throw TableErrors.duringChange(table.name(), altering.statement(), "writes");
    }
    execution.stopClock();
    return new BroadcastWrite(
        tokens, table, execution.transactions().characteristics(execution.settings()).isolation());
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    execution.transactions().requireWritable(execution.catalog().facts().fold(table.name()));
    if (execution.transactions().hasLockedTables()) {
      // Only the connection that holds the lock could write home's copy.
      throw TransactionErrors.splitUnderLock("writing the broadcast table " + table.name());
    }
    return execution
        .transactions()
        .write(
            table.parts().stream().map(TableShard::server).collect(Collectors.toSet()),
            table.rule().physical(),
            execution.settings(),
            true,
            all -> write(all, execution));
  }

  private Future<Ok> write(Connections all, Execution execution) {
    Connection home = all.to(execution.home());
    Settings settings = execution.settings();
    boolean assignsId = tokens.any(i -> tokens.function(i).equals("LAST_INSERT_ID"));
    Write.Step first =
        new Write.Step(
            table.parts().get(0),
            tokens::sql,
            tokens.dialect().charset(),
            List.of(),
            assignsId ? Write.LastId.ASSIGNS : Write.LastId.GENERATES);
    return passGate(home)
        .compose(
            idStep ->
                first
                    .send(table, all, execution)
                    .compose(
                        ok -> {
                          if (ok.affectedRows() == 0) {
                            return Future.succeededFuture(ok);
                          }
                          return replay != null && replay.follows(ok)
                              ? replayAll(replay, ok, idStep, all).map(ok)
                              : new BroadcastResync(table)
                                  .run(home, all, settings.variables())
                                  .map(ok);
                        }));
  }

  /** Gives the distance between generated ids. */
  private Future<Long> passGate(Connection connection) {
    boolean shares = replay != null && replay.isCertain() && locksGaps;
    String lock = shares ? " LOCK IN SHARE MODE" : " FOR UPDATE";
    String sql =
        WriteGate.sql(table, "CAST(@@auto_increment_increment AS BINARY)") + " LIMIT 1" + lock;
    return connection
        .rows(new SqlBuilder(tokens).add(sql).build())
        .recover(
            failure ->
                SqlError.is(failure, SqlError.NO_SUCH_TABLE)
                    ? Future.succeededFuture(List.of())
                    : Future.failedFuture(failure))
        .map(
            rows -> {
              if (rows.isEmpty()) {
                throw TableErrors.copiesChanged(table.name());
              }
              return rows.get(0).number(0);
            });
  }

  private Future<Void> replayAll(Replay statement, Ok expected, long idStep, Connections all) {
    return Steps.inTurn(
        table.parts().subList(1, table.parts().size()),
        copy -> {
          Connection connection = all.to(copy.server());
          // Without gap locks an UPDATE would skip rows whose commit has yet to reach this copy.
          byte[] locking = locksGaps ? null : statement.lockingSql(copy);
          return (locking == null
                  ? Future.succeededFuture()
                  : connection.query(locking, RowSink.DISCARD))
              .compose(
                  ignored ->
                      connection.query(statement.sql(copy, expected, idStep), RowSink.DISCARD))
              .compose(
                  ok ->
                      ok.affectedRows() == expected.affectedRows()
                          ? Future.succeededFuture()
                          : Future.failedFuture(
                              TableErrors.copyDiffers(table.name(), copy.toString())));
        });
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(
        ExplainNode.of(
            (replay == null ? "MirrorWrite " : "ReplayWrite ") + table.name(), table.parts()));
  }
}
