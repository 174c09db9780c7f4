package io.quire.protocol.wire;

import io.quire.protocol.error.Errors;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Receives one result as packets' payloads: the column definitions, then each row. */
public interface RowSink {
  /** Takes any result and keeps none of it. */
  RowSink DISCARD = row -> {};

  default void columns(List<byte[]> definitions) {}

  void row(byte[] row);

  /** Whether rows may also come to {@link #binaryRow}, since they end in the binary protocol. */
  default boolean takesBinaryRows() {
    return false;
  }

  /** A row as a server sent it in the binary protocol. */
  default void binaryRow(byte[] row) {
    throw new IllegalStateException(getClass().getSimpleName() + " takes only text rows");
  }

  /** Ends one of a procedure's results. Another may follow, and the statement's own OK does. */
  default void endResult(Ok ok) {}

  /** The values that a prepared CALL has for its markers, as COM_STMT_EXECUTE carries them. */
  default byte[] callParameters() {
    return new byte[0];
  }

  /** Has the client send a file, in pieces as the target's rows. Only LOAD DATA LOCAL may ask. */
  default Future<Void> upload(byte[] name, RowSink target) {
    return Future.failedFuture(Errors.noLocalFiles());
  }

  /** Whether floating-point values must come with all their digits, at the cost of a round trip. */
  default boolean wantsExactFloats() {
    return false;
  }

  /** Null while more rows are welcome; otherwise completes when they are again. */
  default @Nullable Future<Void> congestion() {
    return null;
  }
}
