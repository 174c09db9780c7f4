package io.quire.counter.rank;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a reader knows of one table's rows in one order: adjoining segments, which it replaces by
 * their children where it needs more detail, and the rows before them.
 */
public final class TreeView {
  /** The rows from one boundary up to another, or to the end. */
  public record Range(RankKey from, @Nullable RankKey until) {}

  private final @Nullable BitSet combinations;
  private final NavigableMap<RankKey, Long> deltas;
  private List<Segment> segments = new ArrayList<>();

  /** The rows before each segment, and last those up to the end of all. */
  private long[] before = {0};

  private RankKey emptyAt = RankKey.START;
  private boolean consistent = true;
  private long total;

  /**
   * Starts with the root's entries.
   *
   * @param combinations those that meet the filter, or null for all
   * @param deltas those that meet it and are not folded
   */
  public TreeView(Node root, @Nullable BitSet combinations, NavigableMap<RankKey, Long> deltas) {
    this.combinations = combinations;
    this.deltas = deltas;
    List<Segment> all = new ArrayList<>();
    addEntries(root, RankKey.START, null, all);
    replace(all, 0);
    total = rows();
  }

  /** Of a table whose rows have been counted without a tree. */
  public static TreeView ofRows(long rows) {
    Node.Entry all = new Node.Entry(RankKey.START, Counts.of(0, rows), Node.NO_CHILD, false);
    return new TreeView(new Node(List.of(all)), null, Collections.emptyNavigableMap());
  }

  public List<Segment> segments() {
    return segments;
  }

  public @Nullable BitSet combinations() {
    return combinations;
  }

  public long rowsBefore() {
    return before[0];
  }

  /** Those of the whole table, also once segments have been dropped. */
  public long totalRows() {
    return total;
  }

  public long rows() {
    return before[segments.size()] - before[0];
  }

  /** False if a count was negative, or a node did not add up to its parent's entry. */
  public boolean isConsistent() {
    return consistent;
  }

  /** That of its segments. If none is left, an empty one with as many rows before it. */
  public Range range() {
    return segments.isEmpty()
        ? new Range(emptyAt, emptyAt)
        : new Range(segments.get(0).from(), segments.get(segments.size() - 1).until());
  }

  /** Replaces each segment for which a node is given. Says whether there was any. */
  boolean expand(Function<Segment, @Nullable Node> children) {
    List<Segment> finer = new ArrayList<>();
    boolean any = false;
    for (Segment segment : segments) {
      Node child = segment.isBucket() ? null : children.apply(segment);
      if (child == null) {
        finer.add(segment);
      } else {
        any = true;
        long rows = addEntries(child, segment.from(), segment.until(), finer);
        consistent &= rows == segment.rows();
      }
    }
    if (any) {
      replace(finer, rowsBefore());
    }
    return any;
  }

  /** A remembered node may reach beyond its parent's entry, and is then cut to it. */
  private long addEntries(Node node, RankKey from, @Nullable RankKey until, List<Segment> into) {
    Iterator<Map.Entry<RankKey, Long>> pending = deltas.tailMap(from, true).entrySet().iterator();
    Map.Entry<RankKey, Long> delta = pending.hasNext() ? pending.next() : null;
    List<Node.Entry> entries = node.entries();
    RankKey start = from;
    long sum = 0;
    for (int i = 0; i < entries.size(); i++) {
      RankKey next = i + 1 < entries.size() ? entries.get(i + 1).from() : null;
      boolean last = next == null || (until != null && next.compareTo(until) >= 0);
      RankKey end = last ? until : next;
      if (end != null && end.compareTo(start) <= 0) {
        continue;
      }
      Node.Entry entry = entries.get(i);
      long rows = entry.counts().total(combinations);
      while (delta != null && (end == null || delta.getKey().compareTo(end) < 0)) {
        rows += delta.getValue();
        delta = pending.hasNext() ? pending.next() : null;
      }
      consistent &= rows >= 0;
      sum += rows;
      into.add(new Segment(start, end, rows, entry.counts(), entry.child()));
      if (last || end == null) {
        break;
      }
      start = end;
    }
    return sum;
  }

  private void replace(List<Segment> all, long rowsBefore) {
    segments = all;
    before = new long[all.size() + 1];
    before[0] = rowsBefore;
    for (int i = 0; i < all.size(); i++) {
      before[i + 1] = before[i] + all.get(i).rows();
    }
  }

  /** The whole segments between two boundaries, or null if there are none. */
  public @Nullable Range inside(@Nullable RankKey from, @Nullable RankKey until) {
    int first = from == null ? 0 : startingBefore(from);
    int end = until == null ? segments.size() : endingBy(until);
    return first < end
        ? new Range(segments.get(first).from(), segments.get(end - 1).until())
        : null;
  }

  /** Makes one bucket of all on each side of a range that {@link #inside} gave. */
  public void clip(Range range, long rowsBelow, long rowsAbove) {
    RankKey until = range.until;
    List<Segment> kept = new ArrayList<>();
    if (!range.from.equals(RankKey.START)) {
      kept.add(new Segment(RankKey.START, range.from, rowsBelow, Counts.NONE, Node.NO_CHILD));
    }
    kept.addAll(
        segments.subList(
            startingBefore(range.from), until == null ? segments.size() : endingBy(until)));
    if (until != null) {
      kept.add(new Segment(until, null, rowsAbove, Counts.NONE, Node.NO_CHILD));
    }
    replace(kept, 0);
    total = rows();
  }

  /** Keeps the segments that reach between two boundaries, less empty ones at either end. */
  void keep(RankKey from, @Nullable RankKey until) {
    if (segments.isEmpty()) {
      return;
    }
    int first = endingBy(from);
    emptyAt = boundary(first);
    int end = Math.max(first, until == null ? segments.size() : startingBefore(until));
    while (first < end && segments.get(first).rows() == 0) {
      first++;
    }
    while (first < end && segments.get(end - 1).rows() == 0) {
      end--;
    }
    replace(new ArrayList<>(segments.subList(first, end)), before[first]);
  }

  long mostRowsBefore(RankKey boundary) {
    return before[startingBefore(boundary)];
  }

  long leastRowsBefore(RankKey boundary) {
    return before[endingBy(boundary)];
  }

  /** Each segment's start, and the end of the last unless that is open. */
  int boundaries() {
    int size = segments.size();
    return size == 0 || segments.get(size - 1).until() == null ? size : size + 1;
  }

  RankKey boundary(int index) {
    return index < segments.size()
        ? segments.get(index).from()
        : requireNonNull(segments.get(index - 1).until());
  }

  /** How many boundaries lie before this one, or also at it. */
  int boundariesBefore(RankKey boundary, boolean orAt) {
    int low = 0;
    int high = boundaries();
    while (low < high) {
      int middle = (low + high) >>> 1;
      int order = boundary(middle).compareTo(boundary);
      if (order < 0 || (orAt && order == 0)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  private int startingBefore(RankKey boundary) {
    return Math.min(segments.size(), boundariesBefore(boundary, false));
  }

  private int endingBy(RankKey boundary) {
    return Math.max(0, boundariesBefore(boundary, true) - 1);
  }
}
