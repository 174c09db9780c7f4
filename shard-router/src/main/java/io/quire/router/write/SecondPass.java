package io.quire.router.write;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.txn.Isolation;
import io.vertx.core.Future;

/**
 * Repeats an UPDATE or DELETE that has not found the row that it names. Where gaps are not locked,
 * that row may have moved to a physical table that the statement had already passed.
 */
record SecondPass() implements WriteStep {
  static boolean concerns(DmlRoute route, ShardedTable table, Isolation isolation) {
    return route.parts().size() > 1
        && (isolation == Isolation.READ_COMMITTED || isolation == Isolation.READ_UNCOMMITTED)
        && !route.dml().where().isVolatile()
        && DmlRoute.namesOneRow(route.dml(), table);
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    boolean deletes = ((Dml) batch.statement()).deletes();
    return next.write(batch)
        .compose(
            ok ->
                (deletes ? ok.affectedRows() : WriteTotals.matched(ok)) > 0 || ok.warnings() > 0
                    ? Future.succeededFuture(ok)
                    : next.write(batch));
  }
}
