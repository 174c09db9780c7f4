package io.quire.router.gather;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.copy.RowCopier;
import io.quire.router.copy.ValueCodec;
import io.quire.router.engine.SpillFile;
import io.quire.router.schema.Column;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Numbers a source's rows, and holds them or copies them into its temporary tables. */
final class Loader {
  private static final int POSITION_SHIFT = 40;

  /** Its constants are its number, and then its values as they travel inline. */
  private static final class Held {
    private final long number;
    private final byte[] row;
    private final List<String> constants;

    Held(long number, byte[] row, List<String> constants) {
      this.number = number;
      this.row = row;
      this.constants = constants;
    }
  }

  private final GatheredRows gathered;
  private final ServerFacts server;
  private final List<Column> columns;
  private final List<Held> held = new ArrayList<>();
  private final List<TempTable> tempTables;
  private final boolean mustFit;
  private final RowCopier copier;
  private final List<SpillFile.Block> spooled = new ArrayList<>();
  private long rows;
  private boolean finishing;

  Loader(GatheredRows gathered, Source source, ServerFacts server) {
    this.gathered = gathered;
    this.server = server;
    this.tempTables = source.tempTables();
    List<TempTable.Slot> slots =
        tempTables.stream().flatMap(each -> each.slots().stream()).toList();
    this.mustFit = slots.stream().anyMatch(TempTable.Slot::mustFit);
    this.columns = slots.stream().map(TempTable.Slot::column).toList();
    this.copier = RowCopier.inUtc(columns, this::insert);
  }

  TempTable firstTable() {
    return tempTables.get(0);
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
        gathered.count(tempTables.get(0).relation().name());
        rows++;
        if (mustFit) {
          requireFit(new PayloadReader(row));
        }
        if (gathered.areHeld() && !hold(number, row)) {
          gathered.stopHolding();
        }
        if (!gathered.areHeld()) {
          copier.row(List.of(Long.toString(number)), row);
        }
        number++;
      }

      @Override
      public @Nullable Future<Void> congestion() {
        SpillFile spool = gathered.spool();
        return spool == null ? copier.congestion() : spool.congestion();
      }
    };
  }

  /** One table's share of the held rows, in the order of their numbers, which come first. */
  List<List<String>> heldRows(TempTable table) {
    int from = 1 + offsetOf(table);
    held.sort(Comparator.comparingLong(each -> each.number));
    List<List<String>> shares = new ArrayList<>();
    for (Held each : held) {
      List<String> share = new ArrayList<>(each.constants.subList(0, 1));
      share.addAll(each.constants.subList(from, from + table.slots().size()));
      shares.add(share);
    }
    return shares;
  }

  /** The distinct values that the held rows have in a column, as constants and without NULL. */
  List<String> heldValues(TempTable table, Column column) {
    int position = offsetOf(table) + table.columns().indexOf(column);
    return held.stream()
        .map(each -> new TextRow(each.row).bytes(position))
        .filter(Objects::nonNull)
        .map(value -> ValueCodec.constant(column, value))
        .distinct()
        .toList();
  }

  /** Sends the held rows on their way to the temporary tables. */
  void release() {
    held.forEach(each -> copier.row(List.of(Long.toString(each.number)), each.row));
    held.clear();
  }

  /** Waits until the rows so far are in the temporary tables. */
  Future<?> finish() {
    finishing = true;
    Future<?> copied = copier.finish();
    finishing = false;
    List<SpillFile.Block> waiting = List.copyOf(spooled);
    spooled.clear();
    return copied.compose(ignored -> Steps.inTurn(waiting, this::unspool));
  }

  private boolean hold(long number, byte[] row) {
    if (!gathered.reserve(row.length)) {
      return false;
    }
    PayloadReader values = new PayloadReader(row);
    List<String> constants = new ArrayList<>(columns.size() + 1);
    constants.add(Long.toString(number));
    for (Column column : columns) {
      String constant = InlineValues.constant(column, values.value(), server);
      if (constant == null) {
        return false;
      }
      constants.add(constant);
    }
    return held.add(new Held(number, row, constants));
  }

  private int offsetOf(TempTable table) {
    return tempTables.stream()
        .takeWhile(each -> !each.name().equals(table.name()))
        .mapToInt(each -> each.slots().size())
        .sum();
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
    SpillFile spool = finishing ? null : gathered.spool();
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
        sent.add(send(insert));
      } else {
        spooled.add(spool.write(insert.getBytes(UTF_8)));
      }
      from = to;
    }
    return Future.join(sent);
  }

  private Future<?> unspool(SpillFile.Block block) {
    return requireNonNull(gathered.spool())
        .read(block)
        .compose(sql -> send(UTF_8.decode(sql).toString()));
  }

  private Future<?> send(String insert) {
    return gathered.tables().compose(session -> session.own(insert, RowSink.DISCARD));
  }
}
