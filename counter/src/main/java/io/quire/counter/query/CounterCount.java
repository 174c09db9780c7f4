package io.quire.counter.query;

import io.quire.counter.rank.Descent;
import io.quire.counter.rank.RankOrder;
import io.quire.counter.rank.TreeView;
import io.quire.counter.store.CounterTable;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.Catalog;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.LogicalResult;
import io.quire.router.engine.Operator;
import io.quire.router.engine.OptimisticSnapshotRead;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.schema.Column;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** A count of rows, from the counters. A table whose counter cannot answer is scanned. */
record CounterCount(Scan scan, Coverage coverage, RankHints hints) implements Operator {
  /**
   * What the first round has found.
   *
   * @param counted the positions of the tables that counters answer for
   * @param small those of the others in which an index finds the few rows that can count
   * @param rows gives those of the counted tables, or nothing if their counters do not add up
   */
  private record Found(
      Set<Integer> counted, Set<Integer> small, Supplier<Future<OptionalLong>> rows) {
    static final Found NOTHING = of(Set.of(), Set.of(), 0);

    static Found of(Set<Integer> counted, Set<Integer> small, long rows) {
      return new Found(counted, small, () -> Future.succeededFuture(OptionalLong.of(rows)));
    }
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return OptimisticSnapshotRead.run(
        scan,
        execution,
        sink,
        (connections, rows, sound) -> {
          Future<LogicalResult> result =
              LogicalResult.described(scan, execution, connections, rows);
          Future<Found> found = find(connections, execution).map(each -> admitted(each, execution));
          return Future.join(result, found, sound)
              .compose(ignored -> add(found.result(), connections, execution, result.result()));
        });
  }

  /** The rows that meet the filter, whatever the query selects. Empty if that would take a scan. */
  Future<OptionalLong> total(Connections connections, Execution execution) {
    return find(connections, execution)
        .compose(
            found -> {
              List<TableShard> rest = over(table -> !found.counted.contains(table)).parts();
              if (!rest.stream().allMatch(part -> found.small.contains(part.position()))) {
                return Future.succeededFuture(OptionalLong.empty());
              }
              Future<OptionalLong> counted = found.rows.get();
              Future<List<Long>> few = Steps.together(rest, part -> countRows(part, connections));
              return Future.join(counted, few)
                  .map(
                      ignored ->
                          counted.result().stream()
                              .map(rows -> few.result().stream().reduce(rows, Long::sum))
                              .findAny());
            });
  }

  private Future<Long> countRows(TableShard part, Connections connections) {
    return connections
        .to(part.server())
        .rows(scan.from(scan.selecting("COUNT(*)"), part, "", false).build())
        .map(rows -> rows.get(0).number(0));
  }

  private Found admitted(Found found, Execution execution) {
    execution.admit(over(table -> !found.counted.contains(table) && !found.small.contains(table)));
    return found;
  }

  private Future<Ok> add(
      Found found, Connections connections, Execution execution, LogicalResult result) {
    long[] totals = new long[scan.select().items().size()];
    ScanCount rest = new ScanCount(over(table -> !found.counted.contains(table)));
    Future<OptionalLong> counted = found.rows.get();
    Future<Ok> scanned = rest.addTo(totals, connections, result);
    return Future.join(counted, scanned)
        .compose(
            ignored -> {
              if (counted.result().isEmpty()) {
                return add(admitted(Found.NOTHING, execution), connections, execution, result);
              }
              Arrays.setAll(totals, item -> totals[item] + counted.result().getAsLong());
              return Future.succeededFuture(rest.emit(totals, result, scanned.result()));
            });
  }

  private Future<Found> find(Connections connections, Execution execution) {
    RankOrder order = coverage.rangeOrder();
    if (order != null) {
      RankReader reader =
          new RankReader(scan, coverage, order, connections, execution.catalog(), hints);
      return coverage.window(connections, order).compose(window -> inTrees(reader, window));
    }
    return testsGroups()
        ? inGroups(connections, execution.catalog())
        : ofAllRows().readTrusted(connections, execution.catalog()).map(CounterCount::inHeaders);
  }

