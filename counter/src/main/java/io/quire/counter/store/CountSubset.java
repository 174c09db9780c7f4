package io.quire.counter.store;

/**
 * Some of a table's counts, few enough to be compared with its rows in memory: those of all rows
 * together, or those of the combinations whose checksum leaves one remainder.
 */
public record CountSubset(int remainder, int divisor) {
  public static final CountSubset TOTALS = new CountSubset(0, 0);

  /** SQL for the combination under which it counts a row or delta that has this one. */
  public String keySql(String combination) {
    return equals(TOTALS) ? "X''" : combination;
  }

  /** SQL for whether it counts a row or delta of this combination. */
  public String condition(String combination) {
    return equals(TOTALS)
        ? "TRUE"
        : "%1$s <> '' AND CRC32(%1$s) MOD %2$s = %3$s".formatted(combination, divisor, remainder);
  }
}
