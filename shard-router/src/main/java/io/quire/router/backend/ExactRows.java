package io.quire.router.backend;

import io.quire.protocol.wire.BinaryRows;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Hands on binary rows as text rows, which unlike a server's own keep every digit of a FLOAT. */
final class ExactRows implements RowSink {
  private final RowSink sink;
  private BinaryRows codec = new BinaryRows(List.of());

  ExactRows(RowSink sink) {
    this.sink = sink;
  }

  @Override
  public void columns(List<byte[]> definitions) {
    codec = new BinaryRows(definitions);
    sink.columns(definitions);
  }

  @Override
  public void row(byte[] row) {
    sink.row(codec.toText(row));
  }

  @Override
  public void endResult(Ok ok) {
    sink.endResult(ok);
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return sink.congestion();
  }
}
