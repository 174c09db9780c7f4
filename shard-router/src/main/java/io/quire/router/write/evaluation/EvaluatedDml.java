package io.quire.router.write.evaluation;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.TableShard;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.txn.Steps;
import io.quire.router.write.DmlRoute;
import io.quire.router.write.PrimaryKeys;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.RowChanges;
import io.quire.router.write.ShardWrite;
import io.quire.router.write.ShardWrites;
import io.quire.router.write.TableCopy;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.quire.router.write.WriteTotals;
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

    if (!DmlRoute.namesOneRow(dml, batch.table())) {
      PrimaryKeys.refuseUnderSafeUpdates(dml, execution.settings(), RowEvaluation.CAUSE);
    }
    List<TableShard> asked = batch.write().statements().stream().map(ShardWrite::part).toList();
    return Steps.inTurn(ShardWrites.inLockOrder(asked, execution), this::lockRows)
        .compose(ignored -> stored == 0 && dml.deletes() ? Future.succeededFuture() : evaluate())
        .map(
            ignored ->
                ShardWrite.withAssignedId(totals.ofChange(dml.deletes()), execution.diagnostics()));
  }

  /** Whether a key is broken on the way depends on the order, which must hold over all tables. */
  private Future<Void> evaluate() {
    List<Column> numbered =
        Stream.concat(Stream.of(TableCopy.ROW_COLUMN), columns.stream()).toList();
    boolean sorts = parts.tailMap(0L, false).size() > 1;
    return (sorts ? copy.sort(dml, order()) : Future.succeededFuture())
        .compose(ignored -> dml.deletes() ? Future.succeededFuture() : update())
        .compose(
            ignored ->
                sorts ? copy.readSorted(numbered, this::write) : copy.read(numbered, this::write));
  }

  /** A random order would part a row's two copies, and any other order is as good. */
  private byte[] order() {
    SqlBuilder order = new SqlBuilder(dml.tokens());
    if (dml.orderBy().isEmpty() || dml.orderBy().isVolatile()) {
      order.add("ORDER BY ");
    } else {
      order.add(dml.orderBy()).add(", ");
    }
    RowChanges.identifyingKey(batch.table())
        .forEach(column -> order.add(SqlBuilder.quoted(column.name()) + ", "));
    return order.build();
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
      long number = Long.parseLong(constants.get(0));
      Row row = new Row(columns, constants.subList(1, constants.size()));
      TableShard part = requireNonNull(parts.ceilingEntry(number)).getValue();
      if (dml.deletes()) {
        changes.add(new RowChange(part, row, null));
      } else if (number % 2 == 1) {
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
