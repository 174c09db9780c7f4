package io.quire.counter.query;

import io.quire.counter.query.SnapshotCounts.Usable;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.LogicalResult;
import io.quire.router.engine.Operator;
import io.quire.router.engine.OptimisticSnapshotRead;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** A count of rows, from the counters. A table whose counter cannot answer is scanned. */
record CounterCount(Scan scan, OldCoverage coverage) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return OptimisticSnapshotRead.run(
        scan,
        execution,
        sink,
        (connections, rows, sound) -> {
          SnapshotCounts counts =
              new SnapshotCounts(scan, coverage, connections, execution.catalog());
          Future<LogicalResult> result =
              LogicalResult.described(scan, execution, connections, rows);
          Future<Usable> usable = counts.usable(false).map(found -> admitted(found, execution));
          return Future.join(result, usable, sound)
              .compose(ignored -> add(usable.result(), counts, connections, result.result()));
        });
  }

  private Usable admitted(Usable usable, Execution execution) {
    execution.admit(scan.over(parts(usable, false)));
    return usable;
  }

  private Future<Ok> add(
      Usable usable, SnapshotCounts counts, Connections connections, LogicalResult result) {
    long[] totals = new long[scan.select().items().size()];
    ScanCount rest = new ScanCount(scan.over(parts(usable, false)));
    Future<Map<String, Long>> counted = counts.count(usable, "");
    Future<Ok> scanned = rest.addTo(totals, connections, result);
    return Future.join(counted, scanned)
        .map(
            ignored -> {
              long rows = counted.result().values().stream().mapToLong(Long::longValue).sum();
              Arrays.setAll(totals, item -> totals[item] + rows);
              return rest.emit(totals, result, scanned.result());
            });
  }

  @Override
  public Future<Boolean> isInstant(Execution execution) {
    return usable(execution).map(usable -> usable.parts().size() == scan.parts().size());
  }

  private Future<Usable> usable(Execution execution) {
    return execution.read(
        scan,
        connections ->
            new SnapshotCounts(scan, coverage, connections, execution.catalog()).usable(false));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    String name = scan.table().name();
    return usable(execution)
        .compose(
            usable ->
                new ScanCount(scan.over(parts(usable, false)))
                    .describe(execution)
                    .map(
                        scanned -> {
                          if (usable.parts().isEmpty()) {
                            return scanned;
                          }
                          ExplainNode counted =
                              SnapshotCounts.describe(
                                  "CounterCount " + name,
                                  scan.over(parts(usable, true)),
                                  coverage,
                                  false);
                          return scanned.children().isEmpty()
                              ? counted
                              : new ExplainNode("Sum", List.of(counted, scanned));
                        }));
  }

  private List<TableShard> parts(Usable usable, boolean counted) {
    Set<Integer> positions =
        usable.parts().stream().map(TableShard::position).collect(Collectors.toSet());
    return scan.parts().stream()
        .filter(part -> positions.contains(part.position()) == counted)
        .toList();
  }
}
