package io.quire.counter.query;

import io.vertx.core.Future;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds the bucket that holds an offset, among the rows of a run of buckets. It knows no SQL. */
public final class RankSearch {
  /** Beyond any bucket, and the last of a bucket on the top level. */
  public static final long LAST_BUCKET = (1L << 48) - 1;

  /** The counts of the rank index. They must not change meanwhile. */
  public interface Levels {
    /** The rows in each bucket of these stretches, by the first of the finest that it holds. */
    Future<NavigableMap<Long, Long>> read(List<BucketRange> stretches);

    /**
     * As {@link #read}, and in the same round the sum of some of the finest buckets, or of none.
     */
    Future<PrefixSum> prefixSum(BucketRange stretch, long firstSummed, long lastSummed);
  }

  /** What {@link Levels#prefixSum} finds. */
  public record PrefixSum(NavigableMap<Long, Long> counts, long sum) {}

  /** Counts that were read earlier, in other snapshots. They must not be changed. */
  public interface Memory {
    @Nullable NavigableMap<Long, Long> recall(List<BucketRange> stretches);

    void note(List<BucketRange> stretches, NavigableMap<Long, Long> counts);

    /** By how many rows the offsets were last seen to have moved since those counts. */
    long drift();

    void noteDrift(long rows);

    /** Whether there is no drift, or the last two looks have found the same. */
    boolean isAtRest();
  }

  /** A bucket, how many rows of the run come before it, and how many it holds. */
  public record Place(long bucket, long rowsBefore, long rows) {
    Place movedBy(long drift) {
      return new Place(bucket, rowsBefore + drift, rows);
    }
  }

  /** The first and the last bucket of a page. */
  public record Ends(Place start, Place end) {}

  /** The buckets that were anticipated, with what this snapshot has before and in them. */
  private record Guess(List<BucketRange> node, long rowsBefore, long rows) {
    long rowsThrough() {
      return rowsBefore + rows;
    }

    boolean holds(long offset) {
      return rowsBefore <= offset && offset < rowsThrough();
    }
  }

  /**
   * The buckets that a page lies among by memory, and how many rows come before them.
   *
   * @param within null if they are all of a wider bucket, whose counts are not known
   */
  private record Aim(BucketRange stretch, long rowsBefore, @Nullable Recalled within) {}

  /** Some of the finest buckets, and the ends of a page among them, as they were last seen. */
  private record Recalled(
      List<BucketRange> node, NavigableMap<Long, Long> counts, Place start, @Nullable Place end) {}

  /** The buckets that are read on each side of a page, in case it has moved. */
  private static final int MARGIN = 3;

  private final Levels levels;
  private final Memory memory;
  private final boolean descending;
  private final long first;
  private final long last;
  private final List<BucketRange> run;

  /** Both ends of a page mostly take the same way down. */
  private final Map<List<BucketRange>, Future<NavigableMap<Long, Long>>> asked = new HashMap<>();

  private @Nullable Future<Guess> guess;
  private @Nullable Ends expected;

  public RankSearch(Levels levels, Memory memory, long first, long last, boolean descending) {
    this.memory = memory;
    this.levels = levels;
    this.descending = descending;
    this.first = first;
    this.last = last;
    this.run = BucketRange.cover(first, last);
  }

  /** The rows of the run, or some number from {@code enough} up to that. */
  public Future<Long> rows(long enough) {
    return guess == null
        ? read(run).map(RankSearch::sum)
        : guess.compose(
            found ->
                found.rowsThrough() >= enough
                    ? Future.succeededFuture(found.rowsThrough())
                    : read(run).map(RankSearch::sum));
  }

  /**
   * One of the finest buckets. None if the run has no more rows than the offset, or if the levels
   * disagree.
   */
  public Future<Optional<Place>> find(long offset) {
    return guess == null
        ? fromTheTop(offset)
        : guess.compose(
            found ->
                found.holds(offset)
                    ? find(found.node, offset, found.rowsBefore)
                    : fromTheTop(offset));
  }

  /** This puts the memory right. */
  private Future<Optional<Place>> fromTheTop(long offset) {
    memory.noteDrift(0);
    return find(run, offset, 0);
  }

  /**
   * Reads, in one round, the buckets that a page was last seen to lie among and the number of rows
   * before them. To be called before anything else is asked.
   */
  public void anticipate(long offset, long rows) {
    long drift = memory.drift();
    Aim aim = aim(offset - drift, rows);
    if (aim == null) {
      read(run);
      return;
    }
    Recalled near = aim.within;
    // An offset below the drift lies among new rows, of which memory knows nothing.
    if (near != null && near.end != null && offset >= drift && memory.isAtRest()) {
      expected = new Ends(near.start.movedBy(drift), near.end.movedBy(drift));
    }
    guess =
        prefixSum(aim)
            .compose(
                found -> {
                  // New rows at the head of a list move all of its pages alike.
                  long moved = found.rowsBefore - aim.rowsBefore;
                  memory.noteDrift(moved);
                  Aim better =
                      found.holds(offset) || moved == drift ? null : aim(offset - moved, rows);
                  return better == null ? Future.succeededFuture(found) : prefixSum(better);
                });
  }

