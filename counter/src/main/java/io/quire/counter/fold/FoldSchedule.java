package io.quire.counter.fold;

import io.quire.router.config.PhysicalTable;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * When each table that is being written is folded next. A round has a fixed cost and each waiting
 * delta costs readers, so a table's pause follows the rate of its writes.
 */
final class FoldSchedule {
  private static final int DELTAS_PER_ROUND = 50;

  /**
   * However many tables get a few deltas each, together they have at most one round in this time.
   */
  private static final long SMALL_ROUND_NANOS = Duration.ofMillis(10).toNanos();

  /** The same for tables that are blocked, each of which may cost a short wait. */
  private static final long BLOCKED_ROUND_NANOS = Duration.ofMillis(200).toNanos();

  /** In nanoseconds. */
  private record Turn(long lastAt, long pause, boolean blocked) {
    long dueAt() {
      return lastAt + pause;
    }
  }

  private final long shortest;
  private final long longest;
  private final Map<PhysicalTable, Turn> turns = new HashMap<>();

  FoldSchedule(Duration longestPause) {
    this.longest = longestPause.toNanos();
    this.shortest = longest / 10;
  }

  Duration shortestPause() {
    return Duration.ofNanos(shortest);
  }

  Duration longestPause() {
    return Duration.ofNanos(longest);
  }

  boolean has(PhysicalTable table) {
    return turns.containsKey(table);
  }

  /** It is due at once. */
  void add(PhysicalTable table) {
    turns.put(table, new Turn(System.nanoTime() - shortest, 0, false));
  }

  void retainIf(Predicate<PhysicalTable> kept) {
    turns.keySet().removeIf(kept.negate());
  }

  /** The longest overdue first. */
  List<PhysicalTable> due() {
    long now = System.nanoTime();
    return turns.entrySet().stream()
        .filter(turn -> now - turn.getValue().dueAt() >= 0)
        .sorted(Comparator.comparingLong(turn -> turn.getValue().dueAt() - now))
        .map(Map.Entry::getKey)
        .toList();
  }

  void note(PhysicalTable table, Outcome outcome) {
    Turn last = turns.remove(table);
    if (last == null) {
      return;
    }
    long now = System.nanoTime();
    boolean idle = outcome.state() == Outcome.State.FOLDED && outcome.deltas() == 0;
    long pause =
        switch (outcome.state()) {
          case BEHIND -> 0;
          case COARSE, REPLACED -> shortest;
          case BLOCKED -> bounded(2 * last.pause);
          case FOLDED ->
              bounded(
                  idle
                      ? 2 * last.pause
                      : Math.min(
                          2 * last.pause,
                          (now - last.lastAt) * DELTAS_PER_ROUND / outcome.deltas()));
        };
    boolean blocked = outcome.state() == Outcome.State.BLOCKED;
    if (blocked) {
      long others = turns.values().stream().filter(Turn::blocked).count();
      pause = Math.max(pause, others * BLOCKED_ROUND_NANOS);
    } else if (outcome.state() == Outcome.State.FOLDED && outcome.deltas() < DELTAS_PER_ROUND) {
      pause = Math.max(pause, turns.size() * SMALL_ROUND_NANOS);
    }
    if (!idle || last.pause < longest) {
      turns.put(table, new Turn(now, pause, blocked));
    }
  }

  private long bounded(long pause) {
    return Math.max(shortest, Math.min(longest, pause));
  }
}
