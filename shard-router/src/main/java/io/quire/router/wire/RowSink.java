package io.quire.router.wire;

import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Receives one result as packets' payloads: the column definitions, then each row. */
public interface RowSink {
  /** Takes any result and keeps none of it. */
  RowSink DISCARD = row -> {};

  default void columns(List<byte[]> definitions) {}

  void row(byte[] row);

  /** Null while more rows are welcome; otherwise completes when they are again. */
  default @Nullable Future<Void> congestion() {
    return null;
  }
}
