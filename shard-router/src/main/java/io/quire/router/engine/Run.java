package io.quire.router.engine;

import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * One table's sorted rows on their way from a server to the merge.
 *
 * <p>A server sends its tables one after another, and the merge needs the first row of each. So all
 * but a server's last table must be taken in whole, on disk if need be. The last can be paused.
 */
final class Run implements Merger.Source {
  private static final int ROW_OVERHEAD = 24;

  private final SpillFile spill;
  private final boolean pausable;
  private final int memory;
  private final Deque<byte[]> ready = new ArrayDeque<>();
  private final Deque<SpillFile.Block> onDisk = new ArrayDeque<>();
  private final Deque<byte[]> newest = new ArrayDeque<>();
  private long readyBytes;
  private long newestBytes;
  private boolean loading;
  private boolean complete;
  private boolean discarding;
  private @Nullable Promise<Void> arrival;
  private @Nullable Promise<Void> room;

  /** The run keeps about twice {@code memory} bytes. */
  Run(SpillFile spill, boolean pausable, int memory) {
    this.spill = spill;
    this.pausable = pausable;
    this.memory = memory;
  }

  void add(byte[] row) {
    if (discarding) {
      return;
    }
    if (pausable || (hasRoomFor(row) && !loading && onDisk.isEmpty() && newest.isEmpty())) {
      keep(row);
    } else {
      newest.add(row);
      newestBytes += row.length + ROW_OVERHEAD;
      if (newestBytes >= memory) {
        onDisk.add(spill.write(packNewest()));
      }
    }
    signalArrival();
  }

  @Nullable Future<Void> congestion() {
    if (!pausable) {
      return spill.congestion();
    }
    if (readyBytes >= memory && room == null) {
      room = Promise.promise();
    }
    return room == null ? null : room.future();
  }

  void complete() {
    complete = true;
    signalArrival();
  }

  @Override
  public void discard() {
    discarding = true;
    ready.clear();
    readyBytes = 0;
    clearNewest();
    signalRoom();
  }

  @Override
  public byte @Nullable [] poll() {
    if (ready.isEmpty() && onDisk.isEmpty()) {
      newest.forEach(this::keep);
      clearNewest();
    }
    byte[] row = ready.poll();
    if (row != null) {
      readyBytes -= row.length + ROW_OVERHEAD;
    }
    return row;
  }

  @Override
  public boolean isExhausted() {
    return complete && ready.isEmpty() && onDisk.isEmpty() && newest.isEmpty();
  }

  @Override
  public Future<Void> more() {
    if (!onDisk.isEmpty()) {
      loading = true;
      return spill
          .read(onDisk.remove())
          .map(
              block -> {
                loading = false;
                unpack(block);
                return null;
              });
    }
    Promise<Void> waiting = Promise.promise();
    arrival = waiting;
    signalRoom();
    return waiting.future();
  }

  private void keep(byte[] row) {
    ready.add(row);
    readyBytes += row.length + ROW_OVERHEAD;
  }

  /**
   * A row larger than the run's share of memory stays there only if the merge is waiting for it.
   */
  private boolean hasRoomFor(byte[] row) {
    return readyBytes + row.length < memory || arrival != null;
  }

  private byte[] packNewest() {
    ByteBuffer block =
        ByteBuffer.allocate(
            Math.toIntExact(newestBytes - (long) newest.size() * (ROW_OVERHEAD - Integer.BYTES)));
    newest.forEach(row -> block.putInt(row.length).put(row));
    clearNewest();
    return block.array();
  }

  private void clearNewest() {
    newest.clear();
    newestBytes = 0;
  }

  private void unpack(ByteBuffer block) {
    while (block.hasRemaining()) {
      byte[] row = new byte[block.getInt()];
      block.get(row);
      keep(row);
    }
  }

  private void signalArrival() {
    Promise<Void> waiting = arrival;
    arrival = null;
    if (waiting != null) {
      waiting.complete();
    }
  }

  private void signalRoom() {
    Promise<Void> waiting = room;
    room = null;
    if (waiting != null) {
      waiting.complete();
    }
  }
}
