package io.quire.pager.listing;

import io.quire.router.engine.Execution;
import io.vertx.core.Future;
import io.vertx.core.Promise;

/** A wait that KILL, a timeout and a disconnect can end. */
final class Pause {
  private Pause() {}

  static Future<Void> of(long millis, Execution execution) {
    Promise<Void> over = Promise.promise();
    execution.context().owner().setTimer(millis, ignored -> over.tryComplete());
    return execution.transactions().awaiting(over);
  }
}
