package io.quire.counter;

import io.quire.router.catalog.Part;
import io.quire.router.exec.Description;
import io.quire.router.exec.Execution;
import io.quire.router.exec.LogicalResult;
import io.quire.router.exec.Operator;
import io.quire.router.exec.Scan;
import io.quire.router.exec.ScanCount;
import io.quire.router.txn.Connections;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** A count of all rows, from the counters. A table whose counter is not ready is scanned. */
record CounterCount(Scan scan) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return execution.read(
        scan,
        connections -> {
          Future<LogicalResult> result =
              LogicalResult.described(scan, execution, connections, sink);
          Future<Map<Integer, SnapshotCounts.Ready>> ready =
              new SnapshotCounts(scan, connections).ready();
          return Future.join(result, ready)
              .compose(ignored -> add(ready.result(), connections, result.result()));
        });
  }

  private Future<Ok> add(
      Map<Integer, SnapshotCounts.Ready> ready, Connections connections, LogicalResult result) {
    long[] totals = new long[scan.select().items().size()];
    Arrays.fill(totals, ready.values().stream().mapToLong(SnapshotCounts.Ready::rows).sum());
    ScanCount rest = new ScanCount(scan.over(parts(ready, false)));
    return rest.addTo(totals, connections, result).map(ok -> rest.emit(totals, result, ok));
  }

  @Override
  public Future<Boolean> isInstant(Execution execution) {
    return ready(execution).map(ready -> ready.size() == scan.parts().size());
  }

  private Future<Map<Integer, SnapshotCounts.Ready>> ready(Execution execution) {
    return execution.read(scan, connections -> new SnapshotCounts(scan, connections).ready());
  }

  @Override
  public Future<Description> describe(Execution execution) {
    String name = scan.table().name();
    return ready(execution)
        .map(
            ready -> {
              Description scanned = Description.of("ScanCount " + name, parts(ready, false));
              Description counted = Description.of("CounterCount " + name, parts(ready, true));
              if (ready.isEmpty() || scanned.children().isEmpty()) {
                return ready.isEmpty() ? scanned : counted;
              }
              return new Description("Sum", List.of(counted, scanned));
            });
  }

  private List<Part> parts(Map<Integer, SnapshotCounts.Ready> ready, boolean counted) {
    return scan.parts().stream()
        .filter(part -> ready.containsKey(part.position()) == counted)
        .toList();
  }
}
