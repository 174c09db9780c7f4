package io.quire.counter.rank;

import org.jspecify.annotations.Nullable;

/**
 * An entry of a rank tree as one reader sees it.
 *
 * @param until null for the end of the table
 * @param rows those that meet the reader's filter, with the deltas that it was given
 * @param folded all rows that have been folded, by combination
 */
public record Segment(RankKey from, @Nullable RankKey until, long rows, Counts folded, long child) {
  public boolean isBucket() {
    return child == Node.NO_CHILD;
  }

  /** Whether it may have rows on both sides of a boundary. */
  public boolean straddles(@Nullable RankKey boundary) {
    return boundary != null && from.compareTo(boundary) < 0 && endsAfter(boundary);
  }

  boolean endsAfter(RankKey boundary) {
    return until == null || until.compareTo(boundary) > 0;
  }
}
