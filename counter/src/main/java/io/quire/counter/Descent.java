package io.quire.counter;

import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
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

  /** The buckets that were anticipated, with what this snapshot has before and in them. */
  private record Guess(List<Stretch> node, long rowsBefore, long rows) {
    long rowsThrough() {
      return rowsBefore + rows;
    }
  }

  private final Levels levels;
  private final Memory memory;
  private final boolean descending;
  private final List<Stretch> run;

  /** Both ends of a page mostly take the same way down. */
  private final Map<List<Stretch>, Future<NavigableMap<Long, Long>>> asked = new HashMap<>();

  private @Nullable Future<Guess> guess;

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

  /** The rows of the run, or some number from {@code enough} up to that. */
  public Future<Long> rows(long enough) {
    return guess == null
        ? read(run).map(Descent::sum)
        : guess.compose(
            found ->
                found.rowsThrough() >= enough
                    ? Future.succeededFuture(found.rowsThrough())
                    : read(run).map(Descent::sum));
  }

  /**
   * One of the finest buckets. None if the run has no more rows than the offset, or if the levels
   * disagree.
   */
  public Future<Optional<Place>> find(long offset) {
    // A wrong guess starts again from the top, which puts the memory right.
    return guess == null
        ? find(run, offset, 0)
        : guess.compose(
            found ->
                found.rowsBefore <= offset && offset < found.rowsThrough()
                    ? find(found.node, offset, found.rowsBefore)
                    : find(run, offset, 0));
  }

  /**
   * Reads, in one round, the lowest buckets that this offset was last seen to lie among, and on
   * each level above those that come before them. To be called before anything else is asked.
   */
  public void anticipate(long offset) {
    List<Stretch> pieces = new ArrayList<>();
    List<Stretch> node = run;
    long before = 0;
    while (!isFinest(node)) {
      NavigableMap<Long, Long> recalled = memory.recall(node);
      Place place = recalled == null ? null : placeIn(recalled, offset, before);
      if (place == null || holding(node, place.bucket).level == 0) {
        break;
      }
      Stretch below = below(holding(node, place.bucket), place.bucket);
      node.stream()
          .map(
              each ->
                  descending
                      ? new Stretch(each.level, Math.max(each.first, below.last + 1), each.last)
                      : new Stretch(each.level, each.first, Math.min(each.last, below.first - 1)))
          .filter(piece -> piece.first <= piece.last)
          .forEach(pieces::add);
      node = List.of(below);
      before = place.rowsBefore;
    }
    List<Stretch> lowest = node;
    pieces.addAll(lowest);
    Future<NavigableMap<Long, Long>> all = levels.read(pieces);
    Future<NavigableMap<Long, Long>> own = noted(lowest, all.map(counts -> within(counts, lowest)));
    asked.put(lowest, own);
    guess = own.map(counts -> new Guess(lowest, sum(all.result()) - sum(counts), sum(counts)));
  }

  private static NavigableMap<Long, Long> within(
      NavigableMap<Long, Long> counts, List<Stretch> stretches) {
    NavigableMap<Long, Long> some = new TreeMap<>();
    stretches.forEach(each -> some.putAll(counts.subMap(each.first, true, each.last, true)));
    return some;
  }

  private static long sum(NavigableMap<Long, Long> counts) {
    return counts.values().stream().mapToLong(Long::longValue).sum();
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
