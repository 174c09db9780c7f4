package io.quire.counter.rank;

import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Numbers of rows by the number of their combination. Without combined columns, all rows have
 * combination 0. Any may be negative while deltas remain.
 */
public final class Counts {
  public static final Counts NONE = new Counts(new long[0]);

  /** Each combination, ascending, and then its rows, which are never 0. */
  private final long[] pairs;

  Counts(long[] pairs) {
    this.pairs = pairs;
  }

  public static Counts of(int combination, long rows) {
    return rows == 0 ? NONE : new Counts(new long[] {combination, rows});
  }

  /** From each combination's rows, at its number. */
  public static Counts byCombination(long[] rows) {
    long[] pairs = new long[2 * rows.length];
    int length = 0;
    for (int combination = 0; combination < rows.length; combination++) {
      if (rows[combination] != 0) {
        pairs[length++] = combination;
        pairs[length++] = rows[combination];
      }
    }
    return new Counts(Arrays.copyOf(pairs, length));
  }

  /** How many combinations have rows. */
  public int size() {
    return pairs.length / 2;
  }

  public int combination(int index) {
    return (int) pairs[2 * index];
  }

  public long rows(int index) {
    return pairs[2 * index + 1];
  }

  public long total() {
    return total(null);
  }

  /** Of these combinations, or with null of all. */
  public long total(@Nullable BitSet among) {
    long total = 0;
    for (int i = 0; i < size(); i++) {
      if (among == null || among.get(combination(i))) {
        total += rows(i);
      }
    }
    return total;
  }

  public Counts plus(Counts other) {
    long[] sum = new long[pairs.length + other.pairs.length];
    int length = 0;
    int left = 0;
    int right = 0;
    while (left < size() || right < other.size()) {
      int mine = left < size() ? combination(left) : Integer.MAX_VALUE;
      int theirs = right < other.size() ? other.combination(right) : Integer.MAX_VALUE;
      long rows = (mine <= theirs ? rows(left++) : 0) + (theirs <= mine ? other.rows(right++) : 0);
      if (rows != 0) {
        sum[length++] = Math.min(mine, theirs);
        sum[length++] = rows;
      }
    }
    return new Counts(Arrays.copyOf(sum, length));
  }

  public Counts negated() {
    long[] negated = pairs.clone();
    for (int i = 1; i < negated.length; i += 2) {
      negated[i] = -negated[i];
    }
    return new Counts(negated);
  }

  @Override
  public boolean equals(@Nullable Object given) {
    return given instanceof Counts other && Arrays.equals(pairs, other.pairs);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(pairs);
  }

  @Override
  public String toString() {
    return Arrays.toString(pairs);
  }
}
