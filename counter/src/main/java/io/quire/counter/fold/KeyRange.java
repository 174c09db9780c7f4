package io.quire.counter.fold;

import io.quire.counter.rank.RankKey;
import org.jspecify.annotations.Nullable;

/** The keys from one boundary up to another, or with null to the end. */
record KeyRange(RankKey from, @Nullable RankKey before) {
  static final KeyRange ALL = new KeyRange(RankKey.START, null);

  boolean endsAbove(RankKey key) {
    return before == null || key.compareTo(before) < 0;
  }

  boolean overlaps(KeyRange other) {
    return endsAbove(other.from) && other.endsAbove(from);
  }

  /** The least range that holds both. */
  KeyRange spanning(KeyRange other) {
    return new KeyRange(
        from.compareTo(other.from) <= 0 ? from : other.from,
        before != null && other.endsAbove(before) ? other.before : before);
  }
}
