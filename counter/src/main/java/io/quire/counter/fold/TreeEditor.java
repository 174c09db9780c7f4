package io.quire.counter.fold;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.Node.Entry;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Changes one rank tree. A node that overflows is split, and one that has become small gives its
 * entries to its parent, so buckets may lie at different depths.
 */
final class TreeEditor {
  /** A bucket that holds too many rows, and perhaps more than one key. */
  record LargeBucket(KeyRange range, long rows) {}

  /**
   * What has been folded into a bucket.
   *
   * @param next null if these keys are all, or else the first that is left out
   */
  record Content(KeyRange bucket, List<KeyCounts> keys, @Nullable RankKey next) {}

  /**
   * @param rest the part of the range that was not searched, if any
   */
  record Found(List<LargeBucket> buckets, @Nullable KeyRange rest) {}

  /** Gives the buckets that replace one, to which some items belong. */
  private interface BucketEdit<T> {
    void apply(Entry bucket, KeyRange range, List<T> items, Consumer<Entry> replacements);
  }

  private final RankOrder order;
  private final long root;
  private final Nodes nodes;

  TreeEditor(RankOrder order, long root, Nodes nodes) {
    this.order = order;
    this.root = root;
    this.nodes = nodes;
  }

  /**
   * Adds rows and takes rows away. Gives the large buckets of the nodes that this changed, in
   * order.
   *
   * @param keys as {@link KeyCounts#summed} gives them
   */
  List<LargeBucket> add(List<KeyCounts> keys) {
    return new Edit<KeyCounts>(KeyCounts::key, this::addToBucket).run(keys);
  }

  /** Splits buckets, given in order. Any whose rows do not add up to its counts stays as it is. */
  void split(List<Content> contents) {
    new Edit<Content>(content -> content.bucket.from(), this::splitBucket).run(contents);
  }

  /** The first large buckets in a range, as far as so many nodes show them. */
  Found findLarge(KeyRange within, int mostNodes) {
    Search search = new Search(within, mostNodes);
    search.visit(nodes.root(root).entries(), null);
    return new Found(search.found, search.rest);
  }

  private void addToBucket(
      Entry bucket, KeyRange range, List<KeyCounts> keys, Consumer<Entry> replacements) {
    if (bucket.untouched()) {
      BucketDivider divider = new BucketDivider(order, range, replacements);
      keys.forEach(divider::add);
      divider.finishUntouched();
    } else {
      Counts sum = bucket.counts().plus(KeyCounts.total(keys));
      replacements.accept(new Entry(bucket.from(), sum, Node.NO_CHILD, false));
    }
  }

  private void splitBucket(
      Entry bucket, KeyRange range, List<Content> contents, Consumer<Entry> replacements) {
    Content content = contents.get(0);
    Counts rest = bucket.counts().plus(KeyCounts.total(content.keys).negated());
    if (!content.bucket.equals(range) || (content.next == null && rest.size() > 0)) {
      replacements.accept(bucket);
      return;
    }
    BucketDivider divider = new BucketDivider(order, range, replacements);
    content.keys.forEach(divider::add);
    if (content.next == null) {
      divider.finish();
    } else {
      divider.finishWith(content.next, rest);
    }
  }

  private void noteIfLarge(Entry entry, KeyRange range, List<LargeBucket> large) {
    long rows = Sizes.rows(entry.counts());
    if (entry.isBucket() && rows > Sizes.MOST_BUCKET_ROWS && !hasOneKey(range)) {
      large.add(new LargeBucket(range, rows));
    }
  }

  private boolean hasOneKey(KeyRange range) {
    return range.from().after().equals(range.before())
        && range.from().values().size() == order.columns().size();
  }

  private static KeyRange rangeOf(List<Entry> entries, int index, @Nullable RankKey end) {
    return new KeyRange(
        entries.get(index).from(),
        index + 1 < entries.size() ? entries.get(index + 1).from() : end);
  }

  /** One descent, which takes each of some ascending items to its bucket. */
  private final class Edit<T> {
    private final Function<T, RankKey> keyOf;
    private final BucketEdit<T> atBucket;
    private final List<LargeBucket> large = new ArrayList<>();

    Edit(Function<T, RankKey> keyOf, BucketEdit<T> atBucket) {
      this.keyOf = keyOf;
      this.atBucket = atBucket;
    }

