package io.quire.counter.fold;

import io.quire.counter.rank.Counts;
import java.util.Arrays;

/** A running sum of rows by combination, which makes no object for each addition. */
final class Totals {
  private long[] rows = new long[4];

  void add(int combination, long more) {
    if (combination >= rows.length) {
      rows = Arrays.copyOf(rows, 2 * combination);
    }
    rows[combination] += more;
  }

  void add(Counts counts) {
    for (int i = 0; i < counts.size(); i++) {
      add(counts.combination(i), counts.rows(i));
    }
  }

  Counts counts() {
    return Counts.byCombination(rows);
  }
}
