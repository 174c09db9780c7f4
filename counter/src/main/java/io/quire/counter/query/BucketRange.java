package io.quire.counter.query;

import io.quire.counter.store.Buckets;
import java.util.ArrayList;
import java.util.List;

/** Whole buckets of one level, given by the first and the last of the finest that they hold. */
public record BucketRange(int level, long first, long last) {
  /** A stretch whose rows are added to a sum, with a sign of 1, or taken from it, with -1. */
  record Term(int sign, BucketRange stretch) {}

  /** How far the number of a finest bucket is shifted to give its number on this level. */
  public int shift() {
    return level * Buckets.LEVEL_BITS;
  }

  /** What one of its buckets holds on the level below. */
  BucketRange below(long bucket) {
    return new BucketRange(level - 1, bucket, bucket + (1L << shift()) - 1);
  }

  /** The fewest buckets that hold just these finest ones: at most 126 on each lower level. */
  static List<BucketRange> cover(long first, long last) {
    List<BucketRange> stretches = new ArrayList<>();
    long from = first;
    long to = last + 1;
    for (int level = 0; from < to; level++) {
      long wider = 1L << ((level + 1) * Buckets.LEVEL_BITS);
      long innerFrom = (from + wider - 1) / wider * wider;
      long innerTo = to / wider * wider;
      if (level == Buckets.TOP_LEVEL || innerFrom >= innerTo) {
        stretches.add(new BucketRange(level, from, to - 1));
        break;
      }
      if (from < innerFrom) {
        stretches.add(new BucketRange(level, from, innerFrom - 1));
      }
      if (innerTo < to) {
        stretches.add(new BucketRange(level, innerTo, to - 1));
      }
      from = innerFrom;
      to = innerTo;
    }
    return stretches;
  }

  /**
   * As {@link #cover}, but each end goes to the nearer edge of the wider bucket around it, and what
   * that adds is taken off again. That halves the buckets to read.
   */
  static List<Term> terms(long first, long last) {
    List<Term> terms = new ArrayList<>();
    long from = first;
    long to = last + 1;
    for (int level = 0; level < Buckets.TOP_LEVEL && from != to; level++) {
      long wider = 1L << ((level + 1) * Buckets.LEVEL_BITS);
      long nearFrom = (from + wider / 2) / wider * wider;
      long nearTo = (to + wider / 2) / wider * wider;
      addBetween(level, from, nearFrom, terms);
      addBetween(level, nearTo, to, terms);
      from = nearFrom;
      to = nearTo;
    }
    addBetween(Buckets.TOP_LEVEL, from, to, terms);
    return terms;
  }

  private static void addBetween(int level, long from, long to, List<Term> terms) {
    if (from != to) {
      BucketRange between = new BucketRange(level, Math.min(from, to), Math.max(from, to) - 1);
      terms.add(new Term(Long.signum(to - from), between));
    }
  }
}
