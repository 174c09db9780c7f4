package io.quire.counter.fold;

import static java.util.Objects.requireNonNull;

import io.quire.counter.rank.Counts;
import io.quire.counter.rank.RankOrder;
import io.quire.counter.store.Header;
import io.quire.router.metadata.AdminConnection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Makes the trees and groups of new scopes from the rows, with one sorted read for each order. */
final class ScopeLoader {
  /** Each has a tree under way in memory while its rows are read. */
  private static final int MOST_SCOPES_AT_ONCE = 500;

  private static final Duration BETWEEN_REPORTS = Duration.ofSeconds(10);

  private final AdminConnection shard;
  private final StoredCounter counter;
  private final FoldedRows rows;
  private final Combinations combinations;
  private final AsideWriter writer;
  private final OldCounts old;
  private final Consumer<String> report;
  private long reportedAt = System.nanoTime();

  /**
   * @param shard a connection that is free while the rows are read
   */
  ScopeLoader(
      AdminConnection shard,
      StoredCounter counter,
      FoldedRows rows,
      Combinations combinations,
      AsideWriter writer,
      OldCounts old,
      Consumer<String> report) {
    this.shard = shard;
    this.counter = counter;
    this.rows = rows;
    this.combinations = combinations;
    this.writer = writer;
    this.old = old;
    this.report = report;
  }

  /** Gives its rows. Its groups are left to {@link #finish}, when all combinations are known. */
  Counts loadWholeTable(long scope) {
    Totals total = new Totals();
    for (int number = 0; number < counter.scopeIds(); number++) {
      RankOrder order = order(number);
      if (order == null) {
        read(null, "''", "TRUE", "", row -> total.add(countsOf(row)));
        continue;
      }
      boolean first = number == 0;
      TreeLoader tree = new TreeLoader(order, writer::add);
      old.beginTree(number);
      read(
          order,
          "''",
          "TRUE",
          "",
          row -> {
            Counts counts = countsOf(row);
            tree.add(row.key(), counts);
            old.add(row);
            if (first) {
              total.add(counts);
            }
          });
      old.endTree();
      writer.put(scope + number, tree.finish());
    }
    old.compareWholeTable(total.counts(), combinations);
    return total.counts();
  }

  /**
   * @param firstEqual some values, each with the one that stands for all that are equal to it
   */
  void loadValues(CountedColumn column, Map<String, String> firstEqual) {
    List<String> values = firstEqual.values().stream().distinct().toList();
    for (int from = 0; from < values.size(); from += MOST_SCOPES_AT_ONCE) {
      int to = Math.min(values.size(), from + MOST_SCOPES_AT_ONCE);
      String task = " of values %s to %s of %s".formatted(from + 1, to, column.name());
      List<String> some = values.subList(from, to);
      // Only a partial column can have such a row, and there any value may go without a scope.
      if (!rows.spellsTooLong(column, some)) {
        loadSome(column, some, firstEqual, task);
      }
    }
  }

  void finish(long wholeTable, Counts added) {
    writer.addGroups(
        combinations.wholeTableRows(
            AsideWriter.ASIDE + Header.WHOLE_TABLE, wholeTable, added, writer::allocate));
  }

  private void loadSome(
      CountedColumn column, List<String> values, Map<String, String> firstEqual, String task) {
    Map<String, Long> scopes = new LinkedHashMap<>();
    values.forEach(value -> scopes.put(value, writer.allocate(counter.scopeIds())));
    Map<String, Totals> totals = new HashMap<>();
    Map<String, Long> scopeOf = new HashMap<>();
    for (int number = 0; number < counter.scopeIds(); number++) {
      RankOrder order = order(number);
      boolean first = number == 0;
      Map<Long, TreeLoader> trees = new HashMap<>();
      if (order != null) {
        scopes.values().forEach(scope -> trees.put(scope, new TreeLoader(order, writer::add)));
      }
      read(
          order,
          column.valueSql("t."),
          column.amongSql("t.", values),
          task,
          row -> {
            Counts counts = countsOf(row);
            long scope =
                scopeOf.computeIfAbsent(
                    row.value(), value -> findScope(column, value, scopes, firstEqual));
            if (order != null) {
              requireNonNull(trees.get(scope)).add(row.key(), counts);
            }
            if (first) {
              totals.computeIfAbsent(row.value(), value -> new Totals()).add(counts);
            }
          });
      long offset = number;
      // A value whose rows have gone gets no groups, and so no scope.
      trees.keySet().retainAll(Set.copyOf(scopeOf.values()));
      trees.forEach((scope, tree) -> writer.put(scope + offset, tree.finish()));
    }
    Map<String, Counts> counts = new HashMap<>();
    totals.forEach((value, total) -> counts.put(value, total.counts()));
    old.compareValues(column, values, counts, combinations);
    totals.forEach(
        (value, each) ->
            writer.addGroups(
                combinations.valueRows(
                    AsideWriter.ASIDE + column.family(),
                    writer.allocate(Combinations.MOST),
                    requireNonNull(scopeOf.get(value)),
                    each,
                    column,
                    value)));
  }

  /** Other spellings of a large value show only as its rows are read. */
  private long findScope(
      CountedColumn column,
      String value,
      Map<String, Long> scopes,
      Map<String, String> firstEqual) {
    String first = firstEqual.get(value);
    if (first == null) {
      List<String> candidates = new ArrayList<>(scopes.keySet());
      candidates.add(value);
      first = column.firstEqual(shard, candidates).get(value);
    }
    Long scope = scopes.get(first);
    if (scope == null) {
      throw new IllegalStateException(
          "The server compares the values of %s in %s inconsistently. Take it out of count_by."
              .formatted(column.name(), counter.table()));
    }
    return scope;
  }

  private @Nullable RankOrder order(int number) {
    return number < counter.orders().size() ? counter.orders().get(number) : null;
  }

  private Counts countsOf(FoldedRows.Signed row) {
    return Counts.of(combinations.numberOf(row.combination()), row.rows());
  }

  private void read(
      @Nullable RankOrder order,
      String valueSql,
      String condition,
      String task,
      Consumer<FoldedRows.Signed> visitor) {
    String what = " rows" + task + (order == null ? "" : " by " + order.first().name());
    long[] done = {0};
    rows.forEach(
        order,
        combinations.sql("t."),
        valueSql,
        condition,
        row -> {
          visitor.accept(row);
          if (++done[0] % 4_096 == 0
              && System.nanoTime() - reportedAt > BETWEEN_REPORTS.toNanos()) {
            reportedAt = System.nanoTime();
            report.accept(String.format(Locale.ROOT, "has read %,d%s", done[0], what));
          }
        });
  }
}
