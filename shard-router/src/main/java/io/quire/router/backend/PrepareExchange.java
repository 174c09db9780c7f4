package io.quire.router.backend;

import io.quire.router.wire.PayloadReader;
import io.vertx.core.Future;
import io.vertx.core.Promise;

/** The reply to COM_STMT_PREPARE, of which only the statement's id is kept. */
final class PrepareExchange implements Exchange {
  private final Promise<Integer> result = Promise.promise();
  private int statementId;
  private int definitionsLeft = -1;

  Future<Integer> result() {
    return result.future();
  }

  @Override
  public boolean accept(byte[] payload) {
    if (definitionsLeft < 0) {
      PayloadReader in = new PayloadReader(payload).skip(1);
      statementId = in.fixed(4);
      definitionsLeft = in.fixed(2) + in.fixed(2);
    } else {
      definitionsLeft--;
    }
    return definitionsLeft == 0;
  }

  @Override
  public void finish() {
    result.complete(statementId);
  }

  @Override
  public void fail(Throwable cause) {
    result.fail(cause);
  }
}
