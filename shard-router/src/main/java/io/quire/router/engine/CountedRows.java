package io.quire.router.engine;

import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Counts the rows on their way to a sink. */
public final class CountedRows implements RowSink {
  private final RowSink sink;
  private boolean hasColumns;
  private long rows;

  public CountedRows(RowSink sink) {
    this.sink = sink;
  }

  public long rows() {
    return rows;
  }

  /** Whether the statement gave a result, even one of no rows. */
  public boolean hasColumns() {
    return hasColumns;
  }

  @Override
  public void columns(List<byte[]> definitions) {
    hasColumns = true;
    sink.columns(definitions);
  }

  @Override
  public boolean takesBinaryRows() {
    return sink.takesBinaryRows();
  }

  @Override
  public void binaryRow(byte[] row) {
    rows++;
    sink.binaryRow(row);
  }

  @Override
  public void row(byte[] row) {
    rows++;
    sink.row(row);
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return sink.congestion();
  }
}
