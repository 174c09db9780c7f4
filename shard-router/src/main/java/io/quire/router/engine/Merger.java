package io.quire.router.engine;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.SortKey;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/** Interleaves sorted runs into one sorted result, and cuts the page out of it. */
final class Merger {
  /** One table's sorted rows. */
  interface Source {
    /** The next row if it is at hand. Otherwise it is exhausted, or {@link #more} will tell. */
    byte @Nullable [] poll();

    boolean isExhausted();

    /** Completes when it is worth polling again. */
    Future<Void> more();

    /** The merge needs no more, so whatever still comes is dropped. */
    void discard();
  }

  /** A run with the row that it offers. */
  private static final class Head {
    private final TableShard part;
    private final Source run;
    private long untilCut;
    private byte[] row = {};
    private int visibleBytes;
    private @Nullable RowKey key;

    Head(TableShard part, Source run, long cutAfter) {
      this.part = part;
      this.run = run;
      this.untilCut = cutAfter;
    }
  }

  private final List<SortKey> order;
  private final int visibleColumns;
  private final RowSink sink;
  private final PriorityQueue<Head> offering;
  private final Deque<Head> spent = new ArrayDeque<>();
  private final List<Source> runs = new ArrayList<>();
  private final Promise<Void> done = Promise.promise();
  private long toSkip;
  private long toSend;
  private boolean pumping;
  private boolean blocked;
  private boolean atCut;
  private boolean distinct;
  private @Nullable RowKey previous;

  /** Each row is its visible columns, then its sort values. */
  Merger(List<SortKey> order, int visibleColumns, Limit limit, RowSink sink) {
    this.order = order;
    this.visibleColumns = visibleColumns;
    this.sink = sink;
    this.toSkip = limit.offset();
    this.toSend = limit.count();
    // Reversing ties with the order makes a descending list the exact mirror of an ascending one.
    int tieDirection = !order.isEmpty() && order.get(order.size() - 1).descending() ? -1 : 1;
    this.offering =
        new PriorityQueue<>(
            (left, right) -> {
              int byKey = requireNonNull(left.key).compareTo(requireNonNull(right.key), order);
              return byKey != 0
                  ? byKey
                  : tieDirection * (left.part.position() - right.part.position());
            });
  }

  /** A row without its sort values. */
  static byte[] visiblePart(byte[] row, int visibleColumns) {
    return Arrays.copyOf(row, new PayloadReader(row).skipValues(visibleColumns).position());
  }

  /** Of rows whose sort values are equal, only the first is to count. */
  void dropDuplicates() {
    distinct = true;
  }

  void add(TableShard part, Source run) {
    add(part, run, Long.MAX_VALUE);
  }

  /** A run of {@code cutAfter} rows may not be all of its table, so the merge stops at its end. */
  void add(TableShard part, Source run, long cutAfter) {
    runs.add(run);
    spent.add(new Head(part, run, cutAfter));
  }

  /** How many rows the page still lacks, if the merge has stopped at a cut run, or else 0. */
  long rowsOwed() {
    return atCut ? toSend : 0;
  }

  Future<Void> done() {
    return done.future();
  }

  /** Merges as far as it can, and goes on by itself when rows arrive or the sink has room. */
  void pump() {
    blocked = false;
    if (pumping) {
      return;
    }
    pumping = true;
    try {
      while (!blocked && !done.future().isComplete()) {
        step();
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      fail(e);
    } finally {
      pumping = false;
    }
  }

  void fail(Throwable cause) {
    if (done.tryFail(cause)) {
      runs.forEach(Source::discard);
    }
  }

  private void step() {
    if (toSend == 0 || atCut || (spent.isEmpty() && offering.isEmpty())) {
      done.complete();
      runs.forEach(Source::discard);
    } else if (spent.isEmpty()) {
      emit(offering.remove());
    } else {
      refill(spent.getFirst());
    }
  }

  private void refill(Head head) {
    byte[] row = head.run.poll();
    if (row != null) {
      PayloadReader in = new PayloadReader(row).skipValues(visibleColumns);
      head.row = row;
      head.untilCut--;
      head.visibleBytes = in.position();
      RowKey key = new RowKey(in, order.size());
      if (head.key != null && key.compareTo(head.key, order) < 0) {
        throw Errors.outOfOrder(head.part.toString());
      }
      head.key = key;
      offering.add(spent.removeFirst());
    } else if (head.run.isExhausted()) {
      atCut = spent.removeFirst().untilCut == 0;
    } else {
      blocked = true;
      resumeAfter(head.run.more());
    }
  }

  private void emit(Head head) {
    spent.add(head);
    RowKey before = previous;
    previous = head.key;
    if (distinct && before != null && before.compareTo(requireNonNull(head.key), order) == 0) {
      return;
    }
    if (toSkip > 0) {
      toSkip--;
      return;
    }
    toSend--;
    sink.row(Arrays.copyOf(head.row, head.visibleBytes));
    Future<Void> congestion = sink.congestion();
    if (congestion != null) {
      blocked = true;
      resumeAfter(congestion);
    }
  }

  private void resumeAfter(Future<Void> event) {
    event.onComplete(ignored -> pump(), this::fail);
  }
}
