package io.quire.router.exec;

import io.quire.router.error.Errors;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * A temporary file for the rows that one merge or cursor cannot use yet. Its I/O runs on worker
 * threads.
 */
public final class SpillFile {
  private static final int MOST_UNWRITTEN_BLOCKS = 16;

  /** Where a block lies, once {@code written} has completed. */
  public record Block(long offset, int length, Future<Void> written) {}

  private final Context context;
  private final long largest;
  private final Deque<Future<Void>> unwritten = new ArrayDeque<>();
  private @Nullable Future<FileChannel> file;
  private long size;

  public SpillFile(Context context, long largest) {
    this.context = context;
    this.largest = largest;
  }

  public Block write(byte[] bytes) {
    long offset = size;
    size += bytes.length;
    if (size > largest) {
      throw Errors.overLimit(
          largest + " bytes of sorted rows waiting on disk",
          "Read fewer rows at once, or raise limits.spill_bytes.");
    }
    Future<Void> written =
        withFile(
                channel -> {
                  ByteBuffer buffer = ByteBuffer.wrap(bytes);
                  while (buffer.hasRemaining()) {
                    channel.write(buffer, offset + buffer.position());
                  }
                  return buffer;
                })
            .mapEmpty();
    unwritten.add(written);
    return new Block(offset, bytes.length, written);
  }

  public Future<ByteBuffer> read(Block block) {
    return block.written.compose(
        ignored ->
            withFile(
                channel -> {
                  ByteBuffer buffer = ByteBuffer.allocate(block.length);
                  while (buffer.hasRemaining()) {
                    if (channel.read(buffer, block.offset + buffer.position()) < 0) {
                      throw new IOException("it was cut short");
                    }
                  }
                  return buffer.flip();
                }));
  }

  /** Null while the disk keeps up. */
  public @Nullable Future<Void> congestion() {
    while (!unwritten.isEmpty() && unwritten.getFirst().isComplete()) {
      unwritten.removeFirst();
    }
    return unwritten.size() > MOST_UNWRITTEN_BLOCKS ? unwritten.getFirst() : null;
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
        .recover(cause -> Future.failedFuture(Errors.spillFailed(cause)));
  }
}
