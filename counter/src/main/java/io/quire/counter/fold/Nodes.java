package io.quire.counter.fold;

import io.quire.counter.rank.Node;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;

/**
 * One counter's nodes while they are edited. They are kept encoded, which takes a tenth the room.
 */
final class Nodes {
  /** An edit has touched more nodes than it may hold. A smaller one can succeed. */
  static final class TooMany extends RuntimeException {
    private static final long serialVersionUID = 1;

    TooMany() {
      super("The deltas touch too many nodes at once");
    }
  }

  private static final int MOST_BYTES = 6 << 20;
  private static final int REMOVED_AT_ONCE = 256;
  private static final byte[] MISSING = new byte[0];

  private final Function<List<Long>, Map<Long, byte[]>> source;
  private final Map<Long, byte[]> known = new HashMap<>();
  private final SortedMap<Long, byte[]> changed = new TreeMap<>();
  private final Set<Long> removed = new TreeSet<>();
  private long loadedBytes;
  private long nextId;

  /**
   * @param source gives those of some nodes that are stored
   */
  Nodes(Function<List<Long>, Map<Long, byte[]>> source, long nextId) {
    this.source = source;
    this.nextId = nextId;
  }

  /** Reads several at once, ahead of their use. */
  void load(Collection<Long> ids) {
    List<Long> unknown = ids.stream().filter(id -> !known.containsKey(id)).toList();
    if (unknown.isEmpty()) {
      return;
    }
    if (loadedBytes > MOST_BYTES) {
      throw new TooMany();
    }
    Map<Long, byte[]> found = source.apply(unknown);
    for (long id : unknown) {
      byte[] stored = found.getOrDefault(id, MISSING);
      loadedBytes += stored.length;
      known.put(id, stored);
    }
  }

  /** Whether work that can wait should be left for another time. */
  boolean isHalfFull() {
    return loadedBytes > MOST_BYTES / 2;
  }

  Node root(long id) {
    byte[] stored = bytes(id);
    return stored.length == 0 ? Node.EMPTY : Node.decode(stored);
  }

  Node child(long id) {
    byte[] stored = bytes(id);
    if (stored.length == 0) {
      throw new IllegalStateException("Node " + id + " of a rank tree is missing. Run recount.");
    }
    return Node.decode(stored);
  }

  private byte[] bytes(long id) {
    if (!known.containsKey(id)) {
      load(List.of(id));
    }
    return known.getOrDefault(id, MISSING);
  }

  void put(long id, Node node) {
    byte[] encoded = node.encode();
    if (!Arrays.equals(known.put(id, encoded), encoded)) {
      changed.put(id, encoded);
    }
  }

  long add(Node node) {
    long id = allocate(1);
    put(id, node);
    return id;
  }

  void remove(long id) {
    known.put(id, MISSING);
    changed.remove(id);
    removed.add(id);
  }

  /** Removes some nodes and all below them. They are read past the limit, since none is kept. */
  void removeTrees(List<Long> roots) {
    for (int from = 0; from < roots.size(); from += REMOVED_AT_ONCE) {
      List<Long> some = roots.subList(from, Math.min(roots.size(), from + REMOVED_AT_ONCE));
      List<Long> children = new ArrayList<>();
      for (byte[] stored : source.apply(some).values()) {
        Node.decode(stored).entries().stream()
            .filter(entry -> !entry.isBucket())
            .forEach(entry -> children.add(entry.child()));
      }
      some.forEach(this::remove);
      removeTrees(children);
    }
  }

  /**
   * As {@link #allocate}, for empty trees. They are stored, so that no stray node is taken for one.
   */
  long allocateRoots(int count) {
    long first = allocate(count);
    for (int i = 0; i < count; i++) {
      put(first + i, Node.EMPTY);
    }
    return first;
  }

  /** The first of so many ids that were never used. Scopes and groups get theirs here too. */
  long allocate(int count) {
    nextId += count;
    return nextId - count;
  }

  long nextId() {
    return nextId;
  }

  SortedMap<Long, byte[]> changed() {
    return changed;
  }

  Set<Long> removed() {
    return removed;
  }
}
