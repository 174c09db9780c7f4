package io.quire.counter.fold;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.Node.Entry;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * How large buckets and nodes are kept. Sizes matter only for speed. A node has 64 <em>slots</em>
 * of about 48 bytes, and an entry with many combinations takes several.
 */
final class Sizes {
  static final int BUCKET_ROWS = 16;
  static final int MOST_BUCKET_ROWS = 32;
  static final int NODE_SLOTS = 64;

  private static final int MOST_ENTRY_SLOTS = 9;
  private static final int FULL_SLOTS = 56;
  private static final int SMALL_SLOTS = 8;

  private Sizes() {}

  /** Rows that were taken away count too, so that only an empty bucket has none. */
  static long rows(Counts counts) {
    long rows = 0;
    for (int i = 0; i < counts.size(); i++) {
      rows += Math.abs(counts.rows(i));
    }
    return rows;
  }

  static int slots(List<Entry> entries) {
    int slots = 0;
    for (Entry entry : entries) {
      slots += slots(entry);
    }
    return slots;
  }

  private static int slots(Entry entry) {
    return Math.min(MOST_ENTRY_SLOTS, 1 + (entry.counts().size() + 3) / 16);
  }

  /** Whether these entries are too few for a node of their own. */
  static boolean areFew(List<Entry> entries) {
    return entries.size() == 1 || slots(entries) <= SMALL_SLOTS;
  }

  /**
   * Stores entries in as many nodes as they need, and gives an entry for each.
   *
   * @param appending whether more will come only behind them, so that early nodes may be full
   * @param store stores a node and gives its id
   */
  static List<Entry> pack(List<Entry> entries, boolean appending, ToLongFunction<Node> store) {
    List<Entry> parents = new ArrayList<>();
    int left = slots(entries);
    for (int from = 0; from < entries.size(); ) {
      int wanted =
          left <= NODE_SLOTS
              ? left
              : appending
                  ? Math.min(FULL_SLOTS, left - 2 * SMALL_SLOTS)
                  : left / ((left + FULL_SLOTS - 1) / FULL_SLOTS);
      List<Entry> taken = first(entries.subList(from, entries.size()), wanted);
      parents.add(parent(taken, store));
      from += taken.size();
      left -= slots(taken);
    }
    return parents;
  }

  /** The root above these entries, with as many levels between as they need. */
  static Node root(List<Entry> entries, ToLongFunction<Node> store) {
    List<Entry> level = entries;
    while (slots(level) > NODE_SLOTS) {
      level = pack(level, true, store);
    }
    return new Node(level);
  }

  /** Stores one full node from the start of a list, and removes its entries there. */
  static Entry packFirst(List<Entry> entries, ToLongFunction<Node> store) {
    List<Entry> taken = first(entries, FULL_SLOTS);
    Entry parent = parent(taken, store);
    taken.clear();
    return parent;
  }

  private static List<Entry> first(List<Entry> entries, int slots) {
    int count = 0;
    for (int taken = 0; taken < slots; count++) {
      taken += slots(entries.get(count));
    }
    return entries.subList(0, count);
  }

  private static Entry parent(List<Entry> entries, ToLongFunction<Node> store) {
    Totals sum = new Totals();
    entries.forEach(entry -> sum.add(entry.counts()));
    long id = store.applyAsLong(new Node(List.copyOf(entries)));
    return new Entry(entries.get(0).from(), sum.counts(), id, false);
  }
}
