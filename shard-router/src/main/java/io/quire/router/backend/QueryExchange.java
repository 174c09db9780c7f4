package io.quire.router.backend;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The reply to COM_QUERY: an OK, or columns and rows. A CALL may give many of those before its OK.
 */
final class QueryExchange implements Exchange {
  private enum State {
    FIRST,
    COLUMNS,
    ROWS,
    /** At the end of one of a procedure's results. */
    BETWEEN
  }

  private final Promise<Ok> result = Promise.promise();

  private final Consumer<Ok> ended;
  private final boolean interruptible;
  private RowSink sink;
  private List<byte[]> columns = new ArrayList<>();
  private State state = State.FIRST;
  private long columnCount;
  private boolean atRows;
  private Ok ok = Ok.NOTHING;
  private @Nullable RuntimeException sinkFailure;

  QueryExchange(RowSink sink, boolean interruptible, Consumer<Ok> ended) {
    this.interruptible = interruptible;
    this.sink = sink;
    this.ended = ended;
  }

  Future<Ok> result() {
    return result.future();
  }

  @Override
  public boolean isInterruptible() {
    return interruptible;
  }

  /** Whether this packet, were it next, would be the server asking for a file. */
  boolean isFileRequest(byte[] payload) {
    return state == State.FIRST && (payload[0] & 0xff) == 0xfb;
  }

  @Override
  public boolean accept(byte[] payload) {
    if (state == State.FIRST
        ? payload[0] == Ok.HEADER
        : state == State.ROWS && Ok.endsRows(payload)) {
      ok = Ok.parse(payload);
      if (state == State.FIRST || (ok.status() & Ok.MORE_RESULTS) == 0) {
        return true;
      }
      state = State.BETWEEN;
    }
    try {
      pass(payload);
    } catch (RuntimeException e) {
      // The rest must still be read, or the next statement would take it for its own reply.
      sinkFailure = e;
      sink = RowSink.DISCARD;
    }
    return false;
  }

  private void pass(byte[] payload) {
    switch (state) {
      case FIRST -> {
        columnCount = new PayloadReader(payload).lengthEncoded();
        state = State.COLUMNS;
      }
      case COLUMNS -> {
        columns.add(payload);
        if (columns.size() == columnCount) {
          state = State.ROWS;
          sink.columns(columns);
        }
      }
      case BETWEEN -> {
        state = State.FIRST;
        atRows = false;
        columns = new ArrayList<>();
        sink.endResult(ok);
      }
      case ROWS -> {
        atRows = true;
        sink.row(payload);
      }
    }
  }

  @Override
  public boolean isAtRows() {
    return atRows;
  }

  @Override
  public void finish() {
    ended.accept(ok);
    if (sinkFailure == null) {
      result.complete(ok);
    } else {
      result.fail(sinkFailure);
    }
  }

  @Override
  public void fail(Throwable cause) {
    result.fail(cause);
  }

  @Override
  public @Nullable Future<Void> congestion() {
    return sink.congestion();
  }
}