  /** Where the anticipated page was last seen. Null if that is not known, or if its list moves. */
  public @Nullable Ends expected() {
    return expected;
  }

  private @Nullable Aim aim(long offset, long rows) {
    Aim aim = null;
    List<BucketRange> node = run;
    while (true) {
      long before = aim == null ? 0 : aim.rowsBefore;
      NavigableMap<Long, Long> recalled = memory.recall(node);
      Place place = recalled == null ? null : placeIn(recalled, offset, before);
      if (recalled == null || place == null) {
        return aim;
      }
      BucketRange around = holding(node, place.bucket);
      if (around.level() == 0) {
        Place end = placeIn(recalled, offset + rows - 1, before);
        boolean endsHere = end != null && holding(node, end.bucket).equals(around);
        return near(new Recalled(node, recalled, place, endsHere ? end : null), around);
      }
      aim = new Aim(around.below(place.bucket), place.rowsBefore, null);
      node = List.of(aim.stretch);
    }
  }

  /** The margin before the page stays within the recalled counts, which tell its rows. */
  private Aim near(Recalled recalled, BucketRange around) {
    Place start = recalled.start;
    long far =
        recalled.end != null ? recalled.end.bucket : descending ? around.first() : around.last();
    BucketRange near =
        descending
            ? new BucketRange(
                0, Math.max(first, far - MARGIN), Math.min(around.last(), start.bucket + MARGIN))
            : new BucketRange(
                0, Math.max(around.first(), start.bucket - MARGIN), Math.min(last, far + MARGIN));
    NavigableMap<Long, Long> margin =
        descending
            ? recalled.counts.subMap(start.bucket, false, near.last(), true)
            : recalled.counts.subMap(near.first(), true, start.bucket, false);
    return new Aim(near, start.rowsBefore - sum(margin), recalled);
  }

  private Future<Guess> prefixSum(Aim aim) {
    BucketRange stretch = aim.stretch;
    return (descending
            ? levels.prefixSum(stretch, stretch.last() + 1, last)
            : levels.prefixSum(stretch, first, stretch.first() - 1))
        .map(
            found -> {
              List<BucketRange> node = List.of(stretch);
              asked.put(node, Future.succeededFuture(found.counts));
              if (aim.within == null) {
                memory.note(node, found.counts);
              } else {
                correct(aim.within, stretch, found.counts);
              }
              return new Guess(node, found.sum, sum(found.counts));
            });
  }

  private void correct(Recalled old, BucketRange read, NavigableMap<Long, Long> counts) {
    BucketRange around = holding(old.node, old.start.bucket);
    long from = Math.max(read.first(), around.first());
    long to = Math.min(read.last(), around.last());
    NavigableMap<Long, Long> fresh = counts.subMap(from, true, to, true);
    if (!fresh.equals(old.counts.subMap(from, true, to, true))) {
      NavigableMap<Long, Long> corrected = new TreeMap<>(old.counts);
      corrected.subMap(from, true, to, true).clear();
      corrected.putAll(fresh);
      memory.note(old.node, corrected);
    }
  }

  private static long sum(NavigableMap<Long, Long> counts) {
    return counts.values().stream().mapToLong(Long::longValue).sum();
  }

  private Future<Optional<Place>> find(List<BucketRange> stretches, long offset, long before) {
    return read(stretches)
        .compose(
            buckets -> {
              Place place = placeIn(buckets, offset, before);
              if (place == null) {
                return Future.succeededFuture(Optional.empty());
              }
              BucketRange around = holding(stretches, place.bucket);
              return around.level() == 0
                  ? Future.succeededFuture(Optional.of(place))
                  : find(List.of(around.below(place.bucket)), offset, place.rowsBefore);
            });
  }

  private @Nullable Place placeIn(NavigableMap<Long, Long> buckets, long offset, long before) {
    long passed = before;
    for (Map.Entry<Long, Long> bucket :
        (descending ? buckets.descendingMap() : buckets).entrySet()) {
      if (offset - passed < bucket.getValue()) {
        return new Place(bucket.getKey(), passed, bucket.getValue());
      }
      passed += bucket.getValue();
    }
    return null;
  }

  private static BucketRange holding(List<BucketRange> stretches, long bucket) {
    return stretches.stream()
        .filter(each -> each.first() <= bucket && bucket <= each.last())
        .findFirst()
        .orElseThrow();
  }

  private Future<NavigableMap<Long, Long>> read(List<BucketRange> stretches) {
    return asked.computeIfAbsent(
        stretches, node -> levels.read(node).onSuccess(counts -> memory.note(node, counts)));
  }
}
