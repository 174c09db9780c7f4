package io.quire.router.backend;

import io.quire.protocol.wire.PayloadReader;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;

/** The reply to COM_STMT_PREPARE. */
final class PrepareExchange implements Exchange {
  private final Promise<Signature> result = Promise.promise();
  private final List<byte[]> definitions = new ArrayList<>();
  private final boolean interruptible;
  private byte[] statementId = {};
  private int columns;
  private int parameters;
  private int warnings;

  /** Preparing waits for a change of the table, just as running does. */
  PrepareExchange(boolean interruptible) {
    this.interruptible = interruptible;
  }

  Future<Signature> result() {
    return result.future();
  }

  /** As later commands write it. */
  byte[] statementId() {
    return statementId;
  }

  boolean hasWarnings() {
    return warnings > 0;
  }

  @Override
  public boolean isInterruptible() {
    return interruptible;
  }

  @Override
  public boolean accept(byte[] payload) {
    if (statementId.length == 0) {
      PayloadReader in = new PayloadReader(payload).skip(1);
      statementId = in.bytes(4);
      columns = in.fixed(2);
      parameters = in.fixed(2);
      warnings = in.skip(1).fixed(2);
    } else {
      definitions.add(payload);
    }
    return definitions.size() == parameters + columns;
  }

  @Override
  public void finish() {
    result.complete(
        new Signature(
            List.copyOf(definitions.subList(0, parameters)),
            List.copyOf(definitions.subList(parameters, definitions.size()))));
  }

  @Override
  public void fail(Throwable cause) {
    result.fail(cause);
  }
}
