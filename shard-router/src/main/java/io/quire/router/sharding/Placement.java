package io.quire.router.sharding;

import io.quire.router.config.TableRule;
import java.math.BigInteger;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Which table number a key belongs to. NULL is always in the first table.
 *
 * @param bounds for the range method, ascending; each starts the next table
 */
public record Placement(TableRule.Method method, KeyType keyType, int tables, List<Key> bounds) {
  private static final int DIGITS_OF_A_LONG = 18;

  public int tableOf(Key key) {
    if (key.isNull()) {
      return 0;
    }
    return switch (method) {
      case HASH -> KeyHash.table(KeyHash.of(key.bytes()), tables);
      case MOD ->
          key.bytes().length <= DIGITS_OF_A_LONG
              ? Math.floorMod(Long.parseLong(key.text()), tables)
              : new BigInteger(key.text()).mod(BigInteger.valueOf(tables)).intValue();
      case RANGE -> {
        int found = Collections.binarySearch(bounds, key, keyType::compare);
        yield found >= 0 ? found + 1 : -found - 1;
      }
      case UNION, BROADCAST -> throw new IllegalStateException(method + " has no shard key");
    };
  }

  public boolean boundsAscend() {
    return IntStream.range(1, bounds.size())
        .allMatch(i -> keyType.compare(bounds.get(i - 1), bounds.get(i)) < 0);
  }

  BitSet all() {
    return between(null, null, true);
  }

  /** The tables that may hold keys in a range. A null end leaves that side open. */
  BitSet between(@Nullable Key low, @Nullable Key high, boolean highIncluded) {
    int first = 0;
    int last = tables - 1;
    if (method == TableRule.Method.RANGE) {
      first = low == null || low.isNull() ? first : tableOf(low);
      if (high != null && !high.isNull()) {
        last = tableOf(high);
        last -=
            !highIncluded && last > 0 && keyType.compare(bounds.get(last - 1), high) == 0 ? 1 : 0;
      }
    }
    BitSet found = new BitSet();
    found.set(first, Math.max(first, last + 1));
    return found;
  }
}
