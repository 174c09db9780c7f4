package io.quire.router.write.foreignkey;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.ReferenceErrors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.wire.Ok;
import io.quire.router.catalog.ForeignKeyGraph;
import io.quire.router.catalog.ForeignKeyGraph.Change;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.planner.Planner;
import io.quire.router.planner.WritePlanner;
import io.quire.router.txn.Steps;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.quire.router.write.WriteTotals;
import io.quire.router.write.foreignkey.ParentCheck.Reference;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the foreign keys of the rows that a statement writes. InnoDB does so row by row. Here rows
 * go together as long as that gives the same outcome.
 *
 * @param cascades a planner that adds no step for foreign keys
 */
record ForeignKeyStep(WritePlanner cascades, Planner planner) implements WriteStep {
  private static final Pattern NONE_CHANGED = Pattern.compile("\\D+\\d+\\D+0\\D+\\d+");

  @Override
  public boolean needsRows() {
    return true;
  }

  @Override
  public boolean onlyKeepsKeys() {
    return true;
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    return batch.rows().isEmpty() ? next.write(batch) : new Run(batch, next).start();
  }

  private final class Run {
    private final WriteBatch batch;
    private final Next next;
    private final Execution execution;
    private final ShardedTable table;
    private final ForeignKeyGraph graph;
    private final ParentCheck parents;
    private final Dialect dialect;

    /** Null for inserts. */
    private final @Nullable Row old;

    private final boolean deletes;

    Run(WriteBatch batch, Next next) {
      this.batch = batch;
      this.next = next;
      this.execution = batch.execution();
      this.table = batch.table();
      this.graph = ForeignKeyGraph.of(execution.catalog());
      this.parents = new ParentCheck(table, graph.checkedKeys(table.name()), planner, execution);
      this.dialect = batch.statement().tokens().dialect();
      this.old = batch.rows().get(0).before();
      this.deletes = batch.rows().get(0).after() == null;
    }

    Future<Ok> start() {
      List<RowChange> rows = batch.rows();
      if (rows.stream().noneMatch(this::mayHaveChildren)) {
        return withParents(rows);
      }
      if (deletes && rows.size() > 1 && batch.statement() instanceof Dml dml) {
        ForeignKeyPlanner.refuseSearchOfOwnParent(dml, table, rows, graph);
      }
      if (!deletes || batch.statement().ignore() || dependsOnOrder(rows.get(0))) {
        return oneByOne(rows);
      }
      return inParts(KeySearch.chunks(rows, KeySearch.MOST_VALUES), this::deleteTogether);
    }

    private boolean mayHaveChildren(RowChange row) {
      return old != null && graph.reachesGatewayKey(Cascade.changeOf(table, row));
    }

    private boolean dependsOnOrder(RowChange row) {
      return graph.dependsOnOrder(Cascade.changeOf(table, row));
    }

    /** The error must name the key that stops the first row. */
    private Future<Ok> deleteTogether(List<RowChange> rows) {
      Supplier<Future<Ok>> delete = () -> cascade(rows).compose(ignored -> write(rows));
      return rows.size() == 1 || graph.reachedKeys(Change.delete(table.name())).size() == 1
          ? delete.get()
          : batch
              .atomically(delete)
              .recover(
                  failure ->
                      SqlError.is(failure, ReferenceErrors.ROW_IS_REFERENCED)
                          ? oneByOne(rows)
                          : Future.failedFuture(failure));
    }

    private Future<Ok> oneByOne(List<RowChange> rows) {
      return inParts(
          KeySearch.chunks(rows, 1),
          one ->
              skippable(
                  () ->
                      cascade(one)
                          .compose(ignored -> parents.lock(parents.locked(one.get(0))))
                          .compose(missing -> writeAndCheck(one, doubtful(one.get(0), missing)))));
    }

    /** The row may have been its own parent until this change. */
    private List<Reference> doubtful(RowChange row, Set<Reference> missing) {
      return parents.checked(row).stream()
          .filter(each -> missing.contains(each) || graph.isSame(each.key().parent(), table.name()))
          .toList();
    }

    private Future<Void> cascade(List<RowChange> rows) {
      return new Cascade(cascades, planner, execution, dialect, dependsOnOrder(rows.get(0)))
          .before(table, rows);
    }

