package io.quire.router.catalog;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * When the writes of each table were last paused for a new unique key. A statement that began
 * before would not keep that key, however late it writes. All catalogs of one map share it.
 */
final class WritePauses {
  private final Map<String, Long> latest = new ConcurrentHashMap<>();
  private volatile long count;

  /** How many pauses there have been. */
  long count() {
    return count;
  }

  synchronized void begin(String table) {
    long number = count + 1;
    latest.put(table, number);
    count = number;
  }

  boolean hasBegunSince(String table, long earlierCount) {
    return count != earlierCount && latest.getOrDefault(table, 0L) > earlierCount;
  }
}
