package io.quire.pager;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.counter.query.BucketRange;
import io.quire.counter.query.RankSearch;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

/** Holds the locate phase against one sorted list of all rows. */
class LocateTest {
  /** How rows are dealt to tables. */
  enum Layout {
    EVEN,
    SKEWED,
    RANGES,
    BURSTS
  }

  private record Row(int key, int table) {}

  @Property(seed = "20130101", tries = 3000)
  void findsThePageOfTheSortedList(
      @ForAll long seed,
      @ForAll Layout layout,
      @ForAll @IntRange(min = 1, max = 12) int tables,
      @ForAll @IntRange(max = 2000) int size,
      @ForAll @IntRange(min = 1, max = 40) int count,
      @ForAll boolean reversed) {
    Random random = new Random(seed);
    int keysPerValue = List.of(1, 1, 3, 500).get(random.nextInt(4));
    List<Row> rows = rows(random, layout, tables, size, keysPerValue);
    Comparator<Row> order =
        Comparator.comparingInt(Row::key)
            .thenComparingInt(row -> reversed ? -row.table : row.table);
    rows.sort(order);
    int offset = random.nextInt(size + 20);
    ListTables lists = lists(rows, tables);

    // As after the rank index: the start is a key with a known number of rows before it.
    int from =
        random.nextBoolean() || offset >= size ? -1 : random.nextInt(rows.get(offset).key + 1);
    long before = rows.stream().filter(row -> row.key < from).count();
    Position<Integer> start = new Position<>(from < 0 ? null : from, offset - before);

    // As the arms of a UNION ALL, of which one may have all the tables.
    int split = 1 + random.nextInt(tables);
    SortedTables<Integer> arms =
        new ChainedTables<>(List.of(lists.slice(0, split), lists.slice(split, tables)));

    List<Row> page =
        new Prober<>(arms, random.nextInt(30))
            .advance(start)
            .result()
            .flatMap(near -> PageBoundary.find(arms, near, count, reversed).result())
            .map(cut -> fetch(lists, cut, order))
            .orElse(List.of());

    assertThat(page).isEqualTo(rows.stream().skip(offset).limit(count).toList());
  }

  /** Keys are numbers of buckets here. The run's ends fall on and beside those of wider buckets. */
  @Property(seed = "20130102", tries = 1500)
  void theRankIndexFindsBothEndsOfThePage(
      @ForAll long seed,
      @ForAll Layout layout,
      @ForAll @IntRange(min = 1, max = 12) int tables,
      @ForAll @IntRange(max = 1500) int size,
      @ForAll @IntRange(min = 1, max = 40) int count,
      @ForAll boolean descending) {
    Random random = new Random(seed);
    int spread = List.of(1, 7, 64, 4096).get(random.nextInt(4));
    int first = edge(random, size * spread / 4);
    long last =
        random.nextBoolean() ? RankSearch.LAST_BUCKET : first + edge(random, size * spread / 2);
    List<Row> all =
        rows(random, layout, tables, size, 1 + random.nextInt(3)).stream()
            .map(row -> new Row(row.key * spread, row.table))
            .toList();
    ListLevels levels = new ListLevels(all.stream().map(Row::key).toList());
    RankSearch.Memory memory = new MapMemory();
    // What is remembered may be of these rows, of others, or missing.
    List<Integer> earlier = all.stream().map(Row::key).skip(size / 3L * random.nextInt(3)).toList();
    for (int i = random.nextInt(4); i > 0; i--) {
      new RankSearch(new ListLevels(earlier), memory, first, last, descending)
          .find(random.nextInt(size + 1));
    }
    RankSearch descent = new RankSearch(levels, memory, first, last, descending);
    int sign = descending ? -1 : 1;
    Comparator<Row> order =
        Comparator.comparingInt(Row::key).thenComparingInt(row -> sign * row.table);
    List<Row> run =
        all.stream()
            .filter(row -> row.key >= first && row.key <= last)
            .map(row -> new Row(sign * row.key, row.table))
            .sorted(order)
            .toList();
    int offset = random.nextInt(run.size() + 1);
    descent.anticipate(offset, count);

    assertThat(descent.rows(offset).result()).isBetween((long) offset, (long) run.size());
    assertThat(descent.rows(Long.MAX_VALUE).result()).isEqualTo(run.size());
    assertThat(descent.find(run.size()).result()).isEmpty();
    if (offset < run.size()) {
      RankSearch.Place start = descent.find(offset).result().orElseThrow();
      RankSearch.Place stop =
          descent.find(Math.min(run.size(), offset + count) - 1).result().orElseThrow();
      ListTables lists =
          lists(run.stream().filter(row -> row.key <= sign * stop.bucket()).toList(), tables);
      Position<Integer> near =
          new Position<>(sign * (int) start.bucket(), offset - start.rowsBefore());
      PageBoundary<Integer> cut =
          PageBoundary.find(lists, near, count, descending).result().orElseThrow();
      assertThat(near.from()).isEqualTo(run.get(offset).key);
      assertThat(fetch(lists, cut, order))
          .isEqualTo(run.stream().skip(offset).limit(count).toList());
    }
    // Two wrong guesses, the top level, and three more for each end of the page.
    assertThat(levels.reads()).isLessThanOrEqualTo(9);
  }

