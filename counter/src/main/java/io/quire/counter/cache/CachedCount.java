package io.quire.counter.cache;

import io.quire.counter.query.Versions;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.LogicalResult;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.engine.ScanCount;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;

/** A count that scans only the tables that have been written since it was last asked. */
record CachedCount(ScanCount plain, QueryCache cache) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    Scan scan = plain.scan();
    CacheKey subject = cache.subjects().of(CacheKey.Kind.COUNTS, scan, execution);
    if (subject == null) {
      return plain.run(execution, sink);
    }
    TableCounts counts = new TableCounts(cache.tiers(), subject, scan, execution);
    Future<?> asked =
        cache.tiers().usage().isFamiliar(subject)
            ? Future.succeededFuture()
            : counts.askRedis(true);
    return asked.compose(
        ignored ->
            execution.read(scan, connections -> count(counts, execution, connections, sink)));
  }

  private Future<Ok> count(
      TableCounts counts, Execution execution, Connections connections, RowSink sink) {
    Scan scan = plain.scan();
    long[] totals = new long[scan.select().items().size()];
    Future<LogicalResult> result = LogicalResult.described(scan, execution, connections, sink);
    Future<Map<Integer, String>> versions = Versions.read(scan, connections, execution.catalog());
    return Future.join(result, versions)
        .compose(
            ignored ->
                counts.addTo(
                    totals, versions.result(), cache.singleFlight(), connections, result.result()))
        .map(ok -> plain.emit(totals, result.result(), ok));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    Scan scan = plain.scan();
    return cache
        .versionedTables(CacheKey.Kind.COUNTS, scan, execution)
        .compose(
            tables ->
                plain
                    .describe(execution)
                    .map(
                        scanned ->
                            tables == 0
                                ? scanned
                                : new ExplainNode(
                                    "CachedCount " + scan.table().name(), List.of(scanned))));
  }
}
