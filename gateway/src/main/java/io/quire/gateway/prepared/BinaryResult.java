package io.quire.gateway.prepared;

import io.quire.protocol.wire.BinaryRows;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Passes on text rows as binary ones, unless they turn out to hold rounded values. */
final class BinaryResult implements RowSink {
  private final RowSink sink;
  private final boolean exact;
  private final byte[] callParameters;
  private BinaryRows codec = new BinaryRows(List.of());
  private boolean rounded;

  BinaryResult(RowSink sink, boolean exact) {
    this(sink, exact, new byte[0]);
  }

  BinaryResult(RowSink sink, boolean exact, byte[] callParameters) {
    this.callParameters = callParameters;
    this.sink = sink;
    this.exact = exact;
  }

  /** Whether the result was held back because it should have been read exactly. */
  boolean wasRounded() {
    return rounded;
  }

  @Override
  public boolean wantsExactFloats() {
    return exact;
  }

  @Override
  public void columns(List<byte[]> definitions) {
    codec = new BinaryRows(definitions);
    rounded |= !exact && codec.isRoundedInText();
    if (!rounded) {
      sink.columns(definitions);
    }
  }

  @Override
  public boolean takesBinaryRows() {
    return true;
  }

  @Override
  public void binaryRow(byte[] row) {
    if (!rounded) {
      sink.row(row);
    }
  }

  @Override
  public void row(byte[] row) {
    if (!rounded) {
      sink.row(codec.fromText(row));
    }
  }

  @Override
  public void endResult(Ok ok) {
    sink.endResult(ok);
  }

  @Override
  public byte[] callParameters() {
    return callParameters;
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return sink.congestion();
  }
}
