package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.KIND;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.UNLOGGED;
import static java.util.stream.Collectors.joining;

import io.quire.counter.fold.TreeEditor.Content;
import io.quire.counter.fold.TreeEditor.LargeBucket;
import io.quire.counter.rank.Counts;
import io.quire.counter.rank.RankKey;
import io.quire.router.metadata.AdminConnection.Row;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Splits large buckets by their rows in the user's table. It must run in a snapshot whose foldable
 * deltas have all been added. One round does a bounded amount, and notes the rest for later.
 */
final class BucketSplitter {
  private static final int MOST_STATEMENTS = 64;
  private static final int MOST_RANGES = 200;
  private static final int MOST_SEARCHED_NODES = 64;

  private final Snapshot snapshot;
  private final CoarseRanges later;
  private final boolean hasUnlogged;
  private final int rowsAtOnce;
  private int statementsLeft = MOST_STATEMENTS;

  /** Enough for what a full batch of deltas adds: a bucket is read whole for half its rows. */
  private long rowsLeft;

  BucketSplitter(Snapshot snapshot, CoarseRanges later, boolean hasUnlogged) {
    this.snapshot = snapshot;
    this.later = later;
    this.hasUnlogged = hasUnlogged;
    this.rowsAtOnce = snapshot.counter().rowsAtOnce();
    this.rowsLeft = 4L * rowsAtOnce;
  }

  /** Goes on with what earlier rounds have left. */
  void resume() {
    for (CoarseRanges.Part part; hasRoom() && (part = later.take()) != null; statementsLeft--) {
      TreeEditor.Found found =
          part.tree().editor(snapshot.nodes()).findLarge(part.range(), MOST_SEARCHED_NODES);
      if (split(part.tree(), found.buckets()) && found.rest() != null) {
        later.add(part.tree(), found.rest());
      }
    }
  }

  /** Says whether this tree's buckets can be split at all. */
  boolean split(Tree tree, List<LargeBucket> buckets) {
    if (buckets.isEmpty()) {
      return true;
    }
    long treeRows =
        snapshot.nodes().root(tree.root()).entries().stream()
            .mapToLong(entry -> Sizes.rows(entry.counts()))
            .sum();
    String source =
        snapshot
            .indexes()
            .sourceFor(snapshot.shard(), tree, treeRows, Math.max(treeRows, snapshot.tableRows()));
    if (source == null) {
      return false;
    }
    List<LargeBucket> left = buckets;
    while (!left.isEmpty() && hasRoom()) {
      List<LargeBucket> some = left.subList(0, Math.min(left.size(), MOST_RANGES));
      List<Content> contents = read(tree, source, some);
      if (contents == null || contents.isEmpty()) {
        return false;
      }
      tree.editor(snapshot.nodes()).split(contents);
      for (Content content : contents) {
        if (content.next() != null) {
          later.add(tree, new KeyRange(content.next(), content.bucket().before()));
        }
      }
      left = left.subList(contents.size(), left.size());
    }
    left.forEach(bucket -> later.add(tree, bucket.range()));
    return true;
  }

  private boolean hasRoom() {
    return statementsLeft > 0 && rowsLeft > 0 && !snapshot.nodes().isHalfFull();
  }

