package io.quire.router.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.schema.SortKey;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;

/** The first rows in a query's order of all that some tables have sent, by their keys. */
final class Candidates {
  /**
   * One row.
   *
   * @param values its key, and then the columns that it is sorted by
   * @param identity equal for two readings of a row, unless it has moved in the order
   */
  record Candidate(TableShard part, TextRow values, RowKey sorted, String identity) {}

  private final List<SortKey> order;
  private final int width;
  private final long most;
  private final Comparator<Candidate> comparator;
  private final PriorityQueue<Candidate> lastFirst;
  private boolean warned;

  /** Each row has {@code width} values, and then its sort values. */
  Candidates(List<SortKey> order, int width, long most) {
    this.order = order;
    this.width = width;
    this.most = most;
    int tieDirection = order.get(order.size() - 1).descending() ? -1 : 1;
    this.comparator =
        Comparator.comparing(Candidate::sorted, (left, right) -> left.compareTo(right, order))
            .thenComparingInt(each -> tieDirection * each.part.position());
    this.lastFirst = new PriorityQueue<>(comparator.reversed());
  }

  void add(TableShard part, byte[] row) {
    PayloadReader in = new PayloadReader(row).skipValues(width);
    RowKey sorted = new RowKey(in, order.size());
    String identity = part.position() + ":" + new String(row, 0, in.position(), ISO_8859_1);
    lastFirst.add(new Candidate(part, new TextRow(row), sorted, identity));
    if (lastFirst.size() > most) {
      lastFirst.remove();
    }
  }

  void note(Ok reply) {
    warned |= reply.warnings() > 0;
  }

  boolean raisedWarnings() {
    return warned;
  }

  /** Whether there may be more rows than it has kept. */
  boolean isFull() {
    return lastFirst.size() == most;
  }

  List<Candidate> inOrder() {
    return lastFirst.stream().sorted(comparator).toList();
  }
}
