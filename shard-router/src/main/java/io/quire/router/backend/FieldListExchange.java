package io.quire.router.backend;

import io.quire.protocol.wire.Ok;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;

/** The reply to COM_FIELD_LIST: one table's column definitions, each with its default. */
final class FieldListExchange implements Exchange {
  private final Promise<List<byte[]>> result = Promise.promise();
  private final List<byte[]> definitions = new ArrayList<>();

  Future<List<byte[]>> result() {
    return result.future();
  }

  @Override
  public boolean accept(byte[] payload) {
    if (Ok.endsRows(payload)) {
      return true;
    }
    definitions.add(payload);
    return false;
  }

  @Override
  public void finish() {
    result.complete(definitions);
  }

  @Override
  public void fail(Throwable cause) {
    result.fail(cause);
  }
}
