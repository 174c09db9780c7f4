package io.quire.router.engine;

import io.quire.protocol.wire.RowSink;
import java.util.ArrayList;
import java.util.List;

/** Keeps a result that is known to be small, until it is wanted. */
final class BufferedRows implements RowSink {
  private final List<byte[]> rows = new ArrayList<>(1);
  private List<byte[]> definitions = List.of();
  private final boolean takesBinary;
  private boolean binary;

  BufferedRows(boolean takesBinary) {
    this.takesBinary = takesBinary;
  }

  @Override
  public void columns(List<byte[]> given) {
    definitions = given;
  }

  @Override
  public boolean takesBinaryRows() {
    return takesBinary;
  }

  @Override
  public void binaryRow(byte[] row) {
    binary = true;
    rows.add(row);
  }

  @Override
  public void row(byte[] row) {
    rows.add(row);
  }

  void giveTo(RowSink sink) {
    sink.columns(definitions);
    rows.forEach(binary ? sink::binaryRow : sink::row);
  }
}
