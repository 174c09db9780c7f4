package io.quire.router.write.plan;

import io.quire.protocol.wire.Ok;
import io.quire.router.engine.Execution;
import io.quire.router.write.DmlRoute;
import io.quire.router.write.Route;
import io.quire.router.write.RoutedWrite;
import io.quire.router.write.ShardWrite;
import io.vertx.core.Future;
import java.util.List;

/** Statements on one physical table each, which may go in any order between tables. */
record IndependentChanges(List<DmlRoute.Routed> changes) implements Route, RoutedWrite {
  @Override
  public Future<RoutedWrite> resolve(Execution execution) {
    return Future.succeededFuture(this);
  }

  @Override
  public List<ShardWrite> statements() {
    return changes.stream().flatMap(change -> change.statements().stream()).toList();
  }

  @Override
  public Ok merge(List<ShardWrite> sent, List<Ok> replies) {
    return changes.get(0).merge(sent, replies);
  }
}