    /** Each row whose parent is missing ends a part, and is checked again when that is written. */
    private Future<Ok> withParents(List<RowChange> rows) {
      return parents
          .lock(rows.stream().flatMap(row -> parents.locked(row).stream()).toList())
          .compose(
              missing -> {
                if (missing.isEmpty()) {
                  return next.write(batch);
                }
                Function<RowChange, List<Reference>> open =
                    row -> parents.checked(row).stream().filter(missing::contains).toList();
                List<List<RowChange>> parts = new ArrayList<>();
                int from = 0;
                for (int i = 0; i < rows.size(); i++) {
                  if (i == rows.size() - 1 || !open.apply(rows.get(i)).isEmpty()) {
                    parts.add(rows.subList(from, i + 1));
                    from = i + 1;
                  }
                }
                return inParts(
                    parts,
                    part ->
                        skippable(
                            () -> writeAndCheck(part, open.apply(part.get(part.size() - 1)))));
              });
    }

    private Future<Ok> writeAndCheck(List<RowChange> rows, List<Reference> doubtful) {
      // Undoing a skipped row would not take back all that its triggers do.
      List<Reference> first =
          batch.statement().ignore() && !homeTriggers().isEmpty() ? doubtful : List.of();
      return parents
          .require(first, dialect.charset())
          .compose(ignored -> write(rows))
          .compose(
              ok ->
                  wasSkipped(ok)
                      ? Future.succeededFuture(ok)
                      : parents.require(doubtful, dialect.charset()).map(ok));
    }

    /** Under IGNORE, a row that fails is undone with its cascades, and leaves a warning. */
    private Future<Ok> skippable(Supplier<Future<Ok>> row) {
      if (!batch.statement().ignore()) {
        return Steps.attempt(row);
      }
      Diagnostics diagnostics = execution.diagnostics();
      String id = diagnostics.generatedId();
      SqlError undo = TableErrors.triedInVain();
      List<Ok> skipped = new ArrayList<>();
      return batch
          .atomically(
              () ->
                  row.get()
                      .compose(
                          ok ->
                              wasSkipped(ok) && skipped.add(ok)
                                  ? Future.failedFuture(undo)
                                  : Future.succeededFuture(ok)))
          .recover(
              failure -> {
                if (!undo.equals(failure)
                    && !SqlError.is(
                        failure,
                        ReferenceErrors.ROW_IS_REFERENCED,
                        ReferenceErrors.NO_REFERENCED_ROW)) {
                  return Future.failedFuture(failure);
                }
                if (homeTriggers().stream().anyMatch(TableTriggers.Trigger::before)) {
                  // MySQL would keep what that trigger has written.
                  throw Errors.unsupported(
                      "IGNORE skipping a row of %s, which has a BEFORE trigger and a foreign key with a sharded table"
                          .formatted(table.name()));
                }
                if (undo.equals(failure)) {
                  return Future.succeededFuture(skipped.get(0));
                }
                SqlError error = (SqlError) failure;
                diagnostics.noteGeneratedId(id);
                diagnostics.noteWarning("Warning", Integer.toString(error.code()), error.text());
                return Future.succeededFuture(replyToSkipped());
              });
    }

    /** Only a plain table's triggers reach beyond their row. */
    private List<TableTriggers.Trigger> homeTriggers() {
      return execution.catalog().isMapped(table.name())
          ? List.of()
          : table
              .triggers()
              .on(
                  old == null
                      ? Ddl.Trigger.Event.INSERT
                      : deletes ? Ddl.Trigger.Event.DELETE : Ddl.Trigger.Event.UPDATE);
    }

    private boolean wasSkipped(Ok reply) {
      return batch.statement().ignore()
          && (reply.affectedRows() == 0
              || (old != null && !deletes && NONE_CHANGED.matcher(reply.info()).matches()));
    }

    private Ok replyToSkipped() {
      if (old == null || deletes) {
        return Ok.withWarnings(1);
      }
      boolean counted =
          batch.statement() instanceof Dml && execution.transactions().countsFoundRows();
      return new Ok(counted ? 1 : 0, 0, 0, 1, "Rows matched: 1  Changed: 0  Warnings: 1");
    }

    private Future<Ok> write(List<RowChange> rows) {
      return next.write(batch.withRows(rows))
          .map(ok -> deletes ? Cascade.requireNoneMoved(ok, rows.size(), table, execution) : ok);
    }

    private Future<Ok> inParts(
        List<List<RowChange>> parts, Function<List<RowChange>, Future<Ok>> write) {
      if (parts.size() == 1) {
        return write.apply(parts.get(0));
      }
      WriteTotals totals = new WriteTotals(batch.statement().ignore());
      return Steps.inTurn(
              parts,
              part ->
                  write
                      .apply(part)
                      .onSuccess(
                          ok -> {
                            if (old == null) {
                              totals.addInsert(
                                  ok, part.size(), execution.diagnostics().generatedId() != null);
                            } else {
                              totals.addChange(ok);
                            }
                          }))
          .map(ignored -> old == null ? totals.ofInsert(false) : totals.ofChange(deletes));
    }
  }
}
