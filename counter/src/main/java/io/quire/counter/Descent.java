package io.quire.counter;

import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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

  /** Counts that were read earlier, in other snapshots. They must not be changed. */
  public interface Memory {
    @Nullable NavigableMap<Long, Long> recall(List<Stretch> stretches);

    void note(List<Stretch> stretches, NavigableMap<Long, Long> counts);
  }

  /** A bucket, how many rows of the run come before it, and how many it holds. */
  public record Place(long bucket, long rowsBefore, long rows) {}

  private final Levels levels;
  private final Memory memory;
  private final boolean descending;
  private final List<Stretch> run;

  /** Both ends of a page mostly take the same way down. */
  private final Map<List<Stretch>, Future<NavigableMap<Long, Long>>> asked = new HashMap<>();

  public Descent(Levels levels, Memory memory, long first, long last, boolean descending) {
    this.memory = memory;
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

  /**
   * One of the finest buckets. None if the run has no more rows than the offset, or if the levels
   * disagree.
   */
  public Future<Optional<Place>> find(long offset) {
    return find(run, offset, 0);
  }

  /**
   * Reads, in one round, every level of the way that this offset took when it was last seen. To be
   * called before anything else is asked.
   */
  public void anticipate(long offset) {
    List<List<Stretch>> way = new ArrayList<>(List.of(run));
    List<Stretch> pieces = new ArrayList<>(run);
    long before = 0;
    for (List<Stretch> node = run; !isFinest(node); ) {
      NavigableMap<Long, Long> recalled = memory.recall(node);
      Place place = recalled == null ? null : placeIn(recalled, offset, before);
      if (place == null || holding(node, place.bucket).level == 0) {
        break;
      }
      Stretch around = holding(node, place.bucket);
      Stretch below = below(around, place.bucket);
      pieces.remove(around);
      Stream.of(
              new Stretch(around.level, around.first, below.first - 1),
              below,
              new Stretch(around.level, below.last + 1, around.last))
          .filter(piece -> piece.first <= piece.last)
          .forEach(pieces::add);
      node = List.of(below);
      way.add(node);
      before = place.rowsBefore;
    }
    Future<NavigableMap<Long, Long>> all = levels.read(pieces);
    way.forEach(node -> asked.put(node, noted(node, all.map(counts -> summed(counts, node)))));
  }

  /** The buckets of these stretches, from counts that may be finer and may reach beyond them. */
  private static NavigableMap<Long, Long> summed(
      NavigableMap<Long, Long> counts, List<Stretch> stretches) {
    NavigableMap<Long, Long> sums = new TreeMap<>();
    for (Stretch each : stretches) {
      counts
          .subMap(each.first, true, each.last, true)
          .forEach(
              (first, rows) -> sums.merge(first >> each.shift() << each.shift(), rows, Long::sum));
    }
    return sums;
  }

  private Future<Optional<Place>> find(List<Stretch> stretches, long offset, long before) {
    return read(stretches)
        .compose(
            buckets -> {
              Place place = placeIn(buckets, offset, before);
              if (place == null) {
                return Future.succeededFuture(Optional.empty());
              }
              Stretch around = holding(stretches, place.bucket);
              return around.level == 0
                  ? Future.succeededFuture(Optional.of(place))
                  : find(List.of(below(around, place.bucket)), offset, place.rowsBefore);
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

  private static Stretch holding(List<Stretch> stretches, long bucket) {
    return stretches.stream()
        .filter(each -> each.first <= bucket && bucket <= each.last)
        .findFirst()
        .orElseThrow();
  }

  /** What one bucket of a stretch holds on the level below. */
  private static Stretch below(Stretch around, long first) {
    return new Stretch(around.level - 1, first, first + (1L << around.shift()) - 1);
  }

  private static boolean isFinest(List<Stretch> stretches) {
    return stretches.stream().allMatch(each -> each.level == 0);
  }

  private Future<NavigableMap<Long, Long>> read(List<Stretch> stretches) {
    return asked.computeIfAbsent(stretches, node -> noted(node, levels.read(node)));
  }

  private Future<NavigableMap<Long, Long>> noted(
      List<Stretch> node, Future<NavigableMap<Long, Long>> counts) {
    return isFinest(node) ? counts : counts.onSuccess(found -> memory.note(node, found));
  }
}
