package io.quire.counter.rank;

import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Narrows the views of several tables to the segments around some rows of their merged order.
 *
 * <p>The tables' boundaries differ, so at a boundary of one, the others know only the least and the
 * most rows that they have before it. All that ends by a boundary with at most {@code first} rows
 * before it is dropped, and so is all from one with at least {@code end}.
 *
 * @param first the rank of the first row that is wanted, in ascending order
 * @param columns how many columns of the trees' order the reader's own starts with. Beyond those it
 *     sorts otherwise, so rows that are equal in them stay together.
 */
public record PageDescent(long first, long end, int columns) implements Descent {
  /** A segment so many times smaller than the largest adds little to what is uncertain. */
  private static final int NEGLIGIBLE = 32;

  /** With more nodes than this for each table, the rows are left to be probed. */
  private static final int MOST_NODES = 64;

  /** Two neighbouring boundaries. The second is null if there is none. */
  private record Threshold(RankKey last, @Nullable RankKey next) {}

  @Override
  public Predicate<Segment> next(List<TreeView> views) {
    RankKey from =
        threshold(views, key -> rowsBefore(views, key, true) <= first).last.floor(columns);
    RankKey until = threshold(views, key -> rowsBefore(views, key, false) < end).next;
    long largest = 0;
    for (TreeView view : views) {
      view.keep(from, until == null ? null : until.ceiling(columns));
      for (Segment segment : view.segments()) {
        largest = Math.max(largest, segment.rows());
      }
    }
    long least = Math.max(1, largest / NEGLIGIBLE);
    Predicate<Segment> needed = segment -> !segment.isBucket() && segment.rows() >= least;
    long nodes = views.stream().flatMap(view -> view.segments().stream()).filter(needed).count();
    return nodes <= (long) MOST_NODES * views.size() ? needed : segment -> false;
  }

  private static long rowsBefore(List<TreeView> views, RankKey boundary, boolean most) {
    long rows = 0;
    for (TreeView view : views) {
      rows += most ? view.mostRowsBefore(boundary) : view.leastRowsBefore(boundary);
    }
    return rows;
  }

  /** Where a condition stops holding among all boundaries, by quickselect, which sorts none. */
  private static Threshold threshold(List<TreeView> views, Predicate<RankKey> holds) {
    int[] low = new int[views.size()];
    int[] high = views.stream().mapToInt(TreeView::boundaries).toArray();
    Threshold found = new Threshold(RankKey.START, null);
    while (true) {
      int left = 0;
      for (int view = 0; view < low.length; view++) {
        left += high[view] - low[view];
      }
      if (left == 0) {
        return found;
      }
      int chosen = ThreadLocalRandom.current().nextInt(left);
      int owner = 0;
      for (; chosen >= high[owner] - low[owner]; owner++) {
        chosen -= high[owner] - low[owner];
      }
      RankKey pivot = views.get(owner).boundary(low[owner] + chosen);
      boolean held = holds.test(pivot);
      found = held ? new Threshold(pivot, found.next) : new Threshold(found.last, pivot);
      for (int view = 0; view < low.length; view++) {
        (held ? low : high)[view] = views.get(view).boundariesBefore(pivot, held);
      }
    }
  }
}
