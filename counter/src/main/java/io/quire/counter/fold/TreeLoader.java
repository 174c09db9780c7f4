package io.quire.counter.fold;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.Node.Entry;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/** Builds a tree from ascending keys. It holds little more than one node for each level. */
final class TreeLoader {
  /** More than a node, since the last buckets may yet merge and the last node must not be tiny. */
  private static final int MOST_WAITING_SLOTS = Sizes.NODE_SLOTS + 24;

  private final ToLongFunction<Node> store;
  private final BucketMerger buckets;
  private final BucketDivider divider;
  private final List<List<Entry>> levels = new ArrayList<>();
  private RankKey key = RankKey.START;
  private Counts counts = Counts.NONE;

  /**
   * @param store stores a node below the root, and gives its id
   */
  TreeLoader(RankOrder order, ToLongFunction<Node> store) {
    this.store = store;
    this.buckets = new BucketMerger(order);
    this.divider = new BucketDivider(order, KeyRange.ALL, this::addBucket);
    levels.add(buckets.entries());
  }

  /** A key may come several times. */
  void add(RankKey next, Counts rows) {
    int step = next.compareTo(key);
    if (step < 0) {
      throw new IllegalArgumentException("Key " + next + " came after " + key);
    }
    if (step > 0) {
      endKey();
      key = next;
    }
    counts = step > 0 ? rows : counts.plus(rows);
  }

  /** Gives the root, which is for the caller to store. */
  Node finish() {
    endKey();
    divider.finishUntouched();
    int top = levels.size() - 1;
    for (int level = 0; level < top; level++) {
      levels.get(level + 1).addAll(Sizes.pack(levels.get(level), true, store));
    }
    return Sizes.root(levels.get(top), store);
  }

  private void endKey() {
    if (counts.size() > 0) {
      divider.add(new KeyCounts(key, counts));
    }
  }

  private void addBucket(Entry bucket) {
    buckets.add(bucket);
    for (int level = 0; Sizes.slots(levels.get(level)) > MOST_WAITING_SLOTS; level++) {
      if (level + 1 == levels.size()) {
        levels.add(new ArrayList<>());
      }
      levels.get(level + 1).add(Sizes.packFirst(levels.get(level), store));
    }
  }
}
