package io.quire.router.write;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Moves later ids past those that a write has set, where {@link IdClaim} cannot have its rows. */
record IdAdvance() implements WriteStep {
  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    GlobalIds ids = new GlobalIds(batch.table(), batch.execution());
    return next.write(
        batch.with(
            new WriteHook() {
              @Override
              public Future<?> after(
                  List<ShardWrite> sent, List<Ok> replies, Connections connections) {
                return Steps.inTurn(
                    IntStream.range(0, sent.size())
                        .filter(i -> replies.get(i).affectedRows() > 0)
                        .mapToObj(sent::get)
                        .toList(),
                    each -> passHighest(ids, each.part(), connections.to(each.part().server())));
              }
            }));
  }

  private static Future<?> passHighest(GlobalIds ids, TableShard part, Connection connection) {
    String sql =
        "SELECT COALESCE(MAX(%s), 0) FROM %s LIMIT 1"
            .formatted(SqlBuilder.quoted(ids.column().name()), part.sql());
    return connection
        .rows(connection.encode(sql))
        .compose(
            rows ->
                ids.with(
                    List.of(Optional.of(new BigInteger(rows.get(0).text(0)))),
                    0,
                    Future::succeededFuture));
  }
}
