package io.quire.counter.fold;

import io.quire.counter.rank.Node;
import io.quire.counter.rank.Node.Entry;
import io.quire.counter.rank.RankColumn.Roundness;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A list of ascending entries in which small neighbouring buckets become one. */
final class BucketMerger {
  private static final int MOST_MERGED_ROWS = 20;
  private static final int LEAST_CALENDAR_ROWS = 4;

  private final RankOrder order;
  private final List<Entry> entries = new ArrayList<>();

  BucketMerger(RankOrder order) {
    this.order = order;
  }

  void add(Entry entry) {
    merge(entry.from());
    entries.add(entry);
  }

  /** Those so far. The caller may take the first ones away. */
  List<Entry> entries() {
    return entries;
  }

  List<Entry> finish(@Nullable RankKey end) {
    merge(end);
    return entries;
  }

  private void merge(@Nullable RankKey end) {
    for (int last = entries.size() - 1;
        last > 0 && belongTogether(entries.get(last - 1), entries.get(last), end);
        last--) {
      Entry right = entries.remove(last);
      Entry left = entries.get(last - 1);
      entries.set(
          last - 1,
          new Entry(left.from(), left.counts().plus(right.counts()), Node.NO_CHILD, false));
    }
  }

  private boolean belongTogether(Entry left, Entry right, @Nullable RankKey end) {
    if (!left.isBucket() || !right.isBucket() || right.untouched()) {
      return false;
    }
    long leftRows = Sizes.rows(left.counts());
    long rightRows = Sizes.rows(right.counts());
    long fewer = Math.min(leftRows, rightRows);
    if (leftRows + rightRows > (fewer == 0 ? Sizes.MOST_BUCKET_ROWS : MOST_MERGED_ROWS)) {
      return false;
    }
    int unit = calendarUnit(right.from());
    // Hours go before days do. That also spares a new hour's bucket while it is still filling.
    return unit == 0
        || leftRows + rightRows == 0
        || (fewer < LEAST_CALENDAR_ROWS
            && (left.from().equals(RankKey.START) || unit <= calendarUnit(left.from()))
            && (end == null || unit <= calendarUnit(end)));
  }

  /** 0 for a boundary that is no whole hour, and more for each wider unit. */
  private int calendarUnit(RankKey boundary) {
    return order.first().kind().isDated()
        ? Math.max(0, order.roundness(boundary).compareTo(Roundness.VALUE))
        : 0;
  }
}
