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
 * Holds one rank tree against the rows that it should count, a run of buckets at a time. Each node
 * that it opens must add up to what its parent says.
 */
final class TreeComparison {
  private final Function<Long, byte @Nullable []> nodes;
  private final Combinations combinations;
  private final Deque<Entry> ahead = new ArrayDeque<>();

  /** The buckets of the run that no row has reached yet. */
  private final Deque<Entry> run = new ArrayDeque<>();

  /** By combination, what the present bucket counts less the rows so far. */
  private final Map<String, Long> left = new HashMap<>();

  private boolean untouched;
  private RankKey last = RankKey.START;

  /**
   * @param rows what the tree's groups say
   */
  TreeComparison(
      Function<Long, byte @Nullable []> nodes, Combinations combinations, long root, Counts rows) {
    this.nodes = nodes;
    this.combinations = combinations;
    byte[] stored = nodes.apply(root);
    open(stored == null ? Node.EMPTY : Node.decode(stored), RankKey.START, rows);
  }

  /**
   * Begins a run: passes over so many rows, and takes the buckets of so many more. Gives their
   * keys. No node is read from here to the run's end.
   */
  KeyRange begin(long offset, long rows) {
    long passed = 0;
    while (!ahead.isEmpty() && (run.isEmpty() || passed - offset < rows || hasNoRowsAhead())) {
      Entry entry = ahead.remove();
      long behind = passed + entry.counts().total();
      if (run.isEmpty() && passed < offset && behind <= offset && !ahead.isEmpty()) {
        passed = behind;
      } else if (entry.isBucket()) {
        run.add(entry);
        passed = behind;
      } else {
        byte[] stored = nodes.apply(entry.child());
        require(stored != null);
        open(Node.decode(requireNonNull(stored)), entry.from(), entry.counts());
      }
    }
    return new KeyRange(run.element().from(), ahead.isEmpty() ? null : ahead.element().from());
  }

  /** Such buckets belong to the last run, since no offset leads to them. */
  private boolean hasNoRowsAhead() {
    return ahead.stream().allMatch(entry -> entry.counts().size() == 0);
  }

  /** Takes the run's rows in ascending order. */
  void add(FoldedRows.Signed row) {
    // Folding divides an untouched bucket anywhere, so each of its keys must be without rows.
    require(!untouched || row.key().equals(last) || left.isEmpty());
    last = row.key();
    while (!run.isEmpty() && run.element().from().compareTo(row.key()) <= 0) {
      nextBucket();
    }
    Audit.add(left, row.combination(), -row.rows());
  }

  void end() {
    while (!run.isEmpty()) {
      nextBucket();
    }
    require(left.isEmpty());
  }

  private void nextBucket() {
    require(left.isEmpty());
    Entry bucket = run.remove();
    untouched = bucket.untouched();
    for (int i = 0; i < bucket.counts().size(); i++) {
      left.put(combinations.textOf(bucket.counts().combination(i)), bucket.counts().rows(i));
    }
  }

  private void open(Node node, RankKey from, Counts rows) {
    require(node.entries().get(0).from().equals(from));
    Totals sum = new Totals();
    for (int i = node.entries().size() - 1; i >= 0; i--) {
      ahead.push(node.entries().get(i));
      sum.add(node.entries().get(i).counts());
    }
    require(sum.counts().equals(rows));
  }

  private static void require(boolean agrees) {
    Audit.require(agrees, "a rank tree");
  }
}
