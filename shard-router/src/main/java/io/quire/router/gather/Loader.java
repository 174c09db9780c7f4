package io.quire.router.gather;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.SpillFile;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Copies a source's rows into its temporary tables, and numbers them. */
final class Loader {
  private static final int POSITION_SHIFT = 40;

  private final TempSession tempSession;
  private final List<TempTable> tempTables;
  private final boolean mustFit;
  private final RowCopier copier;
  private final List<SpillFile.Block> spooled = new ArrayList<>();
  private long rows;
  private boolean finishing;

  Loader(TempSession tempSession, Source source) {
    this.tempSession = tempSession;
    this.tempTables = source.tempTables();
    List<TempTable.Slot> slots =
        tempTables.stream().flatMap(each -> each.slots().stream()).toList();
    this.mustFit = slots.stream().anyMatch(TempTable.Slot::mustFit);
    this.copier =
        RowCopier.inUtc(slots.stream().map(TempTable.Slot::column).toList(), this::insert);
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
        tempSession.countRow(tempTables.get(0).relation().name());
        rows++;
        if (mustFit) {
          requireFit(new PayloadReader(row));
        }
        copier.row(List.of(Long.toString(number++)), row);
      }

      @Override
      public @Nullable Future<Void> congestion() {
        SpillFile spool = tempSession.spool();
        return spool == null ? copier.congestion() : spool.congestion();
      }
    };
  }

  Future<?> finish() {
    finishing = true;
    return copier.finish().compose(ignored -> Steps.inTurn(spooled, this::unspool));
  }

  private void requireFit(PayloadReader row) {
    for (TempTable table : tempTables) {
      for (TempTable.Slot slot : table.slots()) {
        byte[] value = row.value();
        if (slot.mustFit() && value != null) {
          QuotientPrecisionCheck.requireFits(table.relation(), slot.column(), value);
        }
      }
    }
  }

  /** Each table gets the rows' numbers, and its own share of their values. */
  private Future<?> insert(List<List<String>> batch) {
    SpillFile spool = finishing ? null : tempSession.spool();
    List<Future<?>> sent = new ArrayList<>();
    int from = 1;
    for (TempTable table : tempTables) {
      int to = from + table.slots().size();
      StringBuilder sql = new StringBuilder(table.insertSql());
      for (List<String> row : batch) {
        sql.append('(').append(row.get(0));
        row.subList(from, to).forEach(value -> sql.append(',').append(value));
        sql.append("),");
      }
      String insert = sql.substring(0, sql.length() - 1);
      if (spool == null) {
        sent.add(tempSession.own(insert, RowSink.DISCARD));
      } else {
        spooled.add(spool.write(insert.getBytes(UTF_8)));
      }
      from = to;
    }
    return Future.join(sent);
  }

  private Future<?> unspool(SpillFile.Block block) {
    return requireNonNull(tempSession.spool())
        .read(block)
        .compose(sql -> tempSession.own(UTF_8.decode(sql).toString(), RowSink.DISCARD));
  }
}