    List<LargeBucket> run(List<T> items) {
      if (items.isEmpty()) {
        return List.of();
      }
      List<Entry> entries = edit(nodes.root(root).entries(), null, items);
      while (entries.size() == 1 && !entries.get(0).isBucket()) {
        long only = entries.get(0).child();
        entries = nodes.child(only).entries();
        nodes.remove(only);
      }
      nodes.put(root, Sizes.root(entries, nodes::add));
      // A bucket that has moved up to its parent is noted in both.
      return large.stream()
          .distinct()
          .sorted(Comparator.comparing(bucket -> bucket.range.from()))
          .toList();
    }

    private List<Entry> edit(List<Entry> entries, @Nullable RankKey end, List<T> items) {
      List<List<T>> shares = share(entries, items);
      BucketMerger edited = new BucketMerger(order);
      for (int i = 0; i < entries.size(); i++) {
        Entry entry = entries.get(i);
        if (shares.get(i).isEmpty()) {
          edited.add(entry);
        } else if (entry.isBucket()) {
          atBucket.apply(entry, rangeOf(entries, i, end), shares.get(i), edited::add);
        } else {
          editChild(entry.child(), rangeOf(entries, i, end).before(), shares.get(i))
              .forEach(edited::add);
        }
      }
      List<Entry> result = edited.finish(end);
      for (int i = 0; i < result.size(); i++) {
        noteIfLarge(result.get(i), rangeOf(result, i, end), large);
      }
      return result;
    }

    /** The items of each entry. It also loads the children that get any. */
    private List<List<T>> share(List<Entry> entries, List<T> items) {
      List<List<T>> shares = new ArrayList<>(entries.size());
      List<Long> children = new ArrayList<>();
      int from = 0;
      for (int i = 0; i < entries.size(); i++) {
        KeyRange range = rangeOf(entries, i, null);
        int to = from;
        while (to < items.size() && range.endsAbove(keyOf.apply(items.get(to)))) {
          to++;
        }
        shares.add(to == from ? List.of() : items.subList(from, to));
        if (to > from && !entries.get(i).isBucket()) {
          children.add(entries.get(i).child());
        }
        from = to;
      }
      nodes.load(children);
      return shares;
    }

    /** Gives what stands for the child in its parent afterwards. */
    private List<Entry> editChild(long id, @Nullable RankKey end, List<T> items) {
      List<Entry> entries = edit(nodes.child(id).entries(), end, items);
      if (Sizes.areFew(entries)) {
        nodes.remove(id);
        return entries;
      }
      RankKey start = entries.get(0).from();
      return Sizes.pack(
          entries,
          end == null,
          node -> {
            if (!node.entries().get(0).from().equals(start)) {
              return nodes.add(node);
            }
            nodes.put(id, node);
            return id;
          });
    }
  }

  private final class Search {
    private final KeyRange within;
    private final List<LargeBucket> found = new ArrayList<>();
    private int nodesLeft;
    private @Nullable KeyRange rest;

    Search(KeyRange within, int mostNodes) {
      this.within = within;
      this.nodesLeft = mostNodes;
    }

    void visit(List<Entry> entries, @Nullable RankKey end) {
      List<Integer> wanted = new ArrayList<>();
      for (int i = 0; i < entries.size(); i++) {
        if (Sizes.rows(entries.get(i).counts()) > Sizes.MOST_BUCKET_ROWS
            && rangeOf(entries, i, end).overlaps(within)) {
          wanted.add(i);
        }
      }
      nodes.load(
          wanted.stream()
              .map(entries::get)
              .filter(entry -> !entry.isBucket())
              .map(Entry::child)
              .toList());
      for (int i = 0; i < wanted.size() && rest == null; i++) {
        Entry entry = entries.get(wanted.get(i));
        KeyRange range = rangeOf(entries, wanted.get(i), end);
        if (entry.isBucket()) {
          noteIfLarge(entry, range, found);
        } else if (nodesLeft-- <= 0 && range.from().compareTo(within.from()) > 0) {
          rest = new KeyRange(range.from(), within.before());
        } else {
          visit(nodes.child(entry.child()).entries(), range.before());
        }
      }
    }
  }
}
