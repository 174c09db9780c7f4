package io.quire.router.write.evaluation;

import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.RowAccess;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.engine.StrictMode;
import io.quire.router.schema.Column;
import io.quire.router.txn.Settings;
import io.quire.router.write.RowChange;
import io.quire.router.write.TableCopy;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.vertx.core.Future;
import java.util.List;
import java.util.function.Function;

/**
 * Has MySQL work out a write's old and new rows before it is made, for the steps that need them.
 * The old rows are locked and read. The client's own statement then runs on a {@link TableCopy},
 * which gives the new rows, the warnings and the errors. Those rows are what is written.
 */
public record RowEvaluation() implements WriteStep {
  /** How a refusal names it. */
  static final String CAUSE = "a constraint that the gateway keeps";

  @Override
  public boolean onlyKeepsKeys() {
    return true;
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    if (!batch.needsEvaluation()) {
      return next.write(batch);
    }
    ShardedTable.Change altering = batch.table().change();
    if (altering != null
        && batch.table().schema().columns().stream().anyMatch(Column::isUnsettled)) {
      throw TableErrors.duringChange(
          batch.table().name(), altering.statement(), "a write with " + CAUSE);
    }
    return batch.replacedBy(
        bare ->
            new ConstantChange(bare)
                .attempt(next)
                .compose(
                    reply ->
                        reply.map(Future::succeededFuture).orElseGet(() -> inCopy(bare, next))));
  }

  private static Future<Ok> inCopy(WriteBatch batch, Next next) {
    Execution execution = batch.execution();
    return execution
        .transactions()
        .aside(
            batch.table().parts().get(0).server(),
            execution.settings(),
            connection -> {
              TableCopy copy = new TableCopy(batch.table(), connection, execution);
              return copy.create(batch.statement() instanceof Insert)
                  .compose(
                      ignored ->
                          batch.statement() instanceof Dml dml
                              ? new EvaluatedDml(dml, batch, copy, next).run()
                              : new EvaluatedInsert((Insert) batch.statement(), batch, copy, next)
                                  .run())
                  .eventually(copy::drop);
            });
  }

  /**
   * Locks the rows of a query on one physical table, and gives the number of its warnings. It reads
   * in the client's session, and raises what the write's own search would.
   */
  static Future<Integer> lock(
      WriteBatch batch, TableShard part, SqlBuilder query, RowCopier.Destination destination) {
    return lock(
        batch,
        part,
        batch.execution().settings(),
        connection -> query.add(" FOR UPDATE").build(),
        destination);
  }

  /** The same for a locking query in another session. */
  static Future<Integer> lock(
      WriteBatch batch,
      TableShard part,
      Settings settings,
      Function<Connection, byte[]> query,
      RowCopier.Destination destination) {
    Execution execution = batch.execution();
    RowCopier copier =
        RowCopier.inAnyZone(
            batch.table().schema().columns(), execution.catalog().facts(), destination);
    Diagnostics left = new Diagnostics();
    return execution
        .transactions()
        .reads()
        .readOne(
            part.server(),
            settings.with(settings.variables().withExactFloats(false)),
            execution.visibility(List.of(part.table()), RowAccess.LOCKING),
            connection ->
                connection
                    .query(query.apply(connection), copier)
                    .compose(ok -> left.noteWarnings(connection, ok, text -> text)))
        .compose(
            ok -> {
              if (!batch.statement().ignore() && StrictMode.isOn(settings)) {
                StrictMode.check(ok, left);
              }
              execution.diagnostics().absorbWarnings(left);
              return copier.finish().map(ok.warnings());
            });
  }

  /** Splits rows into the batches in which steps get them. */
  static List<List<RowChange>> batches(List<RowChange> rows, boolean oneAtATime) {
    return oneAtATime || rows.isEmpty() ? rows.stream().map(List::of).toList() : List.of(rows);
  }
}
