package io.quire.router.engine;

import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** For work that may start again: an attempt that was given up may have described the result. */
final class ColumnsOnce implements RowSink {
  private final RowSink sink;
  private boolean described;

  ColumnsOnce(RowSink sink) {
    this.sink = sink;
  }

  @Override
  public void columns(List<byte[]> definitions) {
    if (!described) {
      described = true;
      sink.columns(definitions);
    }
  }

  @Override
  public boolean takesBinaryRows() {
    return sink.takesBinaryRows();
  }

  @Override
  public void binaryRow(byte[] row) {
    sink.binaryRow(row);
  }

  @Override
  public void row(byte[] row) {
    sink.row(row);
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return sink.congestion();
  }
}
