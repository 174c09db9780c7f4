package io.quire.protocol.wire;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.net.NetSocket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns a socket into whole packets and back. Used only on the socket's event loop. */
public final class PacketChannel {
  /** Receives what happens on the channel. */
  public interface Listener {
    void packet(byte[] payload);

    /**
     * The peer broke the protocol or a limit, or a packet was lost; nothing more will be delivered.
     */
    void refused(SqlError error);

    void closed();
  }

  private static final Logger LOG = LoggerFactory.getLogger(PacketChannel.class);
  private static final int LARGEST_PART = 0xffffff;
  private static final int LARGEST_PACKET = 1 << 30;
  private static final int HEADER = 4;
  private static final int BATCH_BYTES = 32 << 10;
  private static final int ROOMY_BYTES = 8 * BATCH_BYTES;
  private static final byte[] NOTHING = {};

  private final NetSocket socket;
  private final Listener listener;
  private final List<byte[]> parts = new ArrayList<>();
  private int largestPayload;
  private int keptBytes = ROOMY_BYTES;
  private long oversize;
  private int skipped;
  private byte[] input = NOTHING;
  private int start;
  private int end;
  private @Nullable Buffer output;
  private int sequence;
  private boolean held;
  private boolean paused;
  private boolean delivering;
  private boolean closed;
  private @Nullable Promise<Void> drained;

  public PacketChannel(NetSocket socket, int largestPayload, Listener listener) {
    this.socket = socket;
    this.largestPayload = largestPayload;
    this.listener = listener;
    socket.handler(this::received);
    socket.drainHandler(ignored -> signalDrained());
    socket.exceptionHandler(ignored -> close());
    socket.closeHandler(
        ignored -> {
          closed = true;
          listener.closed();
          signalDrained();
        });
  }

  public void allowPayloadsUpTo(int bytes) {
    largestPayload = bytes;
  }

  /** Keeps no large buffer between packets, for a channel that is one of very many. */
  public void keepLittle() {
    keptBytes = 1024;
  }

  /** Delivers nothing until {@link #release}. A little is still read, so that a close is seen. */
  public void hold() {
    held = true;
  }

  public void release() {
    held = false;
    deliver();
  }

  /** Queues a packet that starts a new exchange. */
  public void writeCommand(byte[] payload) {
    sequence = 0;
    write(payload);
  }

  /** Queues a packet. It leaves with the next {@link #flush}, or when enough have gathered. */
  public void write(byte[] payload) {
    if (payload.length >= BATCH_BYTES) {
      flush();
    }
    int size = payload.length + HEADER * (1 + payload.length / LARGEST_PART);
    Buffer buffer = output == null ? Buffer.buffer(Math.max(512, size)) : output;
    output = buffer;
    try {
      append(payload, buffer);
    } catch (OutOfMemoryError e) {
      // After half a packet, the peer would take whatever follows for its rest.
      output = null;
      close();
      throw e;
    }
    if (buffer.length() >= BATCH_BYTES) {
      flush();
    }
  }

  private void append(byte[] payload, Buffer buffer) {
    int offset = 0;
    int length;
    do {
      length = Math.min(LARGEST_PART, payload.length - offset);
      buffer.appendIntLE(length | sequence++ << 24).appendBytes(payload, offset, length);
      offset += length;
    } while (length == LARGEST_PART);
  }

  public void flush() {
    Buffer buffer = output;
    output = null;
    if (buffer != null && !closed) {
      // A write can fail for want of memory, and leave the socket open with a hole in its stream.
      socket.write(buffer).onFailure(ignored -> close());
    }
  }

  /** Null while the peer keeps up; otherwise completes once it has caught up or gone. */
  public @Nullable Future<Void> congestion() {
    if (closed || !socket.writeQueueFull()) {
      return null;
    }
    if (drained == null) {
      drained = Promise.promise();
    }
    return drained.future();
  }

