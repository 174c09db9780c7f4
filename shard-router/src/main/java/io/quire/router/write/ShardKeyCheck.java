package io.quire.router.write;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.CountedRows;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.StrictMode;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;

/**
 * Refuses an UPDATE of the shard key that finds a row outside the table where the new key belongs.
 *
 * @param parts the tables in which it can find rows
 */
record ShardKeyCheck(Dml dml, List<TableShard> parts) implements WriteStep {
  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    TableShard destination = batch.write().statements().get(0).part();
    List<TableShard> others = parts.stream().filter(part -> !part.equals(destination)).toList();
    if (others.isEmpty()) {
      return next.write(batch);
    }
    return next.write(
        batch.with(
            new WriteHook() {
              @Override
              public List<TableShard> parts() {
                return others;
              }

              @Override
              public Future<?> before(Connections connections) {
                return Steps.inTurn(
                    others, part -> requireNoRow(part, connections.to(part.server()), batch));
              }
            }));
  }

  private Future<?> requireNoRow(TableShard part, Connection connection, WriteBatch batch) {
    Diagnostics left = new Diagnostics();
    CountedRows found = new CountedRows(RowSink.DISCARD);
    return connection
        .query(dml.select("1", part.sql()).add(" LIMIT 1 FOR UPDATE").build(), found)
        .compose(ok -> left.noteWarnings(connection, ok, text -> text))
        .map(
            ok -> {
              if (!dml.ignore() && StrictMode.isOn(batch.execution().settings())) {
                StrictMode.check(ok, left);
              }
              if (found.rows() > 0) {
                throw Errors.unsupported(
                    "moving a row of " + batch.table().name() + " to another physical table",
                    "Delete it and insert it again.");
              }
              return ok;
            });
  }
}
