package io.quire.counter.rank;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.jspecify.annotations.Nullable;

/** Holds the descent of rank trees against one sorted list of all rows. */
class PageDescentTest {
  /** How rows are dealt to tables. */
  enum Layout {
    EVEN,
    SKEWED,
    RANGES
  }

  private record Row(int value, int id, int table, int combination) {
    RankKey key() {
      return keyOf(value, id);
    }
  }

  /** One table's tree, which lacks some of its rows and has some that are gone. */
  private static final class Tree {
    final Map<Long, Node> nodes = new HashMap<>();
    final Map<Row, Long> deltas = new HashMap<>();
    final Node root;

    Tree(List<Row> rows, Random random, int bucket, int fanOut) {
      List<Row> folded = new ArrayList<>();
      for (Row row : rows) {
        int luck = random.nextInt(30);
        if (luck == 0) {
          deltas.put(row, 1L);
        } else {
          folded.add(row);
        }
        if (luck == 1) {
          Row gone = new Row(row.value, -1 - row.id, row.table, row.combination);
          folded.add(gone);
          deltas.put(gone, -1L);
        }
      }
      folded.sort(Comparator.comparing(Row::key));
      List<Node.Entry> level = new ArrayList<>();
      for (int from = 0; from == 0 || from < folded.size(); from += bucket) {
        Counts counts = Counts.NONE;
        for (Row row : folded.subList(from, Math.min(folded.size(), from + bucket))) {
          counts = counts.plus(Counts.of(row.combination, 1));
        }
        RankKey start = from == 0 ? RankKey.START : between(folded.get(from - 1), folded.get(from));
        level.add(new Node.Entry(start, counts, Node.NO_CHILD, false));
      }
      while (level.size() > fanOut) {
        level = parents(level, fanOut);
      }
      root = new Node(level);
    }

    private static RankKey between(Row low, Row high) {
      return high.id % 3 == 0
          ? low.key().after()
          : low.value == high.value ? high.key() : keyOf(high.value);
    }

    private List<Node.Entry> parents(List<Node.Entry> level, int fanOut) {
      List<Node.Entry> parents = new ArrayList<>();
      for (int from = 0; from < level.size(); from += fanOut) {
        List<Node.Entry> own = level.subList(from, Math.min(level.size(), from + fanOut));
        long id = nodes.size();
        nodes.put(id, Node.decode(new Node(own).encode()));
        Counts all = own.stream().map(Node.Entry::counts).reduce(Counts.NONE, Counts::plus);
        parents.add(new Node.Entry(own.get(0).from(), all, id, false));
      }
      return parents;
    }

    TreeView view(@Nullable BitSet wanted) {
      NavigableMap<RankKey, Long> pending = new TreeMap<>();
      deltas.forEach(
          (row, rows) -> {
            if (wanted == null || wanted.get(row.combination)) {
              pending.merge(row.key(), rows, Long::sum);
            }
          });
      return new TreeView(root, wanted, pending);
    }
  }

  @Property(seed = "20130102", tries = 1500)
  void thePageLiesAmongTheRowsThatAreLeft(
      @ForAll long seed,
      @ForAll Layout layout,
      @ForAll @IntRange(min = 1, max = 12) int tables,
      @ForAll @IntRange(min = 1, max = 1500) int size,
      @ForAll @IntRange(min = 1, max = 40) int count,
      @ForAll boolean tiesReversed) {
    Random random = new Random(seed);
    List<Row> all = rows(random, layout, tables, size, List.of(1, 3, 500).get(random.nextInt(3)));
    List<Tree> trees = trees(all, random, tables, 1 + random.nextInt(20), 2 + random.nextInt(8));
    BitSet wanted = random.nextBoolean() ? null : BitSet.valueOf(new long[] {random.nextInt(16)});
    List<Row> list =
        all.stream()
            .filter(row -> wanted == null || wanted.get(row.combination))
            .sorted(
                Comparator.comparingInt(Row::value)
                    .thenComparingInt(row -> tiesReversed ? -row.id : row.id))
            .toList();
    List<TreeView> views = trees.stream().map(tree -> tree.view(wanted)).toList();
    assertThat(views.stream().mapToLong(TreeView::rows).sum()).isEqualTo(list.size());
    if (list.isEmpty()) {
      return;
    }
    int first = random.nextInt(list.size());
    int end = Math.min(list.size(), first + count);

    Descent descent = new PageDescent(first, end, tiesReversed ? 1 : 2);
    assertThat(descent.run(views, nodesOf(trees))).isEmpty();

    List<Row> left = list.stream().filter(row -> isIn(views.get(row.table).range(), row)).toList();
    long skip = first - views.stream().mapToLong(TreeView::rowsBefore).sum();
    assertThat(views).allMatch(TreeView::isConsistent);
    assertThat(views.stream().mapToLong(TreeView::rows).sum()).isEqualTo(left.size());
    assertThat(left.stream().skip(skip).limit((long) end - first).toList())
        .isEqualTo(list.subList(first, end));
  }

