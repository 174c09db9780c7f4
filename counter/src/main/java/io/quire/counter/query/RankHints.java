package io.quire.counter.query;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.quire.counter.rank.Node;
import io.quire.router.config.PhysicalTable;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * What earlier readers saw of the upper levels of rank trees. It only tells a reader which nodes to
 * ask for at once, so a hint that is out of date costs a round and never an answer.
 */
public final class RankHints {
  private static final int NODE_BYTES = 8 << 20;
  private static final int TREE_BYTES = 1 << 20;
  private static final int BYTES_FOR_AN_ENTRY = 100;
  private static final int DECODED_PER_STORED_BYTE = 5;

  /** One table's rows in one order that meet some conditions on its groups. */
  record Rows(PhysicalTable table, String order, String conditions) {}

  /**
   * The tree that counts them.
   *
   * @param combinations null for all
   */
  record Tree(long root, @Nullable BitSet combinations) {}

  private record Place(PhysicalTable table, long id) {}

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

  @Nullable Tree treeOf(Rows rows) {
    return trees.getIfPresent(rows);
  }

  void note(Rows rows, Tree tree) {
    if (!tree.equals(treeOf(rows))) {
      trees.put(rows, tree);
    }
  }

  @Nullable Node node(PhysicalTable table, long id) {
    Seen seen = nodes.getIfPresent(new Place(table, id));
    return seen == null ? null : seen.node;
  }

  /** Decodes a node that has been read, and remembers it if it leads to others. */
  Node read(PhysicalTable table, long id, byte[] stored) {
    Place place = new Place(table, id);
    Seen seen = nodes.getIfPresent(place);
    if (seen != null && Arrays.equals(seen.stored, stored)) {
      return seen.node;
    }
    Node node = Node.decode(stored);
    if (!node.entries().stream().allMatch(Node.Entry::isBucket)) {
      nodes.put(place, new Seen(stored, node));
    } else if (seen != null) {
      nodes.invalidate(place);
    }
    return node;
  }
}
