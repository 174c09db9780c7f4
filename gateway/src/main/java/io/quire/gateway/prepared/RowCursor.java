package io.quire.gateway.prepared;

import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.SpillFile;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A whole result that waits to be fetched, as MySQL's cursors do. All but its last rows lie in a
 * temporary file, so it needs little memory and no server connection.
 */
final class RowCursor implements RowSink {
  private static final int BLOCK_BYTES = 64 << 10;

  private final SpillFile file;
  private final Deque<SpillFile.Block> blocks = new ArrayDeque<>();
  private List<byte[]> columns = List.of();
  private PayloadWriter last = new PayloadWriter();
  private long lastBytes;
  private PayloadReader current = new PayloadReader(new byte[0]);
  private long wanted;

  RowCursor(SpillFile file) {
    this.file = file;
  }

  /** Empty if the statement gave no result. */
  List<byte[]> definitions() {
    return columns;
  }

  @Override
  public void columns(List<byte[]> definitions) {
    columns = definitions;
  }

  @Override
  public void row(byte[] row) {
    last.lengthEncodedBytes(row);
    lastBytes += row.length;
    if (lastBytes >= BLOCK_BYTES) {
      blocks.add(file.write(takeLast()));
    }
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return file.congestion();
  }

  /** Sends up to so many rows, and says whether they ran out. */
  Future<Boolean> fetch(long count, RowSink sink) {
    wanted = count;
    return Steps.repeat(
            () -> wanted > 0 && (current.hasMore() || !blocks.isEmpty() || lastBytes > 0),
            () -> sendSome(sink))
        .map(ignored -> wanted > 0);
  }

  void close() {
    file.close();
  }

  private Future<?> sendSome(RowSink sink) {
    if (!current.hasMore()) {
      Future<byte[]> block =
          blocks.isEmpty()
              ? Future.succeededFuture(takeLast())
              : file.read(blocks.remove()).map(ByteBuffer::array);
      return block.map(bytes -> current = new PayloadReader(bytes));
    }
    for (; wanted > 0 && current.hasMore(); wanted--) {
      sink.row(current.lengthEncodedBytes());
    }
    return Objects.requireNonNullElse(sink.congestion(), Future.succeededFuture());
  }

  private byte[] takeLast() {
    byte[] block = last.build();
    last = new PayloadWriter();
    lastBytes = 0;
    return block;
  }
}
