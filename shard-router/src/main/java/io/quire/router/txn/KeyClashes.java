package io.quire.router.txn;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/**
 * The tables whose unique values have clashed in one event loop's writes. It only chooses between
 * ways that are both right, so event loops need not agree. The map bounds its size.
 */
public final class KeyClashes {
  private static final long MEMORY_NANOS = TimeUnit.SECONDS.toNanos(10);

  private final Map<String, Long> lastRace = new HashMap<>();
  private final Set<String> overlappingIds = new HashSet<>();

  /** A writer has met another's uncommitted value. */
  public void noteRace(String table) {
    lastRace.put(table, System.nanoTime());
  }

  public boolean hasRaces(String table) {
    Long last = lastRace.get(table);
    return last != null && System.nanoTime() - last < MEMORY_NANOS;
  }

  /** A physical table has generated an id that another has. */
  public void noteOverlappingIds(String table) {
    overlappingIds.add(table);
  }

  public boolean hasOverlappingIds(String table) {
    return overlappingIds.contains(table);
  }
}
