package io.quire.router.write;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.MoveWatch;
import io.quire.router.schema.LockingCount;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.List;

/**
 * Keeps an UPDATE or DELETE from missing a row that moves between its physical tables. If a {@link
 * MoveWatch} says that it may have, it is undone, and sent again once all its rows are locked.
 */
public record MissedRowCheck(Dml dml, List<TableShard> parts) implements WriteStep {
  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    MoveWatch watch = new MoveWatch(batch.table(), parts, batch.execution());
    return watch
        .start()
        .compose(ignored -> Attempt.of(batch, () -> next.write(batch.with(new Check(watch)))))
        .compose(
            reply ->
                reply
                    .map(Future::succeededFuture)
                    .orElseGet(
                        () ->
                            batch.atomically(() -> lock(batch).compose(all -> next.write(batch)))));
  }

  private Future<Void> lock(WriteBatch batch) {
    return MoveWatch.locking(
        batch.table(),
        parts,
        batch.execution(),
        () ->
            Steps.inTurn(
                ShardWrites.inLockOrder(parts, batch.execution()),
                part -> lock(part, batch.execution())));
  }

  private Future<Ok> lock(TableShard part, Execution execution) {
    byte[] sql =
        dml.select(LockingCount.selectList("COUNT(*)", part.schema()), part.sql())
            .add(" LIMIT 1 FOR UPDATE")
            .build();
    return execution.readOne(
        part.server(), Visibility.LOCKED, connection -> connection.query(sql, RowSink.DISCARD));
  }

  /** A later step may undo the write and send it again, which frees the rows in between. */
  private record Check(MoveWatch watch) implements WriteHook {
    @Override
    public boolean usesConnections() {
      return false;
    }

    @Override
    public Future<?> after(List<ShardWrite> sent, List<Ok> replies, Connections connections) {
      return watch
          .endLonePass()
          .compose(complete -> complete ? Future.succeededFuture() : Attempt.abandon());
    }
  }
}
