package io.quire.counter.fold;

import io.quire.counter.rank.RankOrder;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank tree, and which rows it counts.
 *
 * @param column null for the whole table; otherwise the rows have this value there, or an equal one
 */
record Tree(long root, RankOrder order, @Nullable CountedColumn column, String value) {
  /** One for each order. */
  static List<Tree> of(
      StoredCounter counter, long scope, @Nullable CountedColumn column, String value) {
    return IntStream.range(0, counter.orders().size())
        .mapToObj(number -> new Tree(scope + number, counter.orders().get(number), column, value))
        .toList();
  }

  TreeEditor editor(Nodes nodes) {
    return new TreeEditor(order, root, nodes);
  }
}
