package io.quire.router.sequence;

import java.math.BigInteger;
import java.util.Map;
import java.util.TreeMap;

/** A set of ids, as ranges. Past a bound it forgets the lowest range. */
final class IdRanges {
  private static final int MOST_RANGES = 1024;

  /** The first id of each range, and the one after its last. No two ranges touch. */
  private final TreeMap<BigInteger, BigInteger> ranges = new TreeMap<>();

  void add(BigInteger first, BigInteger end) {
    if (first.compareTo(end) >= 0) {
      return;
    }
    Map.Entry<BigInteger, BigInteger> below = ranges.floorEntry(first);
    BigInteger from =
        below != null && below.getValue().compareTo(first) >= 0 ? below.getKey() : first;
    Map<BigInteger, BigInteger> joined = ranges.subMap(from, true, end, true);
    BigInteger to = joined.values().stream().reduce(end, BigInteger::max);
    joined.clear();
    ranges.put(from, to);
    if (ranges.size() > MOST_RANGES) {
      ranges.pollFirstEntry();
    }
  }

  boolean contains(BigInteger id) {
    Map.Entry<BigInteger, BigInteger> range = ranges.floorEntry(id);
    return range != null && id.compareTo(range.getValue()) < 0;
  }

  void clear() {
    ranges.clear();
  }
}
