package io.quire.counter.rank;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A way down several rank trees at once. */
public interface Descent {
  /** Deeper than any tree. Only remembered nodes of different times could lead further. */
  int MOST_STEPS = 64;

  /** A node of the tree at some place in the list of views. */
  record Address(int view, long id) {}

  /** The nodes that are at hand. */
  interface Nodes {
    @Nullable Node at(Address address);
  }

  /** The segments whose children it needs next. It may first drop those that it no longer needs. */
  Predicate<Segment> next(List<TreeView> views);

  /** To the buckets in which two boundaries lie. */
  static Descent toBoundaries(@Nullable RankKey from, @Nullable RankKey until) {
    return views -> segment -> segment.straddles(from) || segment.straddles(until);
  }

  /** Goes as far as the nodes at hand lead. Gives those that it lacks, and none if it is done. */
  default List<Address> run(List<TreeView> views, Nodes nodes) {
    List<Address> lacking = new ArrayList<>();
    boolean moved = true;
    for (int step = 0; moved && step < MOST_STEPS; step++) {
      lacking.clear();
      moved = false;
      Predicate<Segment> needed = next(views);
      for (int i = 0; i < views.size(); i++) {
        int view = i;
        moved |=
            views
                .get(view)
                .expand(
                    segment -> {
                      if (!needed.test(segment)) {
                        return null;
                      }
                      Address address = new Address(view, segment.child());
                      Node node = nodes.at(address);
                      if (node == null) {
                        lacking.add(address);
                      }
                      return node;
                    });
      }
    }
    return lacking;
  }
}
