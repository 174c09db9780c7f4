package io.quire.it.rig;

import java.util.List;
import java.util.SortedSet;
import java.util.SplittableRandom;
import java.util.TreeSet;

/** Compares a query's pages with the oracle's: both directions, both ends, and depths between. */
public final class Pages {
  private static final int PAGE = 20;

  private Pages() {}

  public static void agree(Twin twin, String select, String... key) {
    int rows = (int) twin.oracle().number("SELECT COUNT(*) FROM (" + select + ") AS whole");
    String ascending = String.join(", ", key);
    String descending = String.join(" DESC, ", key) + " DESC";
    for (String order : List.of(ascending, descending)) {
      for (int offset : offsets(rows)) {
        twin.agree(select + " ORDER BY " + order + " LIMIT " + offset + ", " + PAGE);
      }
    }
  }

  public static SortedSet<Integer> offsets(int rows) {
    SortedSet<Integer> offsets = new TreeSet<>(List.of(0, rows, rows + 5000));
    offsets.add(Math.max(0, rows - PAGE / 2));
    SplittableRandom random = new SplittableRandom(rows);
    for (int eighth = 0; eighth < 8; eighth++) {
      offsets.add(rows * eighth / 8 + random.nextInt(rows / 8 + 1));
    }
    return offsets;
  }
}
