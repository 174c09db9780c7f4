package io.quire.counter.fold;

import static io.quire.counter.store.CounterTable.FAMILY;
import static io.quire.counter.store.CounterTable.ROWS;
import static io.quire.counter.store.CounterTable.SCOPE;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.router.metadata.AdminConnection.Row;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/** What one round of folding does for one scoped column: its scopes, and its family of groups. */
final class ScopedColumn {
  private static final long NONE = -1;

  /** A value without a scope is counted in the table about once for so many new rows. */
  private static final int ROWS_PER_SAMPLE = 64;

  private static final int MOST_SAMPLES = 100;

  /** The deltas of one value. */
  private static final class Value {
    final String text;
    final List<KeyedDelta> deltas = new ArrayList<>();
    long rows;
    long scope = NONE;
    long block = NONE;

    Value(String text) {
      this.text = text;
    }
  }

  private final Snapshot snapshot;
  private final CountedColumn column;
  private final Map<String, Value> values = new LinkedHashMap<>();
  private final Set<Long> dropped = new HashSet<>();
  private boolean partial;

  /**
   * @param place among the scoped columns
   */
  ScopedColumn(Snapshot snapshot, CountedColumn column, int place, List<KeyedDelta> deltas) {
    this.snapshot = snapshot;
    this.column = column;
    this.partial = snapshot.header().isPartial(column.family());
    boolean anyTooLong = false;
    for (KeyedDelta delta : deltas) {
      String text = delta.read().value(place);
      String found = delta.read().scope(place);
      if (text.equals(CountedColumn.TOO_LONG)) {
        anyTooLong = true;
        if (found != null) {
          dropped.add(Long.parseLong(found));
        }
        continue;
      }
      Value value = values.computeIfAbsent(text, Value::new);
      if (value.deltas.isEmpty() && found != null) {
        String[] ids = found.split(",", -1);
        value.scope = Long.parseLong(ids[0]);
        value.block = ids.length > 1 ? Long.parseLong(ids[1]) : NONE;
      }
      value.deltas.add(delta);
      value.rows += delta.counts().total();
    }
    partial |= anyTooLong;
    if (!partial) {
      giveEachAScope();
    }
    removeDroppedTrees();
  }

  String name() {
    return column.name();
  }

  boolean isPartial() {
    return partial;
  }

  /** Or, if that would make too many, drops the small ones and leaves the column partial. */
  private void giveEachAScope() {
    List<Value> lacking = lackingScope();
    if (lacking.isEmpty()) {
      return;
    }
    StoredCounter counter = snapshot.counter();
    List<Row> scopes =
        snapshot
            .shard()
            .rows(
                "SELECT %s, SUM(%s) FROM %s WHERE %s = %s GROUP BY 1"
                    .formatted(SCOPE, ROWS, counter.groupsSql(), FAMILY, column.family()));
    if (scopes.size() + lacking.size() > StoredCounter.MOST_COMPLETE_SCOPES) {
      becomePartial(scopes);
      return;
    }
    Map<String, String> firstEqual =
        column.firstEqual(snapshot.shard(), lacking.stream().map(value -> value.text).toList());
    Map<String, Long> fresh = new HashMap<>();
    for (Value value : lacking) {
      value.scope =
          fresh.computeIfAbsent(requireNonNull(firstEqual.get(value.text)), first -> newScope());
    }
  }

  private long newScope() {
    int orders = snapshot.counter().orders().size();
    return orders == 0 ? snapshot.nodes().allocate(1) : snapshot.nodes().allocateRoots(orders);
  }

  private void becomePartial(List<Row> scopes) {
    partial = true;
    scopes.stream()
        .filter(scope -> scope.number(1) < StoredCounter.LARGE_VALUE_ROWS)
        .forEach(scope -> dropped.add(scope.number(0)));
  }

  private void removeDroppedTrees() {
    List<Long> roots =
        dropped.stream()
            .flatMap(scope -> Tree.of(snapshot.counter(), scope, column, "").stream())
            .map(Tree::root)
            .toList();
    snapshot.nodes().removeTrees(roots);
    for (Value value : values.values()) {
      value.scope = dropped.contains(value.scope) ? NONE : value.scope;
    }
  }

  private List<Value> lackingScope() {
    return values.values().stream().filter(value -> value.scope == NONE).toList();
  }

  /** Adds each scope that has deltas. */
  void listScopes(Map<Long, FoldRound.Scope> scopes) {
    for (Value value : values.values()) {
      if (value.scope != NONE) {
        scopes
            .computeIfAbsent(
                value.scope,
                id ->
                    new FoldRound.Scope(
                        Tree.of(snapshot.counter(), id, column, value.text), new ArrayList<>()))
            .deltas()
            .addAll(value.deltas);
      }
    }
  }

  /** What to add to its groups. */
  List<String> groupRows() {
    List<String> rows = new ArrayList<>();
    for (Value value : values.values()) {
      if (value.scope != NONE) {
        Totals added = new Totals();
        value.deltas.forEach(delta -> added.add(delta.counts()));
        long block =
            value.block == NONE ? snapshot.nodes().allocate(Combinations.MOST) : value.block;
        rows.addAll(
            snapshot
                .combinations()
                .valueRows(column.family(), block, value.scope, added, column, value.text));
      }
    }
    return rows;
  }

  void deleteDroppedGroups(Statements transaction) {
    if (!dropped.isEmpty()) {
      transaction.add(
          "DELETE FROM %s WHERE %s = %s AND %s IN (%s)"
              .formatted(
                  snapshot.counter().groupsSql(),
                  FAMILY,
                  column.family(),
                  SCOPE,
                  StoredCounter.listed(dropped)));
    }
  }

  /** Some values that have no scope, and have become large. */
  List<String> largeValues() {
    List<Value> sampled =
        lackingScope().stream()
            .filter(value -> value.rows > ThreadLocalRandom.current().nextInt(ROWS_PER_SAMPLE))
            .sorted(Comparator.comparingLong(value -> -value.rows))
            .limit(MOST_SAMPLES)
            .toList();
    String source =
        sampled.isEmpty() ? null : snapshot.indexes().sourceFor(snapshot.shard(), column);
    if (source == null) {
      return sampled.stream()
          .filter(value -> value.rows >= StoredCounter.LARGE_VALUE_ROWS)
          .map(value -> value.text)
          .toList();
    }
    String sql =
        IntStream.range(0, sampled.size())
            .mapToObj(
                i ->
                    "(SELECT %s FROM %s WHERE %s LIMIT 1 OFFSET %s)"
                        .formatted(
                            i,
                            source,
                            column.amongSql("t.", List.of(sampled.get(i).text)),
                            StoredCounter.LARGE_VALUE_ROWS - 1))
            .collect(joining(" UNION ALL "));
    return snapshot.shard().rows(sql).stream()
        .map(row -> sampled.get((int) row.number(0)).text)
        .toList();
  }
}
