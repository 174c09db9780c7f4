package io.quire.router.engine;

import io.quire.protocol.error.Errors;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A temporary file for the rows that one merge or cursor cannot use yet. Its I/O runs on worker
 * threads.
 */
public final class SpillFile {
  private static final int MOST_UNWRITTEN_BYTES = 2 << 20;

  /** Each worker thread keeps a native buffer as large as the largest transfer that it has made. */
  private static final int TRANSFER_BYTES = 256 << 10;

  /** Where a block lies, once {@code written} has completed. */
  public record Block(long offset, int length, Future<Void> written) {}

  private final Context context;
  private final long largest;
  private final Deque<Block> unwritten = new ArrayDeque<>();
  private @Nullable Future<FileChannel> file;
  private long size;
  private long unwrittenBytes;

  public SpillFile(Context context, long largest) {
    this.context = context;
    this.largest = largest;
  }

  public Block write(byte[] bytes) {
    long offset = size;
    size += bytes.length;
    if (size > largest) {
      throw Errors.overLimit(
          largest + " bytes of rows waiting on disk",
          "Read fewer rows at once, or raise limits.spill_bytes.");
    }
    Future<Void> written =
        withFile(
                channel -> {
                  ByteBuffer buffer = ByteBuffer.wrap(bytes);
                  while (nextTransfer(buffer)) {
                    channel.write(buffer, offset + buffer.position());
                  }
                  return buffer;
                })
            .mapEmpty();
    Block block = new Block(offset, bytes.length, written);
    unwritten.add(block);
    unwrittenBytes += bytes.length;
    return block;
  }

  public Future<ByteBuffer> read(Block block) {
    return block.written.compose(
        ignored ->
            withFile(
                channel -> {
                  ByteBuffer buffer = ByteBuffer.allocate(block.length);
                  while (nextTransfer(buffer)) {
                    if (channel.read(buffer, block.offset + buffer.position()) < 0) {
                      throw new IOException("it was cut short");
                    }
                  }
                  return buffer.flip();
                }));
  }

  /** Null while the disk keeps up. */
  public @Nullable Future<Void> congestion() {
    while (!unwritten.isEmpty() && unwritten.getFirst().written.isComplete()) {
      unwrittenBytes -= unwritten.removeFirst().length;
    }
    return unwrittenBytes <= MOST_UNWRITTEN_BYTES
        ? null
        : unwritten
            .getFirst()
            .written
            .compose(ignored -> Objects.requireNonNullElse(congestion(), Future.succeededFuture()));
  }

  public void close() {
    if (file != null) {
      withFile(
          channel -> {
            channel.close();
            return ByteBuffer.allocate(0);
          });
    }
  }

  /** Opens the buffer's next stretch, and says whether there is one. */
  private static boolean nextTransfer(ByteBuffer buffer) {
    int length = Math.min(TRANSFER_BYTES, buffer.capacity() - buffer.position());
    return buffer.limit(buffer.position() + length).hasRemaining();
  }

  private interface Transfer {
    ByteBuffer on(FileChannel channel) throws IOException;
  }

  private Future<ByteBuffer> withFile(Transfer transfer) {
    if (file == null) {
      file =
          context.executeBlocking(
              () ->
                  FileChannel.open(
                      Files.createTempFile("quire-merge", null),
                      StandardOpenOption.READ,
                      StandardOpenOption.WRITE,
                      StandardOpenOption.DELETE_ON_CLOSE),
              false);
    }
    return file.compose(channel -> context.executeBlocking(() -> transfer.on(channel), false))
        .recover(
            cause ->
                Future.failedFuture(
                    cause instanceof OutOfMemoryError
                        ? Errors.internal(cause)
                        : Errors.spillFailed(cause)));
  }
}