  /** The contents of the first buckets. Null if too many deltas are unlogged. */
  private @Nullable List<Content> read(Tree tree, String source, List<LargeBucket> buckets) {
    String condition = conditionSql(tree, buckets.stream().map(LargeBucket::range).toList());
    String fields = snapshot.combinations().sql("t.") + ", " + tree.order().keySql("t.");
    List<Row> rows =
        snapshot
            .shard()
            .rows(
                "SELECT 1, %s FROM %s WHERE %s ORDER BY %s LIMIT %s"
                    .formatted(fields, source, condition, tree.order().orderSql("t."), rowsAtOnce));
    statementsLeft--;
    rowsLeft -= rows.size();
    List<KeyCounts> keys = keysOf(tree, rows);
    // The last key may have more rows than were read.
    RankKey next = rows.size() < rowsAtOnce ? null : keys.get(keys.size() - 1).key();
    if (next != null && next.equals(keys.get(0).key())) {
      keys = new ArrayList<>(List.of(countTies(tree, source, next)));
      next = next.after();
    }
    if (hasUnlogged) {
      List<Row> unlogged =
          snapshot
              .shard()
              .rows(
                  "SELECT -%s, %s FROM %s AS t WHERE %s = %s AND %1$s <> 0 AND %s LIMIT %s"
                      .formatted(
                          ROWS,
                          fields,
                          snapshot.counter().counterSql(),
                          KIND,
                          UNLOGGED,
                          condition,
                          rowsAtOnce));
      if (unlogged.size() == rowsAtOnce) {
        return null;
      }
      keys.addAll(keysOf(tree, unlogged));
    }
    return contents(buckets, KeyCounts.summed(keys), next);
  }

  private static List<Content> contents(
      List<LargeBucket> buckets, List<KeyCounts> keys, @Nullable RankKey next) {
    List<Content> contents = new ArrayList<>();
    int from = 0;
    for (LargeBucket bucket : buckets) {
      KeyRange range = bucket.range();
      boolean cutShort = next != null && range.endsAbove(next);
      KeyRange read = cutShort ? new KeyRange(range.from(), next) : range;
      while (from < keys.size() && keys.get(from).key().compareTo(range.from()) < 0) {
        from++;
      }
      int to = from;
      while (to < keys.size() && read.endsAbove(keys.get(to).key())) {
        to++;
      }
      if (!cutShort) {
        contents.add(new Content(range, keys.subList(from, to), null));
      } else {
        if (next != null && range.from().compareTo(next) < 0) {
          contents.add(new Content(range, keys.subList(from, to), next));
        }
        break;
      }
      from = to;
    }
    return contents;
  }

  /** Grouping is by a digest, since a server may compare only the start of a long text. */
  private KeyCounts countTies(Tree tree, String source, RankKey key) {
    Totals totals = new Totals();
    for (Row row :
        snapshot
            .shard()
            .scan(
                "SELECT MIN(%s), COUNT(*) FROM %s WHERE %s GROUP BY SHA2(%1$s, 256)"
                    .formatted(
                        snapshot.combinations().sql("t."),
                        source,
                        conditionSql(tree, List.of(new KeyRange(key, key.after())))))) {
      totals.add(snapshot.combinations().numberOf(row.text(0)), row.number(1));
      rowsLeft -= row.number(1);
    }
    return new KeyCounts(key, totals.counts());
  }

  private List<KeyCounts> keysOf(Tree tree, List<Row> rows) {
    List<KeyCounts> keys = new ArrayList<>(rows.size());
    for (Row row : rows) {
      int combination = snapshot.combinations().numberOf(row.text(1));
      keys.add(
          new KeyCounts(tree.order().parse(row.text(2)), Counts.of(combination, row.number(0))));
    }
    return keys;
  }

  private static String conditionSql(Tree tree, List<KeyRange> ranges) {
    List<KeyRange> joined = new ArrayList<>();
    for (KeyRange range : ranges) {
      int last = joined.size() - 1;
      if (last >= 0 && range.from().equals(joined.get(last).before())) {
        joined.set(last, joined.get(last).spanning(range));
      } else {
        joined.add(range);
      }
    }
    CountedColumn column = tree.column();
    return (column == null ? "" : column.amongSql("t.", List.of(tree.value())) + " AND ")
        + joined.stream()
            .map(range -> tree.order().rangeSql("t.", range.from(), range.before()))
            .map(sql -> sql.isEmpty() ? "TRUE" : sql)
            .collect(joining(" OR ", "(", ")"));
  }
}
