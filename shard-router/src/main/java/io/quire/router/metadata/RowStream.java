package io.quire.router.metadata;

import io.netty.channel.ChannelConfig;
import io.quire.router.metadata.AdminConnection.Row;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/**
 * A result that is read as it arrives. The socket is left unread while the caller lags, which holds
 * the server back. Calls block, and the connection can run nothing else until this is closed.
 *
 * <p>The library's cursors are of no use here, since {@link DriverGuard} refuses their fetches.
 */
public final class RowStream implements Iterator<Row>, AutoCloseable {
  private static final int ENOUGH_BYTES = 128 << 10;
  private static final int MOST_BYTES = 2 << 20;
  private static final int BYTES_PER_VALUE = 48;

  private final AdminConnection connection;
  private final ChannelConfig socket;
  private Future<?> end = Future.succeededFuture();
  private Iterator<Row> taken = Collections.emptyIterator();

  // Guarded by this object.
  private List<Row> arrived = new ArrayList<>();
  private int bytes;
  private boolean unwanted;
  private @Nullable Promise<Void> awaited;

  RowStream(AdminConnection connection, ChannelConfig socket) {
    this.connection = connection;
    this.socket = socket;
  }

  /** The query's last row has been offered when this completes. */
  RowStream endingWith(Future<?> query) {
    end = query;
    query.onComplete(
        ignored -> {
          socket.setAutoRead(true);
          wake();
        });
    return this;
  }

  /** On the event loop. */
  synchronized void offer(Row row) {
    if (unwanted) {
      return;
    }
    arrived.add(row);
    for (String value : row.values()) {
      bytes += BYTES_PER_VALUE + (value == null ? 0 : value.length());
    }
    if (bytes >= ENOUGH_BYTES) {
      wake();
    }
    if (bytes >= MOST_BYTES) {
      socket.setAutoRead(false);
    }
  }

  @Override
  public boolean hasNext() {
    if (!taken.hasNext()) {
      connection.await(enough(), AdminConnection.SCAN_TIME);
      taken = take().iterator();
    }
    if (!taken.hasNext()) {
      connection.await(end, AdminConnection.SCAN_TIME);
    }
    return taken.hasNext();
  }

  @Override
  public Row next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    return taken.next();
  }

  /** Waits for any rows that are left, and drops them. */
  @Override
  public void close() {
    synchronized (this) {
      unwanted = true;
      take();
    }
    connection.await(end.otherwiseEmpty(), AdminConnection.SCAN_TIME);
  }

  private synchronized Future<Void> enough() {
    if (bytes >= ENOUGH_BYTES || end.isComplete()) {
      return Future.succeededFuture();
    }
    awaited = Promise.promise();
    return awaited.future();
  }

  private synchronized void wake() {
    if (awaited != null) {
      awaited.complete();
      awaited = null;
    }
  }

  private synchronized List<Row> take() {
    List<Row> rows = arrived;
    arrived = new ArrayList<>();
    bytes = 0;
    socket.setAutoRead(true);
    return rows;
  }
}
