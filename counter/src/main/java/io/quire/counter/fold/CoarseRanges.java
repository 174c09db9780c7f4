package io.quire.counter.fold;

import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The parts of one counter's trees that may have large buckets. The trees take turns. */
final class CoarseRanges {
  /** Any others have their buckets split when these are next written. */
  static final int MOST_TREES = 4_096;

  record Part(Tree tree, KeyRange range) {}

  private final Map<Long, Part> byRoot = new LinkedHashMap<>();

  void add(Tree tree, KeyRange range) {
    if (byRoot.size() < MOST_TREES || byRoot.containsKey(tree.root())) {
      byRoot.merge(
          tree.root(),
          new Part(tree, range),
          (old, more) -> new Part(tree, old.range.spanning(range)));
    }
  }

  @Nullable Part take() {
    return byRoot.isEmpty() ? null : byRoot.remove(byRoot.keySet().iterator().next());
  }

  boolean isEmpty() {
    return byRoot.isEmpty();
  }
}
