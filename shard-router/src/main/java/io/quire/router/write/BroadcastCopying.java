package io.quire.router.write;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.broadcast.BroadcastResync;
import io.quire.router.broadcast.Replay;
import io.quire.router.broadcast.WriteGate;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Brings a write of home's copy of a broadcast table to the other copies, in the same transaction.
 *
 * <p>Under REPEATABLE READ, home's row and gap locks put any two writes that do not commute into
 * one order, which the copies then follow. So replayed writes share the table's gate. Every other
 * write holds it alone.
 *
 * @param replay null if the copies must be given home's rows
 */
public record BroadcastCopying(@Nullable Replay replay, boolean locksGaps) implements WriteStep {
  /** The client's statement as it is, since home's copy has the table's own name. */
  public record OnHome(Modification statement, ShardedTable table) implements Route, RoutedWrite {
    @Override
    public Future<RoutedWrite> resolve(Execution execution) {
      return Future.succeededFuture(this);
    }

    @Override
    public List<ShardWrite> statements() {
      Tokens tokens = statement.tokens();
      return List.of(
          new ShardWrite(
              table.parts().get(0),
              tokens::sql,
              tokens.dialect().charset(),
              List.of(),
              ShardWrite.LastId.GENERATES.unlessAssignedBy(statement)));
    }

    @Override
    public Ok merge(List<ShardWrite> sent, List<Ok> replies) {
      return replies.get(0);
    }

    @Override
    public ExplainNode describe(String title) {
      return ExplainNode.of(title, table.parts());
    }
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    Execution execution = batch.execution();
    execution
        .transactions()
        .requireWritable(execution.catalog().facts().fold(batch.table().name()));
    if (execution.transactions().hasLockedTables()) {
      // Only the connection that holds the lock could write home's copy.
      throw TransactionErrors.splitUnderLock("writing the broadcast table " + batch.table().name());
    }
    return next.write(batch.with(new Copies(batch.table(), execution)));
  }

  private final class Copies implements WriteHook {
    private final ShardedTable table;
    private final Execution execution;

    /** The distance between generated ids. */
    private long idStep;

    Copies(ShardedTable table, Execution execution) {
      this.table = table;
      this.execution = execution;
    }

    @Override
    public List<TableShard> parts() {
      return table.parts();
    }

    @Override
    public Future<?> before(Connections connections) {
      Connection home = connections.to(execution.home());
      String lock =
          replay != null && replay.isCertain() && locksGaps ? " LOCK IN SHARE MODE" : " FOR UPDATE";
      return home.rows(
              home.encode(
                  WriteGate.sql(table, "CAST(@@auto_increment_increment AS BINARY)")
                      + " LIMIT 1"
                      + lock))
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
                idStep = rows.get(0).number(0);
                return rows;
              });
    }

    @Override
    public Future<?> after(List<ShardWrite> sent, List<Ok> replies, Connections connections) {
      Ok home = replies.get(0);
      if (home.affectedRows() == 0) {
        return Future.succeededFuture();
      }
      return replay != null && replay.follows(home)
          ? Steps.inTurn(
              table.parts().subList(1, table.parts().size()),
              copy -> repeat(replay, home, copy, connections.to(copy.server())))
          : new BroadcastResync(table)
              .run(connections.to(execution.home()), connections, execution.settings().variables());
    }

    private Future<?> repeat(
        Replay statement, Ok expected, TableShard copy, Connection connection) {
      // Without gap locks an UPDATE would skip rows whose commit has yet to reach this copy.
      byte[] locking = locksGaps ? null : statement.lockingSql(copy);
      return (locking == null
              ? Future.succeededFuture()
              : connection.query(locking, RowSink.DISCARD))
          .compose(
              ignored -> connection.query(statement.sql(copy, expected, idStep), RowSink.DISCARD))
          .compose(
              ok ->
                  ok.affectedRows() == expected.affectedRows()
                      ? Future.succeededFuture()
                      : Future.failedFuture(
                          TableErrors.copyDiffers(table.name(), copy.toString())));
    }
  }
}
