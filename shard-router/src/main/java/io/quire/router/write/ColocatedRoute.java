package io.quire.router.write;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.wire.Ok;
import io.quire.router.engine.Execution;
import io.quire.router.planner.ColocatedWrite;
import io.vertx.core.Future;
import java.util.List;

/** Sends a write with joins or subqueries to each physical table that it can change. */
public record ColocatedRoute(Modification statement, ColocatedWrite write)
    implements Route, RoutedWrite {
  @Override
  public Future<RoutedWrite> resolve(Execution execution) {
    return Future.succeededFuture(this);
  }

  @Override
  public List<ShardWrite> statements() {
    return write.shares().stream()
        .map(
            share ->
                new ShardWrite(
                    share.part(),
                    share::sql,
                    statement.tokens().dialect().charset(),
                    List.of(),
                    ShardWrite.LastId.NOTHING))
        .toList();
  }

  @Override
  public Ok merge(List<ShardWrite> sent, List<Ok> replies) {
    if (statement instanceof Dml dml) {
      return new DmlRoute.Routed(dml, List.of()).merge(sent, replies);
    }
    WriteTotals totals = new WriteTotals(((Insert) statement).ignore());
    // The first number of such a reply counts the rows that its query gave.
    replies.forEach(
        reply -> totals.addInsert(reply, Math.toIntExact(WriteTotals.matched(reply)), false));
    return totals.ofInsert(true);
  }
}
