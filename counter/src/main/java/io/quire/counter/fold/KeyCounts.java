package io.quire.counter.fold;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.RankKey;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Rows that have one key. They are negative where rows are taken away. */
record KeyCounts(RankKey key, Counts counts) {
  /** In order, each key once, and without those whose rows cancel out. */
  static List<KeyCounts> summed(List<KeyCounts> given) {
    List<KeyCounts> sorted = new ArrayList<>(given);
    sorted.sort(Comparator.comparing(KeyCounts::key));
    List<KeyCounts> sums = new ArrayList<>(sorted.size());
    for (KeyCounts each : sorted) {
      int last = sums.size() - 1;
      if (last >= 0 && sums.get(last).key.equals(each.key)) {
        sums.set(last, new KeyCounts(each.key, sums.get(last).counts.plus(each.counts)));
      } else {
        sums.add(each);
      }
    }
    sums.removeIf(each -> each.counts.size() == 0);
    return sums;
  }

  static Counts total(List<KeyCounts> keys) {
    Totals total = new Totals();
    keys.forEach(each -> total.add(each.counts));
    return total.counts();
  }
}
