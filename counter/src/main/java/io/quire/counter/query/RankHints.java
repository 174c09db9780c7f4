package io.quire.counter.query;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.counter.rank.Node;
import io.quire.router.config.PhysicalTable;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * What earlier readers saw of rank trees. It only tells a reader what to ask for at once, so a hint
 * that is out of date costs a round and never an answer.
 */
public final class RankHints {
  private static final int NODE_BYTES = 8 << 20;
  private static final int LEAF_BYTES = 4 << 20;
  private static final int TREE_BYTES = 1 << 20;
  private static final int BYTES_FOR_AN_ENTRY = 100;
  private static final int DECODED_PER_STORED_BYTE = 5;

  /** One table's rows in one order that meet some conditions on its groups. */
  record Rows(PhysicalTable table, String order, String conditions) {}

  /**
   * The tree that counts them.
   *
   * @param combinations null for all
   * @param atRest whether it had no deltas, so that its buckets are likely to stay as they are
   */
  record Tree(long root, @Nullable BitSet combinations, boolean atRest) {}

  /** With the order, so that keys of an earlier type are never taken for those of the present. */
  private record Place(PhysicalTable table, String order, long id) {}

  private static final class Seen {
    final byte[] stored;
    final Node node;

    Seen(byte[] stored, Node node) {
      this.stored = stored;
      this.node = node;
    }
  }

  private final Cache<Rows, Tree> trees =
      Caffeine.newBuilder()
          .maximumWeight(TREE_BYTES)
          .weigher((Rows rows, Tree tree) -> 2 * BYTES_FOR_AN_ENTRY + rows.conditions.length())
          .executor(Runnable::run)
          .build();

  private final Cache<Place, Seen> nodes =
      Caffeine.newBuilder()
          .maximumWeight(NODE_BYTES)
          .weigher(
              (Place place, Seen seen) ->
                  BYTES_FOR_AN_ENTRY * (1 + seen.node.entries().size())
                      + DECODED_PER_STORED_BYTE * seen.stored.length)
          .executor(Runnable::run)
          .build();

  /** Nodes with only buckets. They are many and seldom needed again, so they stay encoded. */
  private final Cache<Place, byte[]> leaves =
      Caffeine.newBuilder()
          .maximumWeight(LEAF_BYTES)
          .weigher((Place place, byte[] stored) -> BYTES_FOR_AN_ENTRY + stored.length)
          .executor(Runnable::run)
          .build();

  @Nullable Tree treeOf(Rows rows) {
    return trees.getIfPresent(rows);
  }

  void note(Rows rows, Tree tree) {
    if (!tree.equals(treeOf(rows))) {
      trees.put(rows, tree);
    }
  }

  @Nullable Node node(Rows rows, long id, boolean atRest) {
    Place place = new Place(rows.table, rows.order, id);
    Seen inner = nodes.getIfPresent(place);
    byte[] leaf = inner == null && atRest ? leaves.getIfPresent(place) : null;
    return inner != null ? inner.node : leaf == null ? null : Node.decode(leaf);
  }

  /** Decodes a node that has been read, and remembers it if it is likely to be of use. */
  Node read(Rows rows, long id, byte[] stored, boolean atRest) {
    Place place = new Place(rows.table, rows.order, id);
    Seen seen = nodes.getIfPresent(place);
    if (seen != null && Arrays.equals(seen.stored, stored)) {
      return seen.node;
    }
    Node node = Node.decode(stored);
    if (!node.entries().stream().allMatch(Node.Entry::isBucket)) {
      nodes.put(place, new Seen(stored, node));
      return node;
    }
    if (seen != null) {
      nodes.invalidate(place);
    }
    if (atRest) {
      leaves.put(place, stored);
    }
    return node;
  }
}
