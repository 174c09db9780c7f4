package io.quire.router.gather;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.SpillFile;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes a source's rows into its temporary tables in batches, no faster than home takes them. */
final class Loader {
  private static final int BATCH_BYTES = 128 << 10;
  private static final int MOST_UNANSWERED = 2;
  private static final int POSITION_SHIFT = 40;

  private final TempSession tempSession;
  private final List<TempTable> tempTables;
  private final List<StringBuilder> batches = new ArrayList<>();
  private final Deque<Future<Ok>> unanswered = new ArrayDeque<>();
  private final List<SpillFile.Block> spooled = new ArrayList<>();
  private long rows;

  Loader(TempSession tempSession, Source source) {
    this.tempSession = tempSession;
    this.tempTables = source.tempTables();
    tempTables.forEach(tempTable -> batches.add(new StringBuilder()));
  }

  long rows() {
    return rows;
  }

  /** For the rows of the physical table at a position. */
  RowSink sink(int position) {
    return new RowSink() {
      private long number = (long) position << POSITION_SHIFT;

      @Override
      public void row(byte[] row) {
        add(number++, new PayloadReader(row));
      }

      @Override
      public @Nullable Future<Void> congestion() {
        return Loader.this.congestion();
      }
    };
  }

  Future<?> finish() {
    flush(null);
    return Future.join(List.copyOf(unanswered))
        .compose(
            ignored ->
                Steps.inTurn(
                    spooled,
                    block ->
                        requireNonNull(tempSession.spool())
                            .read(block)
                            .compose(
                                sql ->
                                    tempSession.own(
                                        UTF_8.decode(sql).toString(), RowSink.DISCARD))));
  }

  private void add(long number, PayloadReader row) {
    while (!unanswered.isEmpty() && unanswered.getFirst().isComplete()) {
      if (unanswered.getFirst().cause() instanceof RuntimeException failure) {
        throw failure;
      }
      unanswered.removeFirst();
    }
    tempSession.countRow(tempTables.get(0).relation().name());
    rows++;
    int bytes = 0;
    for (int i = 0; i < tempTables.size(); i++) {
      StringBuilder batch = batches.get(i);
      batch.append(batch.isEmpty() ? tempTables.get(i).insertSql() + "(" : ",(").append(number);
      for (TempTable.Slot slot : tempTables.get(i).slots()) {
        byte[] value = row.value();
        if (slot.mustFit() && value != null) {
          QuotientPrecisionCheck.requireFits(tempTables.get(i).relation(), slot.column(), value);
        }
        batch.append(',').append(ValueCodec.constant(slot.column(), value));
      }
      bytes += batch.append(')').length();
    }
    if (bytes >= BATCH_BYTES) {
      flush(tempSession.spool());
    }
  }

  private void flush(@Nullable SpillFile spool) {
    for (int i = 0; i < batches.size() && !batches.get(i).isEmpty(); i++) {
      String sql = batches.get(i).toString();
      if (spool == null) {
        unanswered.add(tempSession.own(sql, RowSink.DISCARD));
      } else {
        spooled.add(spool.write(sql.getBytes(UTF_8)));
      }
      batches.set(i, new StringBuilder());
    }
  }

  private @Nullable Future<Void> congestion() {
    SpillFile spool = tempSession.spool();
    if (spool != null) {
      return spool.congestion();
    }
    Future<Ok> oldest = unanswered.peek();
    return unanswered.size() > MOST_UNANSWERED * tempTables.size()
            && oldest != null
            && !oldest.isComplete()
        ? oldest.mapEmpty()
        : null;
  }
}
