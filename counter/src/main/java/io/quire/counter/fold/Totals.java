package io.quire.counter.fold;

import io.quire.counter.rank.Counts;
import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.IntStream;

/** A running sum of rows by combination, which makes no object for each addition. */
final class Totals {
  private final BitSet seen = new BitSet();
  private long[] rows = new long[4];

  void add(int combination, long more) {
    if (combination >= rows.length) {
      rows = Arrays.copyOf(rows, 2 * combination);
    }
    rows[combination] += more;
    seen.set(combination);
  }

  void add(Counts counts) {
    for (int i = 0; i < counts.size(); i++) {
      add(counts.combination(i), counts.rows(i));
    }
  }

  /** All to which anything was added, even if it has cancelled out. */
  IntStream combinations() {
    return seen.stream();
  }

  long rows(int combination) {
    return rows[combination];
  }

  Counts counts() {
    return Counts.byCombination(rows);
  }
}
