package io.quire.counter;

import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;

/** Finds the bucket that holds an offset, among the rows of a run of buckets. It knows no SQL. */
public final class Descent {
  /** Beyond any bucket, and the last of a bucket on the top level. */
  public static final long LAST_BUCKET = (1L << 48) - 1;

  /** Whole buckets of one level, given by the first and the last of the finest that they hold. */
  public record Stretch(int level, long first, long last) {
    /** How far the number of a finest bucket is shifted to give its number on this level. */
    public int shift() {
      return level * Buckets.LEVEL_BITS;
    }
  }

  /** The counts of the rank index. They must not change meanwhile. */
  public interface Levels {
    /** The rows in each bucket of these stretches, by the first of the finest that it holds. */
    Future<NavigableMap<Long, Long>> read(List<Stretch> stretches);
  }

  /** One of the finest buckets, and how many rows of the run come before it. */
  public record Place(long bucket, long rowsBefore) {}

  private final Levels levels;
  private final boolean descending;
  private final List<Stretch> run;

  /** Both ends of a page mostly take the same way down. */
  private final Map<List<Stretch>, Future<NavigableMap<Long, Long>>> asked = new HashMap<>();

  public Descent(Levels levels, long first, long last, boolean descending) {
    this.levels = levels;
    this.descending = descending;
    this.run = cover(first, last);
  }

  /** The fewest buckets that hold just these finest ones: at most 126 on each lower level. */
  static List<Stretch> cover(long first, long last) {
    List<Stretch> stretches = new ArrayList<>();
    long from = first;
    long to = last + 1;
    for (int level = 0; from < to; level++) {
      long wider = 1L << ((level + 1) * Buckets.LEVEL_BITS);
      long innerFrom = (from + wider - 1) / wider * wider;
      long innerTo = to / wider * wider;
      if (level == Buckets.TOP_LEVEL || innerFrom >= innerTo) {
        stretches.add(new Stretch(level, from, to - 1));
        break;
      }
      if (from < innerFrom) {
        stretches.add(new Stretch(level, from, innerFrom - 1));
      }
      if (innerTo < to) {
        stretches.add(new Stretch(level, innerTo, to - 1));
      }
      from = innerFrom;
      to = innerTo;
    }
    return stretches;
  }

  public Future<Long> rows() {
    return read(run).map(buckets -> buckets.values().stream().mapToLong(Long::longValue).sum());
  }

  /** None if the run has no more rows than the offset, or if the levels disagree. */
  public Future<Optional<Place>> find(long offset) {
    return find(run, offset, 0);
  }

  private Future<Optional<Place>> find(List<Stretch> stretches, long offset, long before) {
    return read(stretches)
        .compose(
            buckets -> {
              long passed = before;
              for (Map.Entry<Long, Long> bucket :
                  (descending ? buckets.descendingMap() : buckets).entrySet()) {
                if (offset - passed < bucket.getValue()) {
                  return enter(stretches, bucket.getKey(), offset, passed);
                }
                passed += bucket.getValue();
              }
              return Future.succeededFuture(Optional.empty());
            });
  }

  private Future<Optional<Place>> enter(
      List<Stretch> stretches, long first, long offset, long before) {
    Stretch around =
        stretches.stream()
            .filter(stretch -> stretch.first <= first && first <= stretch.last)
            .findFirst()
            .orElseThrow();
    long last = first + (1L << around.shift()) - 1;
    return around.level == 0
        ? Future.succeededFuture(Optional.of(new Place(first, before)))
        : find(List.of(new Stretch(around.level - 1, first, last)), offset, before);
  }

  private Future<NavigableMap<Long, Long>> read(List<Stretch> stretches) {
    return asked.computeIfAbsent(stretches, levels::read);
  }
}
