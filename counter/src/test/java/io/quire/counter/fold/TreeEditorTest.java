package io.quire.counter.fold;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.counter.fold.TreeEditor.Content;
import io.quire.counter.fold.TreeEditor.LargeBucket;
import io.quire.counter.rank.Counts;
import io.quire.counter.rank.Node;
import io.quire.counter.rank.Node.Entry;
import io.quire.counter.rank.RankKey;
import io.quire.counter.rank.RankOrder;
import io.quire.router.schema.Column;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Trees are held against a sorted map of the same rows after every edit. */
class TreeEditorTest {
  private static final long ROOT = 0;
  private static final LocalDateTime NEW_YEAR = LocalDateTime.of(2024, 1, 1, 0, 0);
  private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss");
  private static final RankOrder ORDER =
      requireNonNull(
          RankOrder.of(
              List.of(
                  new Column("at", "datetime", "datetime", 0, 0, null, true, ""),
                  new Column("id", "bigint", "bigint", 19, 0, null, false, ""))));

  private final NavigableMap<RankKey, Counts> rows = new TreeMap<>();
  private final Map<Long, byte[]> stored = new HashMap<>();
  private long nextId = 1;
  private int written;

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12})
  void anyMixOfEditsKeepsEveryBucketExact(int seed) {
    Random random = new Random(seed);
    int combinations = List.of(1, 5, 200).get(seed % 3);
    for (int step = 0; step < 40; step++) {
      int size = 1 + random.nextInt(random.nextBoolean() ? 8 : 1_500);
      int second = step * 5_000;
      IntFunction<RankKey> keys =
          switch (random.nextInt(5)) {
            case 0 -> i -> key(second + i * 3L, i);
            case 1 -> i -> key(random.nextInt(200_000), random.nextInt(9) - 4);
            case 2 -> i -> key(second / 2, random.nextInt(100_000));
            case 3 -> i -> key(7_200, random.nextInt(3));
            default -> i -> ORDER.parse("N," + random.nextInt(1_000));
          };
      List<KeyCounts> changes = new ArrayList<>();
      if (random.nextInt(4) == 0) {
        double share = random.nextDouble() * 1.3;
        rows.forEach(
            (key, counts) -> {
              if (random.nextDouble() < share) {
                changes.add(new KeyCounts(key, counts.negated()));
              }
            });
      } else {
        for (int i = 0; i < size; i++) {
          // A deletion can be folded before its insertion.
          int sign = random.nextInt(50) == 0 ? -1 : 1;
          changes.add(new KeyCounts(keys.apply(i), Counts.of(random.nextInt(combinations), sign)));
        }
      }
      add(changes);
      buckets();
      if (random.nextBoolean()) {
        splitAll(50 + random.nextInt(500));
        assertNoneIsLarge();
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 17, 1_000, 1_500, 60_000})
  void aLoadedTreeIsExactAndCanBeEdited(int size) {
    Random random = new Random(size);
    for (int i = 0; i < size; i++) {
      RankKey key = i % 7 == 0 ? key(500, i % 2) : key(random.nextInt(size * 9), i);
      rows.merge(key, Counts.of(random.nextInt(4), 1), Counts::plus);
    }
    TreeLoader loader =
        new TreeLoader(
            ORDER,
            node -> {
              stored.put(nextId, node.encode());
              return nextId++;
            });
    rows.forEach(
        (key, counts) -> {
          loader.add(key, counts.plus(counts));
          loader.add(key, counts.negated());
        });
    stored.put(ROOT, loader.finish().encode());
    assertNoneIsLarge();
    assertThat(buckets()).hasSizeLessThan(8 + size / 12).last().matches(Entry::untouched);
    add(ones(100, i -> key(i * 50L, -1)));
    buckets();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 7, 300})
  void ascendingKeysNeedNoRowsAndKeepTheirHours(int atOnce) {
    for (int done = 0; done < 2_100; done += atOnce) {
      int first = done;
      assertThat(add(ones(atOnce, i -> key((first + i) * 47L + 5, first + i)))).isEmpty();
    }
    List<Entry> buckets = buckets();
    assertThat(buckets).hasSizeLessThan(2_100 / 10);
    assertThat(buckets.stream().map(Entry::from))
        .containsAll(
            IntStream.range(1, 27).mapToObj(hour -> key(hour * 3_600L, 0).floor(1)).toList());
  }

  @Test
  void sparseRowsKeepTheirDaysRatherThanTheirHours() {
    add(ones(2_400, i -> key(i * 3_600L + 60, i)));
    List<Entry> buckets = buckets();
    assertThat(buckets).hasSizeLessThan(2_400 / 4 + 3);
    assertThat(buckets.stream().map(Entry::from))
        .containsAll(
            IntStream.range(1, 100).mapToObj(day -> key(day * 86_400L, 0).floor(1)).toList());
  }

  @Test
  void anEmptiedTreeShrinksToItsRoot() {
    add(ones(50_000, i -> key(i, i)));
    assertThat(stored).hasSizeGreaterThan(50);
    while (!rows.isEmpty()) {
      add(
          rows.entrySet().stream()
              .limit(7_000)
              .map(row -> new KeyCounts(row.getKey(), row.getValue().negated()))
              .toList());
    }
    assertThat(buckets()).hasSize(2);
    assertThat(stored).containsOnlyKeys(ROOT);
  }

  @Test
  void writesOnlyTheNodesThatChange() {
    add(ones(100_000, i -> key(0, 2L * i)));
    add(ones(1, i -> key(0, 1_001)));
    assertThat(written).isEqualTo(3);
    add(
        List.of(
            new KeyCounts(key(0, 1_001), Counts.of(0, -1)),
            new KeyCounts(key(0, 1_003), Counts.of(0, 1))));
    assertThat(written).isZero();
  }

  @Test
  void rowsThatDisagreeWithTheirBucketDoNotChangeIt() {
    add(ones(1, i -> key(1_000, 0)));
    LargeBucket large = add(ones(100, i -> key(i, i))).get(0);
    edit(tree -> tree.split(List.of(new Content(large.range(), ones(60, i -> key(i, i)), null))));
    assertThat(written).isZero();
  }

  private static RankKey key(long second, long id) {
    return ORDER.parse(TIME.format(NEW_YEAR.plusSeconds(second)) + "," + id);
  }

  private static List<KeyCounts> ones(int count, IntFunction<RankKey> key) {
    return IntStream.range(0, count)
        .mapToObj(i -> new KeyCounts(key.apply(i), Counts.of(0, 1)))
        .toList();
  }

  private List<LargeBucket> add(List<KeyCounts> changes) {
    changes.forEach(each -> rows.merge(each.key(), each.counts(), Counts::plus));
    rows.values().removeIf(counts -> counts.size() == 0);
    List<LargeBucket> large = new ArrayList<>();
    edit(tree -> large.addAll(tree.add(KeyCounts.summed(changes))));
    return large;
  }

  /** Searches a few nodes at a time, and shows each bucket no more than so many keys at once. */
  private void splitAll(int mostKeys) {
    List<KeyRange> left = new ArrayList<>(List.of(KeyRange.ALL));
    while (!left.isEmpty()) {
      edit(
          tree -> {
            TreeEditor.Found found = tree.findLarge(left.remove(0), 3);
            if (found.rest() != null) {
              left.add(found.rest());
            }
            List<Content> contents = new ArrayList<>();
            for (LargeBucket bucket : found.buckets()) {
              List<KeyCounts> keys = rowsIn(bucket.range());
              if (keys.size() > mostKeys) {
                left.add(bucket.range());
                contents.add(
                    new Content(
                        bucket.range(), keys.subList(0, mostKeys), keys.get(mostKeys).key()));
              } else {
                contents.add(new Content(bucket.range(), keys, null));
              }
            }
            tree.split(contents);
          });
    }
  }

  private void edit(Consumer<TreeEditor> change) {
    Nodes nodes = new Nodes(ids -> stored, nextId);
    change.accept(new TreeEditor(ORDER, ROOT, nodes));
    stored.keySet().removeAll(nodes.removed());
    stored.putAll(nodes.changed());
    written = nodes.changed().size();
    nextId = nodes.nextId();
  }

  private List<KeyCounts> rowsIn(KeyRange range) {
    return rows.tailMap(range.from(), true).entrySet().stream()
        .takeWhile(row -> range.endsAbove(row.getKey()))
        .map(row -> new KeyCounts(row.getKey(), row.getValue()))
        .toList();
  }

  private void assertNoneIsLarge() {
    List<Entry> buckets = buckets();
    for (int i = 0; i + 1 < buckets.size(); i++) {
      if (buckets.get(i).counts().total() > Sizes.MOST_BUCKET_ROWS) {
        assertThat(buckets.get(i + 1).from()).isEqualTo(buckets.get(i).from().after());
      }
    }
  }

  /** Checks the whole tree, and that nothing else is stored. */
  private List<Entry> buckets() {
    List<Entry> buckets = new ArrayList<>();
    Set<Long> reached = new HashSet<>();
    if (stored.containsKey(ROOT)) {
      check(ROOT, RankKey.START, null, buckets, reached);
    }
    assertThat(reached).isEqualTo(stored.keySet());
    return buckets;
  }

  private void check(
      long id, RankKey from, @Nullable RankKey end, List<Entry> buckets, Set<Long> reached) {
    assertThat(reached.add(id)).isTrue();
    byte[] bytes = requireNonNull(stored.get(id));
    List<Entry> entries = Node.decode(bytes).entries();
    assertThat(entries.size()).isBetween(1, 64);
    assertThat(entries.size() < 8 || bytes.length < 3_600).isTrue();
    assertThat(entries.get(0).from()).isEqualTo(from);
    for (int i = 0; i < entries.size(); i++) {
      Entry entry = entries.get(i);
      KeyRange range =
          new KeyRange(entry.from(), i + 1 < entries.size() ? entries.get(i + 1).from() : end);
      assertThat(range.endsAbove(entry.from())).isTrue();
      List<KeyCounts> inside = rowsIn(range);
      assertThat(entry.counts()).isEqualTo(KeyCounts.total(inside));
      assertThat(entry.untouched() && !inside.isEmpty()).isFalse();
      if (entry.isBucket()) {
        buckets.add(entry);
      } else {
        check(entry.child(), range.from(), range.before(), buckets, reached);
      }
    }
  }
}