  @Property(seed = "20130103", tries = 300)
  void nodesOfOtherTimesLeadSomewhereAndEnd(@ForAll long seed, @ForAll Layout layout) {
    Random random = new Random(seed);
    List<Tree> old = trees(rows(random, layout, 3, 600, 2), random, 3, 3, 3);
    List<Tree> now = trees(rows(random, layout, 3, 900, 1), random, 3, 2, 4);
    List<TreeView> views = old.stream().map(tree -> tree.view(null)).toList();
    int first = random.nextInt(1000) - 100;

    new PageDescent(first, first + 20L, 2).run(views, nodesOf(now));

    for (TreeView view : views) {
      assertThat(view.segments().stream().map(Segment::from).toList()).isSorted();
    }
  }

  @Example
  void fewRowsAndNodesAreLeftHoweverRowsAreDealt() {
    Random random = new Random(1);
    for (Layout layout : Layout.values()) {
      for (int ties : List.of(1, 50_000)) {
        List<Tree> trees = trees(rows(random, layout, 8, 100_000, ties), random, 8, 16, 64);
        for (int first = 7; first < 99_000; first += 9_973) {
          List<TreeView> views = trees.stream().map(tree -> tree.view(null)).toList();
          List<Descent.Address> read = new ArrayList<>();
          new PageDescent(first, first + 20L, 2)
              .run(
                  views,
                  address -> {
                    read.add(address);
                    return nodesOf(trees).at(address);
                  });
          assertThat(views.stream().mapToLong(TreeView::rows).sum()).isLessThan(8 * 64);
          assertThat(read).hasSizeLessThan(8 * 10);
        }
      }
    }
  }

  @Property(seed = "20130104", tries = 2000)
  void keysSortAsTheirValuesAndKeepThem(@ForAll BigInteger left, @ForAll BigInteger right) {
    RankKey key = RankKey.of(Arrays.asList(left, null));
    assertThat(key.values()).containsExactly(left, null);
    assertThat(Integer.signum(key.compareTo(RankKey.of(Arrays.asList(right, null)))))
        .isEqualTo(left.compareTo(right));
    assertThat(RankKey.of(Arrays.asList(left, right))).isStrictlyBetween(key, key.ceiling(1));
    assertThat(key.floor(1)).isLessThan(key);
  }

  private static Descent.Nodes nodesOf(List<Tree> trees) {
    return address -> trees.get(address.view()).nodes.get(address.id());
  }

  private static boolean isIn(TreeView.Range range, Row row) {
    return row.key().compareTo(range.from()) >= 0
        && (range.until() == null || row.key().compareTo(range.until()) < 0);
  }

  private static RankKey keyOf(int... values) {
    return RankKey.of(IntStream.of(values).mapToObj(BigInteger::valueOf).toList());
  }

  private static List<Row> rows(Random random, Layout layout, int tables, int size, int ties) {
    List<Row> rows = new ArrayList<>();
    for (int id = 0; id < size; id++) {
      int table =
          switch (layout) {
            case EVEN -> random.nextInt(tables);
            case SKEWED -> random.nextInt(10) > 0 ? 0 : random.nextInt(tables);
            case RANGES -> id * tables / size;
          };
      rows.add(new Row(id / ties - 100, id, table, random.nextInt(4)));
    }
    return rows;
  }

  private static List<Tree> trees(
      List<Row> all, Random random, int tables, int bucket, int fanOut) {
    return IntStream.range(0, tables)
        .mapToObj(table -> all.stream().filter(row -> row.table == table).toList())
        .map(rows -> new Tree(rows, random, bucket, fanOut))
        .toList();
  }
}
