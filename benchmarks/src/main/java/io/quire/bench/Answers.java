package io.quire.bench;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * What one MySQL gives for each offset of a stretch. Every timed call is held against it, so a fast
 * contender can make thousands of calls while a slow one makes a single one.
 *
 * @param spread how many offsets there are, from {@code first} on
 * @param size the most rows of one answer
 */
record Answers(long first, int spread, int size, List<String> rows) {
  private static final int UNKNOWN = Integer.MAX_VALUE;

  /** For a query without an offset. */
  static Answers only(List<String> rows) {
    return new Answers(0, 1, rows.size(), rows);
  }

  /** For a query too slow to run just for its answer: the first call that is checked gives it. */
  static Answers whateverComesFirst() {
    return new Answers(0, 1, UNKNOWN, new ArrayList<>());
  }

  static void requireEqual(String what, Object given, Object expected) {
    if (!given.equals(expected)) {
      throw new IllegalStateException(
          "The answers differ. %s gave%n%s%nin place of%n%s".formatted(what, given, expected));
    }
  }

  long anyOffset() {
    return first + ThreadLocalRandom.current().nextInt(spread);
  }

  void check(String contender, long offset, List<String> given) {
    if (size == UNKNOWN && rows.isEmpty()) {
      rows.addAll(given);
    }
    int from = (int) Math.min(rows.size(), offset - first);
    List<String> expected = rows.subList(from, Math.min(rows.size(), from + size));
    requireEqual("At offset " + offset + ", " + contender, given, expected);
  }
}
