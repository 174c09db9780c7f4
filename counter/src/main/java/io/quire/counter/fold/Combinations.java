package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.COMBINATION;
import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.ID;
import static io.quire.counter.store.CounterTable.ROWS;
import static java.util.stream.Collectors.joining;

import io.quire.counter.rank.Counts;
import io.quire.counter.store.Header;
import io.quire.router.metadata.AdminConnection;
import io.quire.router.metadata.AdminConnection.Row;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The combinations of a counter's combined columns, and their numbers. A combination's text is its
 * values with commas between them.
 *
 * <p>The whole table, and each value of a scoped column, has a block of {@link #MOST} ids for its
 * groups. So a group can be written without knowing whether it exists.
 */
final class Combinations {
  static final int MOST = 256;

  /** The counter must be built again, with one more column scoped. */
  static final class TooMany extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final String widest;

    TooMany(String widest) {
      super("Column " + widest + " has too many or too long values to be combined with others");
      this.widest = widest;
    }

    String widest() {
      return widest;
    }
  }

  private final StoredCounter counter;
  private final List<CountedColumn> combined;
  private final Map<String, Integer> numbers = new HashMap<>();
  private final List<String> texts = new ArrayList<>();

  /** The whole table's rows as they were read. */
  private final Totals read = new Totals();

  /** How many of them have a group in the whole table's family, from this id on. */
  private int stored;

  private long firstId = -1;

  Combinations(StoredCounter counter, List<String> scoped) {
    this.counter = counter;
    this.combined =
        counter.countBy().stream().filter(column -> !scoped.contains(column.name())).toList();
  }

  static Combinations read(AdminConnection shard, StoredCounter counter, Header header) {
    Combinations found = new Combinations(counter, header.scoped());
    if (!counter.hasGroups()) {
      found.numberOf("");
      return found;
    }
    for (Row row :
        shard.rows(
            "SELECT %s, %s, %s, %s FROM %s AS g WHERE %s = %s ORDER BY 2"
                .formatted(
                    found.sql("g."),
                    COMBINATION,
                    ID,
                    ROWS,
                    counter.groupsSql(),
                    FAMILY,
                    Header.WHOLE_TABLE))) {
      if (found.numberOf(row.text(0)) != row.number(1)) {
        throw new IllegalStateException("Some of its groups are missing. Run recount.");
      }
      found.firstId = row.number(2) - row.number(1);
      found.read.add((int) row.number(1), row.number(3));
    }
    found.stored = found.texts.size();
    return found;
  }

  /** SQL for the text of a row's combination. */
  String sql(String prefix) {
    return combined.isEmpty()
        ? "''"
        : combined.stream()
            .map(column -> column.valueSql(prefix))
            .collect(joining(", ", "CONCAT_WS(',', ", ")"));
  }

  /** A new combination gets the next number. */
  int numberOf(String text) {
    Integer known = numbers.get(text);
    if (known != null) {
      return known;
    }
    int tooLong = List.of(valuesOf(text)).indexOf(CountedColumn.TOO_LONG);
    if (tooLong >= 0) {
      throw new TooMany(combined.get(tooLong).name());
    }
    if (texts.size() == MOST) {
      throw new TooMany(widest().name());
    }
    numbers.put(text, texts.size());
    texts.add(text);
    return texts.size() - 1;
  }

  String textOf(int number) {
    return texts.get(number);
  }

  Counts rowsWhenRead() {
    return read.counts();
  }

  private CountedColumn widest() {
    return combined.get(
        IntStream.range(0, combined.size())
            .boxed()
            .max(
                Comparator.comparingLong(
                    place -> texts.stream().map(text -> valuesOf(text)[place]).distinct().count()))
            .orElseThrow());
  }

  private static String[] valuesOf(String text) {
    return text.split(",", -1);
  }

  /**
   * The whole table's groups that have these rows to add, or are new. From here on all count as
   * stored.
   *
   * @param allocate gives the first of so many fresh ids
   */
  List<String> wholeTableRows(int family, long scope, Counts added, IntToLongFunction allocate) {
    List<String> rows = new ArrayList<>();
    if (!counter.hasGroups()) {
      return rows;
    }
    long[] byNumber = new long[texts.size()];
    for (int i = 0; i < added.size(); i++) {
      byNumber[added.combination(i)] = added.rows(i);
    }
    for (int number = 0; number < texts.size(); number++) {
      if (number >= stored || byNumber[number] != 0) {
        firstId = firstId < 0 ? allocate.applyAsLong(MOST) : firstId;
        rows.add(groupRow(family, firstId, scope, number, byNumber[number], null, ""));
      }
    }
    stored = texts.size();
    return rows;
  }

  /**
   * The groups of one value of a scoped column, whose block of ids starts as given. Rows that
   * cancel out get a group too: they need not do so in each bucket, and readers take only those
   * combinations from a scope's trees that have one.
   */
  List<String> valueRows(
      int family, long blockId, long scope, Totals added, CountedColumn column, String value) {
    return added
        .combinations()
        .mapToObj(
            number -> groupRow(family, blockId, scope, number, added.rows(number), column, value))
        .toList();
  }

  private String groupRow(
      int family,
      long blockId,
      long scope,
      int number,
      long rows,
      @Nullable CountedColumn scoped,
      String value) {
    StringJoiner row = new StringJoiner(",", "(", ")");
    row.add(family + "," + (blockId + number) + "," + scope + "," + number + "," + rows);
    String[] values = valuesOf(texts.get(number));
    for (CountedColumn column : counter.countBy()) {
      int place = combined.indexOf(column);
      row.add(
          column.literal(
              place >= 0 ? values[place] : column.equals(scoped) ? value : CountedColumn.NULL));
    }
    return row.toString();
  }
}