  @Example
  void aWayThatWasTakenBeforeIsOneRound() {
    List<Integer> buckets = IntStream.range(0, 5_000).map(i -> i * 199).boxed().toList();
    RankSearch.Memory memory = new MapMemory();
    List<Integer> reads = new ArrayList<>();
    for (int offset : List.of(2_500, 2_501)) {
      ListLevels levels = new ListLevels(buckets);
      RankSearch descent = new RankSearch(levels, memory, 0, RankSearch.LAST_BUCKET, false);
      descent.anticipate(offset, 1);
      assertThat(descent.find(offset).result())
          .contains(new RankSearch.Place(offset * 199L, offset, 1));
      reads.add(levels.reads());
    }
    assertThat(reads).containsExactly(4, 1);
  }

  @Example
  void newRowsAtTheHeadOfAListCostOneMoreRoundOnce() {
    RankSearch.Memory memory = new MapMemory();
    List<Integer> reads = new ArrayList<>();
    for (int rows : List.of(5_000, 5_000, 5_030, 5_030, 5_031)) {
      ListLevels levels = new ListLevels(IntStream.range(0, rows).boxed().toList());
      RankSearch descent = new RankSearch(levels, memory, 0, RankSearch.LAST_BUCKET, true);
      descent.anticipate(2_500, 1);
      assertThat(descent.find(2_500).result())
          .contains(new RankSearch.Place(rows - 2_501, 2_500, 1));
      reads.add(levels.reads());
    }
    assertThat(reads).containsExactly(4, 1, 2, 1, 1);
  }

  @Example
  void aListThatHasComeToRestIsExpectedWhereItIs() {
    RankSearch.Memory memory = new MapMemory();
    List<Boolean> guessed = new ArrayList<>();
    for (int rows : List.of(5_000, 5_000, 5_030, 5_030, 5_030)) {
      ListLevels levels = new ListLevels(IntStream.range(0, rows).boxed().toList());
      RankSearch descent = new RankSearch(levels, memory, 0, RankSearch.LAST_BUCKET, true);
      descent.anticipate(2_500, 1);
      RankSearch.Place place = descent.find(2_500).result().orElseThrow();
      guessed.add(new RankSearch.Ends(place, place).equals(descent.expected()));
    }
    assertThat(guessed).containsExactly(false, true, false, false, true);
  }

  private static final class MapMemory implements RankSearch.Memory {
    private final Map<List<BucketRange>, NavigableMap<Long, Long>> seen = new HashMap<>();
    private long drift;
    private boolean atRest = true;

    @Override
    public long drift() {
      return drift;
    }

    @Override
    public void noteDrift(long rows) {
      atRest = rows == 0 || rows == drift;
      drift = rows;
    }

    @Override
    public boolean isAtRest() {
      return atRest;
    }

    @Override
    public NavigableMap<Long, Long> recall(List<BucketRange> stretches) {
      return seen.get(stretches);
    }

    @Override
    public void note(List<BucketRange> stretches, NavigableMap<Long, Long> counts) {
      seen.put(stretches, counts);
    }
  }

  private static int edge(Random random, int most) {
    int width = 1 << (6 * random.nextInt(4));
    return Math.max(0, random.nextInt(most + 1) / width * width + random.nextInt(3) - 1);
  }

  @Example
  void takesFewRoundsHoweverRowsAreDealt() {
    Random random = new Random(7);
    for (Layout layout : List.of(Layout.EVEN, Layout.SKEWED, Layout.RANGES)) {
      List<Row> rows = rows(random, layout, 8, 40_000, 1);
      for (int offset = 1_000; offset < rows.size(); offset += 3_700) {
        ListTables lists = lists(rows, 8);
        Position<Integer> near =
            new Prober<>(lists, 150).advance(new Position<>(null, offset)).result().orElseThrow();
        assertThat(near.skip()).isLessThanOrEqualTo(150);
        assertThat(lists.rounds())
            .as("rounds for %s at %d", layout, offset)
            .isLessThanOrEqualTo(16);
      }
    }
  }

  private static List<Row> fetch(
      ListTables lists, PageBoundary<Integer> cut, Comparator<Row> order) {
    return IntStream.range(0, lists.size())
        .boxed()
        .flatMap(
            table ->
                lists
                    .from(table, cut.start().from())
                    .limit(cut.rows().get(table))
                    .map(key -> new Row(key, table)))
        .sorted(order)
        .skip(cut.start().skip())
        .toList();
  }

  private static List<Row> rows(
      Random random, Layout layout, int tables, int size, int keysPerValue) {
    List<Row> rows = new ArrayList<>();
    int table = 0;
    for (int i = 0; i < size; i++) {
      table =
          switch (layout) {
            case EVEN -> random.nextInt(tables);
            case SKEWED -> (int) (Math.pow(random.nextDouble(), 6) * tables);
            case RANGES -> i * tables / size;
            case BURSTS -> random.nextInt(60) == 0 ? random.nextInt(tables) : table;
          };
      rows.add(new Row(i / keysPerValue, table));
    }
    return rows;
  }

  private static ListTables lists(List<Row> rows, int tables) {
    return new ListTables(
        IntStream.range(0, tables)
            .mapToObj(
                table -> rows.stream().filter(row -> row.table == table).map(Row::key).toList())
            .toList());
  }
}