  private boolean testsGroups() {
    return !coverage.groupColumns().isEmpty();
  }

  private CounterStatements ofAllRows() {
    return new CounterStatements(
        scan,
        (sql, part) ->
            sql.add("SELECT " + part.position() + ", COALESCE(SUM(" + CounterTable.ROWS + "), 0)")
                .add(CounterStatements.fromCounter(scan, part))
                .add(" WHERE " + CounterTable.KIND + " >= " + CounterTable.HEADER),
        true);
  }

  private static Found inHeaders(Map<Integer, List<TextRow>> tables) {
    long rows = tables.values().stream().mapToLong(own -> own.get(0).number(1)).sum();
    return Found.of(tables.keySet(), Set.of(), rows);
  }

  private Future<Found> inGroups(Connections connections, Catalog catalog) {
    GroupTotals groups = new GroupTotals(scan, coverage);
    return groups
        .read(List.of(), connections, catalog)
        .map(
            totals -> {
              Set<Integer> counted = new HashSet<>();
              Set<Integer> small = new HashSet<>();
              long rows = 0;
              for (TableShard part : scan.parts()) {
                GroupTotals.Total total = totals.get(part.position());
                if (total != null && total.complete()) {
                  counted.add(part.position());
                  rows += total.rows();
                } else if (total != null && groups.isSmall(total, part)) {
                  small.add(part.position());
                }
              }
              return Found.of(counted, small, rows);
            });
  }

  private static Future<Found> inTrees(RankReader reader, Coverage.Window window) {
    if (window.isEmpty()) {
      return Future.succeededFuture(Found.NOTHING);
    }
    Supplier<Future<OptionalLong>> rows =
        () ->
            reader
                .clip(window.from(), window.before())
                .map(
                    ignored ->
                        reader.isSound()
                            ? OptionalLong.of(
                                reader.views().values().stream().mapToLong(TreeView::rows).sum())
                            : OptionalLong.empty());
    return reader
        .open(true, Descent.toBoundaries(window.from(), window.before())::run)
        .map(
            ignored -> {
              Set<Integer> counted = new HashSet<>(CounterStatements.positions(reader.small()));
              counted.addAll(CounterStatements.positions(reader.views().keySet()));
              return new Found(counted, Set.of(), rows);
            });
  }

  @Override
  public Future<Boolean> isInstant(Execution execution) {
    return find(execution).map(found -> found.counted.size() == scan.parts().size());
  }

  private Future<Found> find(Execution execution) {
    return execution.read(scan, connections -> find(connections, execution));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return find(execution)
        .compose(
            found ->
                new ScanCount(over(table -> !found.counted.contains(table)))
                    .describe(execution)
                    .map(
                        scanned -> {
                          if (found.counted.isEmpty()) {
                            return scanned;
                          }
                          ExplainNode counted = describe(over(found.counted::contains).parts());
                          return scanned.children().isEmpty()
                              ? counted
                              : new ExplainNode("Sum", List.of(counted, scanned));
                        }));
  }

  private ExplainNode describe(List<TableShard> parts) {
    String title = "CounterCount " + scan.table().name();
    Column range = coverage.rangeColumn();
    if (range != null) {
      return new ExplainNode(
          title, List.of(ExplainNode.of("rank index on " + range.name(), parts)));
    }
    CounterStatements first =
        testsGroups() ? new GroupTotals(scan, coverage).statements() : ofAllRows();
    return new ExplainNode(title, first.describe(parts));
  }

  private Scan over(Predicate<Integer> positions) {
    return scan.over(
        scan.parts().stream().filter(part -> positions.test(part.position())).toList());
  }
}
