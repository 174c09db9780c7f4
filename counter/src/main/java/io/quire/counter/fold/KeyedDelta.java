package io.quire.counter.fold;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import java.util.ArrayList;
import java.util.List;

/** A delta that moves counts, with its combination numbered and its key in each order. */
record KeyedDelta(Delta read, Counts counts, List<RankKey> keys) {
  static KeyedDelta of(Delta delta, List<RankOrder> orders, Combinations combinations) {
    List<RankKey> keys = new ArrayList<>(orders.size());
    for (RankOrder order : orders) {
      keys.add(order.parse(delta.key(keys.size())));
    }
    return new KeyedDelta(
        delta, Counts.of(combinations.numberOf(delta.combination()), delta.rows()), keys);
  }

  static Counts total(List<KeyedDelta> deltas) {
    Totals total = new Totals();
    deltas.forEach(delta -> total.add(delta.counts));
    return total.counts();
  }

  static List<KeyCounts> inOrder(List<KeyedDelta> deltas, int order) {
    return KeyCounts.summed(
        deltas.stream().map(delta -> new KeyCounts(delta.keys.get(order), delta.counts)).toList());
  }
}
