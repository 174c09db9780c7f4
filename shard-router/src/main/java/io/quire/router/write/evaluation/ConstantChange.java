package io.quire.router.write.evaluation;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.sql.Assignment;
import io.quire.protocol.sql.ColumnName;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.TableShard;
import io.quire.router.copy.RowCopier;
import io.quire.router.schema.Column;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Steps;
import io.quire.router.write.Assignments;
import io.quire.router.write.Attempt;
import io.quire.router.write.DmlRoute;
import io.quire.router.write.PrimaryKeys;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.RowChanges;
import io.quire.router.write.ShardWrite;
import io.quire.router.write.ShardWrites;
import io.quire.router.write.StoredConstants;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.quire.router.write.WriteTotals;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A DELETE, or an UPDATE that only sets constants. It computes no values, so a few rows need no
 * {@link TableCopy}.
 */
final class ConstantChange {
  private static final int MOST_ROWS = 1_000;
  private static final int MOST_CHARACTERS = 1 << 20;

  private final WriteBatch batch;
  private final List<Column> columns;
  private final List<RowChange> rows = new ArrayList<>();
  private final Map<Column, String> assigned = new HashMap<>();
  private long characters;

  ConstantChange(WriteBatch batch) {
    this.batch = batch;
    this.columns = batch.table().schema().columns();
  }

  /** Gives no reply for any other write. At most it has then locked rows of that write. */
  Future<Optional<Ok>> attempt(WriteStep.Next next) {
    if (!(batch.statement() instanceof Dml dml)
        || !noteConstants(dml)
        || dml.where().isVolatile()
        || dml.orderBy().isVolatile()
        || dml.tokens().facts().assigns()) {
      return Future.succeededFuture(Optional.empty());
    }
    List<TableShard> parts = batch.write().statements().stream().map(ShardWrite::part).toList();
    Comparator<RowChange> order = byKey();
    if (parts.size() > 1 && (order == null || !dml.orderBy().isEmpty())) {
      return Future.succeededFuture(Optional.empty());
    }
    if (!DmlRoute.namesOneRow(dml, batch.table())) {
      PrimaryKeys.refuseUnderSafeUpdates(dml, batch.execution().settings(), RowEvaluation.CAUSE);
    }
    WriteTotals totals = new WriteTotals(dml.ignore());
    return Attempt.of(
        batch,
        () ->
            Steps.inTurn(
                    ShardWrites.inLockOrder(parts, batch.execution()),
                    part -> lock(dml, part).onSuccess(totals::addWarnings))
                .compose(
                    ignored -> {
                      if (order != null
                          && rows.stream().map(row -> row.part().position()).distinct().count()
                              > 1) {
                        rows.sort(order);
                      }
                      return Steps.inTurn(
                          RowEvaluation.batches(rows, dml.ignore()),
                          some -> next.write(batch.withRows(some)).onSuccess(totals::addChange));
                    })
                .map(ignored -> totals.ofChange(dml.deletes())));
  }

  /** Says whether all that the statement will store is known. */
  private boolean noteConstants(Dml dml) {
    StoredConstants stored = new StoredConstants(batch.execution().settings().variables());
    for (Assignment assignment : dml.assignments()) {
      ColumnName name = assignment.column();
      Column column =
          name.belongsTo(dml.alias()) ? batch.table().schema().column(name.name()) : null;
      String constant =
          column == null || !showsChanges(column) ? null : stored.of(column, assignment.value());
      if (column == null || constant == null) {
        return false;
      }
      assigned.put(column, constant);
    }
    return dml.deletes() || columns.stream().noneMatch(Column::changesByItself);
  }

  /** Steps tell a key's change by its text, and some values are not read as they were written. */
  private boolean showsChanges(Column column) {
    if (!column.kind().isDated()) {
      return !column.isZeroFilled() && !batch.execution().hasMode("PAD_CHAR_TO_FULL_LENGTH");
    }
    return !Assignments.isInKey(column, batch.table(), batch.execution().catalog());
  }

  private Future<Integer> lock(Dml dml, TableShard part) {
    long limit = Math.min(MOST_ROWS + 1, Objects.requireNonNullElse(dml.limit(), Long.MAX_VALUE));
    SqlBuilder query =
        dml.select(RowCopier.selectList(columns), part.sql())
            .add(" ")
            .add(dml.orderBy())
            .add(" LIMIT " + limit);
    return RowEvaluation.lock(batch, part, query, some -> keep(part, some))
        .compose(warnings -> isFull() ? Attempt.abandon() : Future.succeededFuture(warnings));
  }

  private Future<?> keep(TableShard part, List<List<String>> found) {
    for (List<String> row : found) {
      if (!isFull()) {
        rows.add(
            new RowChange(part, new Row(columns, row), assigned.isEmpty() ? null : changed(row)));
        characters += row.stream().mapToLong(String::length).sum();
      }
    }
    return Future.succeededFuture();
  }

  private Row changed(List<String> row) {
    return new Row(
        columns,
        IntStream.range(0, columns.size())
            .mapToObj(i -> assigned.getOrDefault(columns.get(i), row.get(i)))
            .toList());
  }

  private boolean isFull() {
    return rows.size() > MOST_ROWS || characters > MOST_CHARACTERS;
  }

  /** The order of rows from several tables. Null unless their key is of integers. */
  private @Nullable Comparator<RowChange> byKey() {
    List<Column> key = RowChanges.identifyingKey(batch.table());
    return key.stream().allMatch(column -> column.kind() == TypeKind.INTEGER)
        ? key.stream()
            .map(
                column ->
                    Comparator.comparing(
                        (RowChange row) ->
                            new BigInteger(requireNonNull(row.before()).constant(column))))
            .reduce(Comparator::thenComparing)
            .orElse(null)
        : null;
  }
}
