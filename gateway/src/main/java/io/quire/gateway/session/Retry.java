package io.quire.gateway.session;

import io.quire.control.tracker.LiveCatalog;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.Catalog;
import io.quire.router.metadata.AdminConnection;
import io.vertx.core.Context;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Lets a statement that is its own transaction start again when it meets a schema change, where one
 * MySQL would have made it wait. It keeps the start of a result back, as MySQL's own buffer does,
 * so that the client has seen nothing of a failed attempt.
 */
final class Retry implements RowSink {
  private static final int DEFINITION_CHANGED = 1412;

  /** A change made through another gateway shows only in this error. */
  private static final int BLIND_ATTEMPTS = 4;

  private static final int PAUSE_MILLIS = 10;
  private static final int LONGEST_PAUSE_MILLIS = 200;

  private static final int MOST_BYTES_KEPT = 16 << 10;

  private final RowSink client;
  private final List<byte[]> rows = new ArrayList<>();
  private int bytes;
  private final long deadline =
      System.nanoTime() + TimeUnit.SECONDS.toNanos(AdminConnection.LOCK_WAIT_SECONDS);
  private @Nullable List<byte[]> keptBack;
  private boolean possible;
  private boolean hasColumns;

  /** All rows of one attempt are in the same protocol. */
  private boolean binary;

  private int attempts;
  private long rowsGiven;

  Retry(RowSink client, boolean possible) {
    this.client = client;
    this.possible = possible;
  }

  boolean isWorthIt(Throwable failure, Catalog planned, LiveCatalog live) {
    return possible
        && SqlError.is(failure, DEFINITION_CHANGED)
        && System.nanoTime() - deadline < 0
        && (++attempts < BLIND_ATTEMPTS || live.isChanging() || !live.current().equals(planned));
  }

  Future<?> pause(Context context) {
    keptBack = null;
    rows.clear();
    bytes = 0;
    return context.owner().timer(Math.min(LONGEST_PAUSE_MILLIS, (long) attempts * PAUSE_MILLIS));
  }

  /** Whether the statement answers with rows, rather than with a number of them. */
  boolean hasColumns() {
    return hasColumns;
  }

  long rowsGiven() {
    return rowsGiven;
  }

  void complete() {
    commit();
  }

  /** The error follows the columns, as in MySQL. Only then does Connector/J report a timeout. */
  void giveUp() {
    rows.clear();
    commit();
  }

  /** From here on the client sees this attempt. */
  private void commit() {
    possible = false;
    List<byte[]> definitions = keptBack;
    if (definitions != null) {
      keptBack = null;
      client.columns(definitions);
    }
    rowsGiven += rows.size();
    rows.forEach(this::give);
    rows.clear();
  }

  @Override
  public void columns(List<byte[]> definitions) {
    keptBack = definitions;
    hasColumns = true;
    if (!possible) {
      commit();
    }
  }

  @Override
  public boolean takesBinaryRows() {
    return client.takesBinaryRows();
  }

  @Override
  public void binaryRow(byte[] row) {
    binary = true;
    take(row);
  }

  @Override
  public void row(byte[] row) {
    binary = false;
    take(row);
  }

  private void give(byte[] row) {
    if (binary) {
      client.binaryRow(row);
    } else {
      client.row(row);
    }
  }

  private void take(byte[] row) {
    if (!possible) {
      rowsGiven++;
      give(row);
      return;
    }
    rows.add(row);
    bytes += row.length;
    if (bytes > MOST_BYTES_KEPT) {
      commit();
    }
  }

  @Override
  public Future<Void> upload(byte[] name, RowSink target) {
    commit();
    return client.upload(name, target);
  }

  @Override
  public void endResult(Ok ok) {
    commit();
    hasColumns = false;
    client.endResult(ok);
  }

  @Override
  public byte[] callParameters() {
    return client.callParameters();
  }

  @Override
  public boolean wantsExactFloats() {
    return client.wantsExactFloats();
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return client.congestion();
  }
}
