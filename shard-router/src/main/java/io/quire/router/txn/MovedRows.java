package io.quire.router.txn;

import io.quire.protocol.error.TransactionErrors;
import io.quire.router.backend.Connection;
import io.quire.router.move.MoveCounters;
import io.vertx.core.Future;
import java.util.BitSet;
import java.util.Map;
import java.util.TreeMap;

/**
 * The rows that one transaction has moved between physical tables. They are counted only as it
 * commits, so that movers wait for each other's commits and for nothing longer.
 */
final class MovedRows {
  private record Pending(BitSet slots, Runnable onFailure) {}

  private final Map<MoveCounters, Pending> pending = new TreeMap<>(MoveCounters.LOCK_ORDER);

  void add(MoveCounters counters, BitSet slots, Runnable onFailure) {
    pending.computeIfAbsent(counters, key -> new Pending(new BitSet(), onFailure)).slots.or(slots);
  }

  /** Each count commits together with the deletes that it stands for. */
  Future<Void> count(Branches branches) {
    return pending.isEmpty()
        ? Future.succeededFuture()
        : Steps.inTurn(pending.entrySet(), each -> count(each.getKey(), each.getValue(), branches));
  }

  private static Future<?> count(MoveCounters counters, Pending moves, Branches branches) {
    Branch branch = branches.on(counters.server());
    if (branch == null || !branch.isChanged()) {
      // A rollback to a savepoint has undone them.
      return Future.succeededFuture();
    }
    Connection connection = branch.connection();
    return connection
        .execute(counters.incrementSql(moves.slots))
        .compose(
            ok ->
                ok.affectedRows() == moves.slots.cardinality()
                    ? Future.succeededFuture()
                    : Future.failedFuture("its counts of moved rows are missing"))
        .recover(
            cause -> {
              moves.onFailure.run();
              return Future.failedFuture(TransactionErrors.rolledBack(connection.shards(), cause));
            });
  }
}
