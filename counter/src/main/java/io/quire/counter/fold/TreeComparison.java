package io.quire.counter.fold;

import static java.util.Objects.requireNonNull;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.Node.Entry;
import io.quire.counter.rank.RankKey;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Holds a run of one rank tree's buckets against the rows that they should count, which it is given
 * in ascending order. Each node that it opens must add up to what its parent says.
 */
final class TreeComparison {
  private final Function<Long, byte @Nullable []> nodes;
  private final Combinations combinations;
  private final Deque<Entry> ahead = new ArrayDeque<>();

  /** By combination, what the present bucket counts less the rows so far. */
  private final Map<String, Long> left = new HashMap<>();

  private boolean untouched;
  private RankKey last = RankKey.START;
  private @Nullable RankKey end;

  /**
   * @param rows what the tree's groups say
   */
  TreeComparison(
      Function<Long, byte @Nullable []> nodes, Combinations combinations, long root, Counts rows) {
    this.nodes = nodes;
    this.combinations = combinations;
    byte[] stored = nodes.apply(root);
    open(stored == null ? Node.EMPTY : Node.decode(stored), rows);
  }

  /** Keeps only the buckets that hold so many rows from an offset on, and gives their keys. */
  KeyRange narrow(long offset, long rows) {
    Deque<Entry> kept = new ArrayDeque<>();
    long passed = 0;
    while (!ahead.isEmpty() && (passed - offset < rows || kept.isEmpty())) {
      Entry entry = ahead.remove();
      long behind = passed + entry.counts().total();
      if (kept.isEmpty() && passed < offset && behind <= offset && !ahead.isEmpty()) {
        passed = behind;
      } else if (entry.isBucket()) {
        kept.add(entry);
        passed = behind;
      } else {
        openChild(entry);
      }
    }
    // Buckets without rows may follow the last row, and no later run would have them.
    if (ahead.stream().anyMatch(entry -> entry.counts().size() > 0)) {
      end = ahead.element().from();
      ahead.clear();
    }
    kept.descendingIterator().forEachRemaining(ahead::push);
    return new KeyRange(ahead.element().from(), end);
  }

  void add(FoldedRows.Signed row) {
    // Folding divides an untouched bucket anywhere, so each of its keys must be without rows.
    require(!untouched || row.key().equals(last) || left.isEmpty());
    last = row.key();
    while (!ahead.isEmpty() && ahead.element().from().compareTo(row.key()) <= 0) {
      step();
    }
    Audit.add(left, row.combination(), -row.rows());
  }

  void finish() {
    while (!ahead.isEmpty()) {
      step();
    }
    require(left.isEmpty());
  }

  private void step() {
    require(left.isEmpty());
    Entry entry = ahead.remove();
    if (entry.isBucket()) {
      untouched = entry.untouched();
      for (int i = 0; i < entry.counts().size(); i++) {
        left.put(combinations.textOf(entry.counts().combination(i)), entry.counts().rows(i));
      }
    } else {
      openChild(entry);
    }
  }

  private void openChild(Entry entry) {
    byte[] stored = nodes.apply(entry.child());
    require(stored != null);
    Node child = Node.decode(requireNonNull(stored));
    require(child.entries().get(0).from().equals(entry.from()));
    open(child, entry.counts());
  }

  private void open(Node node, Counts rows) {
    Counts sum = Counts.NONE;
    for (int i = node.entries().size() - 1; i >= 0; i--) {
      ahead.push(node.entries().get(i));
      sum = sum.plus(node.entries().get(i).counts());
    }
    require(sum.equals(rows) && !node.entries().isEmpty());
  }

  private static void require(boolean agrees) {
    Audit.require(agrees, "a rank tree");
  }
}
