package io.quire.router.write.plan;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.engine.Execution;
import io.quire.router.schema.Column;
import io.quire.router.schema.UniqueKey;
import io.quire.router.txn.Steps;
import io.quire.router.write.Assignments;
import io.quire.router.write.Attempt;
import io.quire.router.write.InsertRows;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.quire.router.write.evaluation.IdClaim;
import io.quire.router.write.evaluation.RowEvaluation;
import io.quire.router.write.evaluation.RowMoving;
import io.quire.router.write.unique.ConstantInsert;
import io.quire.router.write.unique.Shortcut;
import io.quire.router.write.unique.UnchangedKeys;
import io.quire.router.write.unique.UniqueKeyCheck;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The step for a write that may set a unique key that spans tables, or change a shard key or a
 * global id. It tries a shortcut, and otherwise has the rows evaluated for its own steps.
 *
 * @param steps all need rows
 */
record KeyConstraints(@Nullable Shortcut shortcut, List<WriteStep> steps) implements WriteStep {
  private static final int MOST_RESTARTS = 20;

  /** Null if the write needs none. */
  static @Nullable KeyConstraints plan(Modification statement, ShardedTable table) {
    if (table.placement() == null || (statement instanceof Dml dml && dml.deletes())) {
      return null;
    }
    List<UniqueKey> keys = table.spanningKeys();
    for (UniqueKey key : keys) {
      table
          .triggers()
          .requireNotSet(
              TableTriggers.eventsOf(statement),
              key.inputs(),
              "the unique key " + key.name() + " of " + table.name());
    }
    return statement instanceof Insert insert
        ? ofInsert(insert, table, keys)
        : ofUpdate((Dml) statement, table, keys);
  }

  private static @Nullable KeyConstraints ofInsert(
      Insert insert, ShardedTable table, List<UniqueKey> keys) {
    Column id = table.globalId();
    boolean changesId = id != null && Assignments.upsertChanges(insert, id, table);
    boolean changesKey = Assignments.upsertChanges(insert, shardKey(table), table);
    boolean generatesIds =
        id != null && InsertRows.columns(insert, table).stream().noneMatch(id::isNamed);
    if (!changesId
        && !changesKey
        && keys.stream().allMatch(key -> generatesIds && key.holds(requireNonNull(id)))
        && ConstantInsert.suits(insert, table)) {
      return null;
    }
    return new KeyConstraints(
        changesId || changesKey || !ConstantInsert.suits(insert, table)
            ? null
            : new ConstantInsert(),
        steps(changesId, !insert.onDuplicate().isEmpty(), table, keys));
  }

  private static @Nullable KeyConstraints ofUpdate(
      Dml dml, ShardedTable table, List<UniqueKey> keys) {
    Column shardKey = shardKey(table);
    Column id = table.globalId();
    List<Column> set = new ArrayList<>();
    boolean stamped = false;
    for (Column column : table.schema().columns()) {
      if (column.equals(shardKey)
          || column.equals(id)
          || keys.stream().anyMatch(key -> key.dependsOn(column))) {
        if (Assignments.updateChanges(dml, column, table)) {
          set.add(column);
        }
        stamped |= column.changesByItself() && !column.isGenerated();
      }
    }
    if ((set.isEmpty() && !stamped) || dml.changesNothing()) {
      return null;
    }
    return new KeyConstraints(
        !stamped && UnchangedKeys.suits(dml) ? new UnchangedKeys(dml, set) : null,
        steps(id != null && set.contains(id), set.contains(shardKey), table, keys));
  }

  private static List<WriteStep> steps(
      boolean changesId, boolean moves, ShardedTable table, List<UniqueKey> keys) {
    List<WriteStep> steps = new ArrayList<>();
    if (changesId) {
      steps.add(new IdClaim());
    }
    if (moves) {
      steps.add(new RowMoving());
    }
    for (UniqueKey key : keys) {
      if (key.isMultiValued()) {
        throw Errors.unsupported(
            "keeping the multi-valued unique key "
                + key.name()
                + " over the physical tables of "
                + table.name(),
            "Add the shard key to it, or make it a plain index.");
      }
    }
    if (!keys.isEmpty()) {
      steps.add(new UniqueKeyCheck());
    }
    return steps;
  }

  private static Column shardKey(ShardedTable table) {
    return requireNonNull(table.placement()).keyType().column();
  }

  @Override
  public boolean onlyKeepsKeys() {
    return true;
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    Execution execution = batch.execution();
    boolean restarts =
        batch.statement() instanceof Insert
            && execution.transactions().isPlainAutocommit(execution.settings());
    return write(batch, next, restarts ? MOST_RESTARTS : 0);
  }

  /**
   * Writers that wait behind a row that is then undone can deadlock. An INSERT that is a
   * transaction by itself has lost nothing by that, and starts again.
   */
  private Future<Ok> write(WriteBatch batch, Next next, int restarts) {
    Runnable forgetWarnings = Attempt.warningsFromHere(batch);
    return Steps.attempt(
            () ->
                shortcut == null || !batch.needsEvaluation()
                    ? Future.succeededFuture(Optional.<Ok>empty())
                    : shortcut.attempt(batch, next))
        .compose(
            reply ->
                reply
                    .map(Future::succeededFuture)
                    .orElseGet(
                        () ->
                            new RowEvaluation()
                                .run(batch, rows -> WriteStep.pass(steps, rows, next))))
        .recover(
            failure -> {
              if (restarts == 0 || !SqlError.is(failure, TransactionErrors.DEADLOCK)) {
                return Future.failedFuture(failure);
              }
              forgetWarnings.run();
              batch.execution().transactions().runtime().clashes().noteRace(batch.table().name());
              return batch
                  .execution()
                  .transactions()
                  .pause(ThreadLocalRandom.current().nextInt(1, 20))
                  .compose(ignored -> write(batch, next, restarts - 1));
            });
  }
}
