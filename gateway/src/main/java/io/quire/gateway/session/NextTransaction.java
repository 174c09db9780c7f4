package io.quire.gateway.session;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.statement.Statement;
import io.quire.router.txn.Characteristics;
import io.quire.router.txn.SessionTransaction;
import io.quire.router.txn.Settings;
import io.vertx.core.Future;

/**
 * What SET TRANSACTION has said of the next transaction. In MySQL a statement that fails before it
 * reaches a table begins none, and so leaves that in force.
 */
record NextTransaction(SessionTransaction transactions, Characteristics announced) {
  private static final int READ_ONLY = 1792;

  /** Gives the characteristics back if the statement that failed should not have used them up. */
  Future<Void> restoreAfter(Throwable failure, Statement statement, Settings settings) {
    if (announced.equals(Characteristics.UNSET) || !statement.verb().isData()) {
      return Future.succeededFuture();
    }
    Future<Void> reachedTables =
        SqlError.is(failure, READ_ONLY, SqlError.UNSUPPORTED, SqlError.SYNTAX)
            ? Future.failedFuture(failure)
            : transactions.onHome(settings, home -> home.validate(statement.text().sql()));
    // Any open transaction is this statement's own, and holds nothing.
    return reachedTables.recover(
        ignored ->
            transactions.rollback().onSuccess(ended -> transactions.characterizeNext(announced)));
  }
}
