package io.quire.router.write.foreignkey;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.ForeignKey;
import io.quire.router.txn.Steps;
import io.quire.router.write.Attempt;
import io.quire.router.write.ConstantRows;
import io.quire.router.write.RoutedInsert;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.ShardWrites;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.quire.router.write.evaluation.RowEvaluation;
import io.quire.router.write.foreignkey.ParentCheck.Reference;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * For an INSERT that changes no existing row's keys. If its rows name their parents by constants,
 * and those all exist, it locks them and passes the statement on as it is. Otherwise the rows are
 * evaluated.
 *
 * @param keys those of the table that the gateway checks
 * @param exact the step for evaluated rows
 */
record ConstantParents(List<ForeignKey> keys, ForeignKeyStep exact) implements WriteStep {

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    List<Reference> references = batch.needsEvaluation() ? references(batch) : null;
    if (references == null) {
      return evaluated(batch, next);
    }
    if (references.isEmpty()) {
      return next.write(batch);
    }
    // MariaDB is not relied on to lock the rows of a subquery.
    return batch.write() instanceof RoutedInsert
            && references.size() <= KeySearch.MOST_VALUES
            && !batch.execution().catalog().facts().isMariaDb()
        ? expectingParents(batch, references, next)
        : withParents(batch, references, next);
  }

  @Override
  public boolean maySeeRowsTwice() {
    return true;
  }

  /** Takes one round for each server. Which key fails, and with what error, is found out apart. */
  private Future<Ok> expectingParents(WriteBatch batch, List<Reference> references, Next next) {
    Runnable forgetWarnings = Attempt.warningsFromHere(batch);
    List<ParentLocks.Lock> locks = new ArrayList<>();
    return Steps.inTurn(
            keys, key -> locksFor(key, references, batch.execution()).map(locks::addAll))
        .onSuccess(
            ignored ->
                locks.sort(
                    Comparator.comparing(
                        ParentLocks.Lock::part, ShardWrites.byServer(batch.execution()))))
        .compose(
            ignored ->
                locks.size() < references.size()
                    ? withParents(batch, references, next)
                    : next.write(batch.with(new ParentLocks(locks, carrier(batch))))
                        .recover(
                            failure -> {
                              if (!SqlError.is(failure, ParentLocks.NOT_FOUND)) {
                                return Future.failedFuture(failure);
                              }
                              forgetWarnings.run();
                              return withParents(batch, references, next);
                            }));
  }

  private Future<List<ParentLocks.Lock>> locksFor(
      ForeignKey key, List<Reference> references, Execution execution) {
    List<List<String>> values =
        references.stream().filter(each -> each.key().equals(key)).map(Reference::value).toList();
    ShardedTable parent =
        values.isEmpty() ? null : new KeyedTables(execution.catalog()).find(key.parent());
    return parent == null
        ? Future.succeededFuture(List.of())
        : new KeySearch(parent, key.parentColumns(), exact.planner(), execution).locksOn(values);
  }

  private ParentLocks.@Nullable Carrier carrier(WriteBatch batch) {
    Column column = KeyedTables.columns(batch.table(), keys.get(0).childColumns()).get(0);
    return new ConstantRows(batch)
        .with(List.of(column))
        .map(
            rows ->
                new ParentLocks.Carrier(
                    column, requireNonNull(rows.get(0).after()).constant(column)))
        .orElse(null);
  }

  /** Null unless each row is sure to store known constants in the keys. */
  private @Nullable List<Reference> references(WriteBatch batch) {
    ConstantRows constants = new ConstantRows(batch);
    Set<Reference> references = new LinkedHashSet<>();
    for (ForeignKey key : keys) {
      List<Column> columns = KeyedTables.columns(batch.table(), key.childColumns());
      List<RowChange> rows = constants.with(columns).orElse(null);
      if (rows == null) {
        return null;
      }
      for (RowChange change : rows) {
        Row row = requireNonNull(change.after());
        if (columns.stream().anyMatch(column -> mayGenerateId(column, row))) {
          return null;
        }
        List<String> value = KeySearch.valueOf(row, columns);
        if (value != null) {
          references.add(new Reference(key, value));
        }
      }
    }
    return List.copyOf(references);
  }

  private static boolean mayGenerateId(Column column, Row row) {
    return column.isAutoIncrement() && (row.isNull(column) || row.constant(column).equals("0"));
  }

  private Future<Ok> evaluated(WriteBatch batch, Next next) {
    return new RowEvaluation().run(batch, rows -> exact.run(rows, next));
  }

  private Future<Ok> withParents(WriteBatch batch, List<Reference> references, Next next) {
    ParentCheck check =
        new ParentCheck(
            batch.table(),
            references.stream().map(Reference::key).distinct().toList(),
            exact.planner(),
            batch.execution());
    return batch.atomically(
        () ->
            check
                .lock(references)
                .compose(
                    missing ->
                        missing.isEmpty()
                            ? next.write(batch)
                            : withMissing(batch, references, check, next)));
  }

  /** One row that is sure to be inserted needs no evaluation. */
  private Future<Ok> withMissing(
      WriteBatch batch, List<Reference> references, ParentCheck check, Next next) {
    Insert insert = (Insert) batch.statement();
    if (insert.rows().size() > 1 || insert.ignore() || !insert.onDuplicate().isEmpty()) {
      return evaluated(batch, next);
    }
    List<Reference> inOrder =
        references.stream()
            .sorted(Comparator.comparingInt(each -> check.keys().indexOf(each.key())))
            .toList();
    return next.write(batch)
        .compose(ok -> check.require(inOrder, insert.tokens().dialect().charset()).map(ok));
  }
}
