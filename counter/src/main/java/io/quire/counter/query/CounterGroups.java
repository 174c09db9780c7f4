package io.quire.counter.query;

import io.quire.counter.store.CountBy;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Scan;
import io.quire.router.schema.Column;
import io.vertx.core.Future;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Counts by {@code count_by} columns, from the counters: a row for each combination.
 *
 * @param plain scans instead, unless every table's counter can answer
 */
record CounterGroups(Scan scan, OldCoverage coverage, List<Column> by, Operator plain)
    implements Operator {
  private static final int NULL_VALUE = 0xfb;

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return execution
        .read(
            scan,
            connections ->
                count(new SnapshotCounts(scan, coverage, connections, execution.catalog())))
        .compose(
            counts ->
                counts.isPresent()
                    ? Future.succeededFuture(emit(counts.get(), sink))
                    : plain.run(execution, sink));
  }

  private Future<Optional<Map<String, Long>>> count(SnapshotCounts counts) {
    String keySql =
        by.isEmpty() && coverage.groups().isEmpty()
            ? ""
            : "CAST(CONVERT("
                + countBy().sql(SqlBuilder.quoted(scan.select().alias()) + ".")
                + " USING ascii) AS BINARY)";
    return counts
        .usable(!by.isEmpty())
        .compose(
            usable ->
                usable.parts().size() == scan.parts().size()
                    ? counts.count(usable, keySql).map(Optional::of)
                    : Future.succeededFuture(Optional.empty()));
  }

  private Ok emit(Map<String, Long> counts, RowSink sink) {
    CountBy countBy = countBy();
    List<Column> counted = scan.table().countBy();
    new TreeMap<>(counts)
        .forEach(
            (combination, rows) -> {
              if (rows > 0) {
                PayloadWriter row = new PayloadWriter();
                for (Column column : by) {
                  byte[] value = countBy.value(combination, counted.indexOf(column));
                  if (value == null) {
                    row.fixed(1, NULL_VALUE);
                  } else {
                    row.lengthEncodedBytes(value);
                  }
                }
                sink.row(row.bytes(TextRow.encode(List.of(rows))).build());
              }
            });
    return Ok.NOTHING;
  }

  private CountBy countBy() {
    return new CountBy(scan.table().countBy().stream().map(CountBy.Dimension::of).toList());
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return execution
        .read(
            scan,
            connections ->
                new SnapshotCounts(scan, coverage, connections, execution.catalog())
                    .usable(!by.isEmpty()))
        .compose(
            usable ->
                usable.parts().size() == scan.parts().size()
                    ? Future.succeededFuture(
                        SnapshotCounts.describe(
                            "CounterGroups " + scan.table().name(), scan, coverage, !by.isEmpty()))
                    : plain.describe(execution));
  }
}
