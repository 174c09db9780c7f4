package io.quire.router.gather;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.RowKey;
import io.quire.router.engine.Scan;
import io.quire.router.schema.SortKey;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.TreeSet;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Pages that are read in a {@link UnionRead}. Each table sends its first rows, and only the first
 * of them all are kept, in memory.
 */
final class MergedPages {
  private static final int MOST_BYTES = 4 << 20;

  /** What a kept row costs beside its values. */
  private static final int ROW_OVERHEAD = 100;

  private static final class Row {
    private final byte[] values;
    private final RowKey key;
    private final int position;
    private final long number;

    Row(byte[] values, RowKey key, int position, long number) {
      this.values = values;
      this.key = key;
      this.position = position;
      this.number = number;
    }
  }

  private final List<TreeSet<Row>> pages = new ArrayList<>();
  private long received;
  private long bytes;

  /** Takes pages without an offset. Of one that is not exact, each table's first rows are kept. */
  MergedPages(List<GatherInput> inputs, UnionRead read) {
    inputs.forEach(input -> add(input, read));
  }

  /** Whether no more than the page's own rows would be kept. */
  static boolean isExact(Scan scan) {
    return scan.parts().size() == 1 || isMergeable(scan);
  }

  static boolean isMergeable(Scan scan) {
    return scan.select().isRowByRow()
        && scan.select().orderBy().isEmpty() == scan.order().isEmpty();
  }

  private void add(GatherInput input, UnionRead read) {
    Scan scan = input.scan();
    int width = input.source().width();
    if (scan == null || !isMergeable(scan)) {
      read.add(input, newPage(List.of(), width, Long.MAX_VALUE));
      return;
    }
    List<SortKey> order = scan.order();
    // A source without values still selects one.
    int first = Math.max(1, width);
    String sortValues =
        IntStream.range(0, order.size())
            .mapToObj(i -> ", " + order.get(i).valueSql() + " AS " + Source.label(first + i))
            .collect(joining());
    read.add(
        scan,
        part ->
            scan.from(scan.selectList().add(sortValues), part, "", !order.isEmpty())
                .add(scan.orderSql(part) + scan.limit().sql())
                .build(),
        first + order.size(),
        newPage(order, first, scan.limit().count()));
  }

  /** False if they were too large to keep. */
  boolean areComplete() {
    return bytes <= MOST_BYTES;
  }

  /** Gives the pages one after another, and says how many rows they have. */
  long give(RowSink sink) {
    pages.forEach(page -> page.forEach(row -> sink.row(row.values)));
    return pages.stream().mapToLong(TreeSet::size).sum();
  }

  /** Ties go by the tables' positions, in the direction of the last key, as in any merge. */
  private IntFunction<RowSink> newPage(List<SortKey> order, int width, long count) {
    int direction = !order.isEmpty() && order.get(order.size() - 1).descending() ? -1 : 1;
    Comparator<Row> byKey = (one, other) -> one.key.compareTo(other.key, order);
    TreeSet<Row> page =
        new TreeSet<>(
            byKey
                .thenComparingInt(row -> direction * row.position)
                .thenComparingLong(row -> row.number));
    pages.add(page);
    return position ->
        values -> {
          if (areComplete()) {
            RowKey key = new RowKey(new PayloadReader(values).skipValues(width), order.size());
            page.add(new Row(values, key, position, received++));
            bytes += values.length + ROW_OVERHEAD;
            if (page.size() > count) {
              bytes -= requireNonNull(page.pollLast()).values.length + ROW_OVERHEAD;
            }
          }
        };
  }
}
