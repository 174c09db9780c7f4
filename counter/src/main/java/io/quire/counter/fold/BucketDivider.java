package io.quire.counter.fold;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.Node.Entry;
import io.quire.counter.rank.RankColumn.Roundness;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Divides a range into buckets, given all its keys in ascending order. It makes a boundary at every
 * whole hour, and leaves it to {@link BucketMerger} to keep those that are worth it.
 */
final class BucketDivider {
  /** A bucket may grow this far in order to end where the first column changes. */
  private static final int MOST_ROWS_WITH_TIES = 24;

  private final RankOrder order;
  private final KeyRange range;
  private final Consumer<Entry> buckets;
  private final List<KeyCounts> waiting = new ArrayList<>();
  private long waitingRows;

  /** The greatest key that is in a bucket already, or the range's start. */
  private RankKey last;

  /** A boundary at which the next bucket must start. */
  private @Nullable RankKey open;

  BucketDivider(RankOrder order, KeyRange range, Consumer<Entry> buckets) {
    this.order = order;
    this.range = range;
    this.buckets = buckets;
    this.last = range.from();
    this.open = range.from();
  }

  /** Each key may come only once. */
  void add(KeyCounts next) {
    long rows = Sizes.rows(next.counts());
    if (waitingRows + rows > Sizes.MOST_BUCKET_ROWS
        || waitingRows >= MOST_ROWS_WITH_TIES
        || (waitingRows >= Sizes.BUCKET_ROWS && !tiesWithLast(next.key()))) {
      flush();
    }
    if (rows > Sizes.MOST_BUCKET_ROWS) {
      // Alone in its bucket, so that nobody tries to split that.
      emit(next.key(), next.counts());
      last = next.key();
      open = last.after();
    } else {
      waiting.add(next);
      waitingRows += rows;
    }
  }

  /** Ends with the last key's bucket. */
  void finish() {
    flush();
    if (open != null && range.endsAbove(open)) {
      emit(open, Counts.NONE);
    }
  }

  /** Ends with an untouched bucket, for a range into which nothing else has been folded. */
  void finishUntouched() {
    flush();
    RankKey from = open == null ? last.after() : open;
    if (range.endsAbove(from)) {
      buckets.accept(new Entry(from, Counts.NONE, Node.NO_CHILD, true));
    }
  }

  /** Ends with a bucket for the rest of the range, whose keys from this one on were not given. */
  void finishWith(RankKey next, Counts rest) {
    flush();
    emit(open == null && !next.isAfter() ? order.between(last, next) : next, rest);
  }

  private boolean tiesWithLast(RankKey key) {
    return waiting.get(waiting.size() - 1).key().floor(1).equals(key.floor(1));
  }

  private void flush() {
    if (waiting.isEmpty()) {
      return;
    }
    int from = 0;
    if (crossesHour(0, waiting.size() - 1)) {
      for (int i = 1; i < waiting.size(); i++) {
        if (crossesHour(i - 1, i)) {
          emit(waiting.subList(from, i));
          from = i;
        }
      }
    }
    emit(waiting.subList(from, waiting.size()));
    waiting.clear();
    waitingRows = 0;
  }

  private boolean crossesHour(int low, int high) {
    return low < high
        && order.first().kind().isDated()
        && order
                .roundness(order.between(waiting.get(low).key(), waiting.get(high).key()))
                .compareTo(Roundness.HOUR)
            >= 0;
  }

  private void emit(List<KeyCounts> keys) {
    emit(
        last.equals(RankKey.START) ? last : order.between(last, keys.get(0).key()),
        KeyCounts.total(keys));
    last = keys.get(keys.size() - 1).key();
  }

  /** An empty bucket fills any room before the boundary, and is soon merged into the one before. */
  private void emit(RankKey boundary, Counts counts) {
    RankKey from = boundary;
    if (open != null && open.compareTo(boundary) < 0) {
      buckets.accept(new Entry(open, Counts.NONE, Node.NO_CHILD, false));
    } else if (open != null) {
      from = open;
    }
    open = null;
    buckets.accept(new Entry(from, counts, Node.NO_CHILD, false));
  }
}
