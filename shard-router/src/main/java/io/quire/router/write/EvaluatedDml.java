package io.quire.router.write;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.TableShard;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One UPDATE or DELETE, row by row. All its rows are locked and copied before the first is written,
 * so that it meets none twice, wherever a step may move it. An UPDATE's are copied twice, at an odd
 * number and the next, and its SET runs on the even ones.
 */
final class EvaluatedDml {
  private final Dml dml;
  private final WriteBatch batch;
  private final TableCopy copy;
  private final WriteStep.Next next;
  private final List<Column> columns;
  private final WriteTotals totals;

  /** By the number of its last row in the copy, each physical table that has any. */
  private final NavigableMap<Long, TableShard> parts = new TreeMap<>();

  private long stored;
  private long read;
  private @Nullable Row before;

  EvaluatedDml(Dml dml, WriteBatch batch, TableCopy copy, WriteStep.Next next) {
    this.dml = dml;
    this.batch = batch;
    this.copy = copy;
    this.next = next;
    this.columns = batch.table().schema().columns();
    this.totals = new WriteTotals(dml.ignore());
  }

  Future<Ok> run() {
    Execution execution = batch.execution();
    PrimaryKeys.of(batch.table().name(), batch.table().schema(), RowEvaluation.CAUSE);
    PrimaryKeys.refuseUnderSafeUpdates(dml, execution.settings(), RowEvaluation.CAUSE);
    return Steps.inTurn(batch.write().statements(), statement -> lockRows(statement.part()))
        .compose(ignored -> dml.deletes() ? Future.succeededFuture() : update())
        .compose(ignored -> copy.read(columns, this::write))
        .map(
            ignored ->
                ShardWrite.withAssignedId(totals.ofChange(dml.deletes()), execution.diagnostics()));
  }

  private Future<?> lockRows(TableShard part) {
    SqlBuilder query =
        dml.select(RowCopier.selectList(columns), part.sql())
            .add(" ")
            .add(dml.orderBy())
            .add(dml.limit() == null ? "" : " LIMIT " + dml.limit());
    return RowEvaluation.lock(batch, part, query, this::store)
        .onSuccess(
            warnings -> {
              totals.addWarnings(warnings);
              parts.putIfAbsent(stored, part);
            });
  }

  private Future<?> store(List<List<String>> rows) {
    List<List<String>> copies =
        dml.deletes() ? rows : rows.stream().flatMap(row -> Stream.of(row, row)).toList();
    long first = stored + 1;
    stored += copies.size();
    return copy.store(first, copies);
  }

  private Future<Void> update() {
    byte[] sql =
        new SqlBuilder(dml.tokens())
            .add(
                "UPDATE "
                    + (dml.ignore() ? "IGNORE " : "")
                    + copy.sql()
                    + " AS "
                    + SqlBuilder.quoted(dml.alias())
                    + " SET ")
            .add(dml.set())
            .add(" WHERE %1$s > 0 AND MOD(%1$s, 2) = 0 ORDER BY %1$s".formatted(TableCopy.ROW))
            .build();
    return copy.evaluate(
            sql,
            dml.tokens().dialect().charset(),
            List.of(),
            ShardWrite.LastId.NOTHING.unlessAssignedBy(dml))
        .onSuccess(ok -> totals.addWarnings(ok.warnings()))
        .mapEmpty();
  }

  private Future<?> write(List<List<String>> page) {
    List<RowChange> changes = new ArrayList<>();
    for (List<String> constants : page) {
      Row row = new Row(columns, constants);
      TableShard part = requireNonNull(parts.ceilingEntry(++read)).getValue();
      if (dml.deletes()) {
        changes.add(new RowChange(part, row, null));
      } else if (read % 2 == 1) {
        before = row;
      } else {
        changes.add(new RowChange(part, before, row));
      }
    }
    return Steps.inTurn(
        RowEvaluation.batches(changes, dml.ignore()),
        rows -> next.write(batch.withRows(rows)).onSuccess(totals::addChange));
  }
}
