package io.quire.bench;

import java.util.Arrays;
import java.util.List;
import java.util.function.LongPredicate;
import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;

/**
 * One list of {@link Sales}, greatest first.
 *
 * @param index the one that gives its rows in order
 * @param value what it sorts by before the id
 * @param speedUp how many times as fast as ShardingSphere-JDBC its pages should be
 */
record SalesList(
    String name,
    String filter,
    String order,
    String index,
    LongPredicate holds,
    LongUnaryOperator value,
    int speedUp) {
  private static final String NEWEST = "create_time DESC, id DESC";

  static final List<SalesList> ALL =
      List.of(
          new SalesList("by time", "", NEWEST, "by_time", id -> true, Sales::second, 10_000),
          new SalesList("by id", "", "id DESC", "PRIMARY", id -> true, id -> 0, 10_000),
          new SalesList(
              "by amount",
              "",
              "amount DESC, id DESC",
              "by_amount",
              id -> true,
              Sales::cents,
              10_000),
          new SalesList(
              "the large tenant by time",
              " WHERE merchant_id = " + Sales.LARGE_MERCHANT,
              NEWEST,
              "by_merchant",
              id -> Sales.merchant(id) == Sales.LARGE_MERCHANT,
              Sales::second,
              500));

  /**
   * A page as it was given while rows came in.
   *
   * @param surely all ids up to this one were there when it was asked for
   * @param perhaps no id beyond this one was there when it was given
   */
  record Page(long offset, List<String> rows, long surely, long perhaps) {}

  String page(long offset) {
    return select("", Long.toString(offset));
  }

  String select(String hint, String offset) {
    return "SELECT * FROM orders"
        + hint
        + filter
        + " ORDER BY "
        + order
        + " LIMIT "
        + offset
        + ", "
        + Pages.ROWS;
  }

  /** Fails unless each page is right for some of the rows that were on their way. */
  void check(List<Page> pages, long loaded) {
    long last = pages.stream().mapToLong(Page::perhaps).max().orElse(loaded);
    long[] old = keys(1, loaded).sorted().toArray();
    long[] added = keys(loaded + 1, last).sorted().toArray();
    for (Page page : pages) {
      String what = "The page " + name + " at offset " + page.offset;
      Answers.requireEqual(what + ", in its length,", page.rows.size(), Pages.ROWS);
      long[] ids =
          page.rows.stream()
              .mapToLong(row -> Long.parseLong(row.substring(0, row.indexOf('\t'))))
              .toArray();
      long high = key(ids[0]);
      long low = key(ids[ids.length - 1]);
      long[] given = LongStream.of(ids).sorted().toArray();
      List<String> expected =
          LongStream.concat(between(old, low, high), between(added, low, high))
              .filter(key -> id(key) <= page.surely || Arrays.binarySearch(given, id(key)) >= 0)
              .map(key -> -key)
              .sorted()
              .mapToObj(key -> String.join("\t", Sales.values(id(-key))))
              .toList();
      Answers.requireEqual(what, page.rows, expected);

      long fewest = (long) old.length - place(old, high + 1);
      long most = fewest;
      for (int i = place(added, high + 1); i < added.length; i++) {
        fewest += id(added[i]) <= page.surely ? 1 : 0;
        most += id(added[i]) <= page.perhaps ? 1 : 0;
      }
      Answers.requireEqual(
          what + ", in its place,", Math.max(fewest, Math.min(most, page.offset)), page.offset);
    }
  }

  private LongStream keys(long firstId, long lastId) {
    return LongStream.rangeClosed(firstId, lastId).filter(holds).map(this::key);
  }

  private long key(long id) {
    return (value.applyAsLong(id) << Integer.SIZE) | id;
  }

  private static long id(long key) {
    return Integer.toUnsignedLong((int) key);
  }

  private static LongStream between(long[] keys, long low, long high) {
    int from = place(keys, low);
    return Arrays.stream(keys, from, Math.max(from, place(keys, high + 1)));
  }

  /** How many keys are less. */
  private static int place(long[] keys, long key) {
    int found = Arrays.binarySearch(keys, key);
    return found >= 0 ? found : -found - 1;
  }
}
