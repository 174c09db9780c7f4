package io.quire.pager;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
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