  public void close() {
    flush();
    closed = true;
    // Vert.x would only call that handler, and leave the closing to it.
    socket.shutdownHandler(null);
    socket.close();
  }

  /** Sends what is queued and ignores the peer from now on. Closing at once could reset it. */
  public void finish() {
    flush();
    closed = true;
    pauseIf(false);
  }

  private void signalDrained() {
    Promise<Void> waiting = drained;
    drained = null;
    if (waiting != null) {
      waiting.complete();
    }
  }

  private void received(Buffer buffer) {
    if (closed) {
      return;
    }
    try {
      store(buffer);
    } catch (OutOfMemoryError e) {
      giveUp(e);
    }
    deliver();
  }

  private void store(Buffer buffer) {
    int length = buffer.length();
    if (length > input.length - end) {
      int kept = end - start;
      byte[] room = kept + length > input.length ? new byte[2 * kept + length] : input;
      System.arraycopy(input, start, room, 0, kept);
      input = room;
      start = 0;
      end = kept;
    }
    buffer.getBytes(input, end);
    end += length;
  }

  private void deliver() {
    if (delivering) {
      return;
    }
    delivering = true;
    try {
      while (!held && !closed && skipOversize() && end - start >= HEADER && takePart()) {}
    } catch (RuntimeException | OutOfMemoryError | StackOverflowError failure) {
      giveUp(failure);
    } finally {
      delivering = false;
    }
    pauseIf(held && !closed && end - start > BATCH_BYTES);
  }

  /** A packet has been lost, so whoever waits for it must be told, and nothing may follow it. */
  private void giveUp(Throwable failure) {
    held = true;
    parts.clear();
    input = NOTHING;
    start = 0;
    end = 0;
    if (failure instanceof SqlError error) {
      listener.refused(error);
    } else {
      LOG.error("A packet could not be handled, so its connection is closed", failure);
      listener.refused(Errors.internal(failure));
    }
  }

  /** Gives up the room that a large packet needed, even while the next has begun to arrive. */
  private void shrinkInput() {
    int kept = end - start;
    if (kept == 0 ? input.length > keptBytes : input.length > ROOMY_BYTES + 4L * kept) {
      input = Arrays.copyOfRange(input, start, end);
    } else if (kept > 0) {
      return;
    }
    start = 0;
    end = kept;
  }

  private void pauseIf(boolean full) {
    if (full != paused) {
      paused = full;
      if (full) {
        socket.pause();
      } else {
        socket.resume();
      }
    }
  }

  private boolean takePart() {
    int length =
        (input[start] & 0xff) | (input[start + 1] & 0xff) << 8 | (input[start + 2] & 0xff) << 16;
    sequence = input[start + 3] + 1;
    if (oversize > 0 || (long) parts.size() * LARGEST_PART + length > largestPayload) {
      refuseOrSkip(length);
      return true;
    }
    if (end - start - HEADER < length) {
      return false;
    }
    byte[] part = Arrays.copyOfRange(input, start + HEADER, start + HEADER + length);
    start += HEADER + length;
    shrinkInput();
    if (length == LARGEST_PART) {
      parts.add(part);
    } else {
      listener.packet(parts.isEmpty() ? part : joinedWith(part));
    }
    return true;
  }

  /** The error must be numbered after the packet's last part, or clients take it for garbage. */
  private void refuseOrSkip(int length) {
    parts.clear();
    oversize += length;
    if (length < LARGEST_PART || oversize > LARGEST_PACKET) {
      throw Errors.packetTooLarge(largestPayload);
    }
    skipped = HEADER + length;
  }

  private boolean skipOversize() {
    int here = Math.min(skipped, end - start);
    start += here;
    skipped -= here;
    return skipped == 0;
  }

  private byte[] joinedWith(byte[] last) {
    ByteBuffer whole = ByteBuffer.allocate(parts.size() * LARGEST_PART + last.length);
    parts.forEach(whole::put);
    parts.clear();
    return whole.put(last).array();
  }
}
