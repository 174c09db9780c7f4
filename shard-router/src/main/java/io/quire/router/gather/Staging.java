package io.quire.router.gather;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.metadata.OwnNames;
import io.quire.router.planner.Relation;
import io.quire.router.schema.Column;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A write in two steps. A gather fills a temporary table, so that MySQL computes and converts every
 * value, and its rows then become plain statements on one table. All is done or all undone.
 *
 * @param tempTable the temporary table
 * @param order the columns by which its rows are sorted before they are written, if any
 * @param batches makes what turns one run's rows into statements
 */
record Staging(
    String verb,
    Gather gather,
    TempTable tempTable,
    List<Column> order,
    Function<Execution, Batches> batches)
    implements Operator {
  static final String TABLE = OwnNames.PREFIX + "_staged";

  private static final String SORTED = OwnNames.PREFIX + "_sorted";

  /** Writes the staged rows. */
  interface Batches extends RowCopier.Destination {
    /** Runs all writes, with whatever they need that depends on the staged rows as a whole. */
    default Future<Void> around(
        TempSession tempSession, List<Column> columns, Supplier<Future<Void>> writes) {
      return writes.get();
    }

    /** The reply to the client's statement, given that of the staging. */
    Ok reply(Ok staged);
  }

  /** A temporary table of these columns. */
  static TempTable tempTable(Relation relation, List<TempTable.Slot> slots) {
    return new TempTable(TABLE, relation, slots, List.of(), List.of());
  }

  static TempTable.Slot slot(Column column, @Nullable Column origin) {
    return new TempTable.Slot(column, Fragment.EMPTY, origin);
  }

  /**
   * Plans the query that finds a write's rows.
   *
   * @param edits what it needs besides, to compute what the write itself would
   */
  static Future<Gather> source(
      Tokens query, Function<Binder, Map<Span, String>> edits, GatherSteps gathers) {
    return gathers.plan(
        query, List.of(), Limit.NONE, sourceLocking(gathers.execution()), true, edits);
  }

  /** How MySQL locks the rows that a write only reads. */
  private static String sourceLocking(Execution execution) {
    Isolation isolation =
        execution.transactions().characteristics(execution.settings()).isolation();
    return isolation == Isolation.READ_COMMITTED || isolation == Isolation.READ_UNCOMMITTED
        ? ""
        : "LOCK IN SHARE MODE";
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    Batches writer = batches.apply(execution);
    List<Ok> reply = new ArrayList<>();
    return execution
        .transactions()
        .batches()
        .atomically(
            execution.settings(),
            () ->
                gather
                    .run(
                        execution,
                        tempSession -> create(tempSession, execution),
                        RowSink.DISCARD,
                        (tempSession, staged) ->
                            copy(tempSession, writer, execution)
                                .map(ignored -> writer.reply(staged)))
                    .onSuccess(reply::add)
                    .mapEmpty())
        .map(ignored -> reply.get(0));
  }

  private Future<?> create(TempSession tempSession, Execution execution) {
    return Steps.together(
        order.isEmpty() ? List.of(TABLE) : List.of(TABLE, SORTED),
        name -> {
          TempTable table =
              new TempTable(name, tempTable.relation(), tempTable.slots(), List.of(), List.of());
          return tempSession.add(name, Gather.definition(table, "AUTO_INCREMENT", execution));
        });
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return gather
        .describe(execution)
        .map(
            child ->
                new ExplainNode(
                    "Staged " + verb + " " + tempTable.relation().name(), List.of(child)));
  }

  private Future<Void> copy(TempSession tempSession, Batches writer, Execution execution) {
    RowCopier copier =
        RowCopier.inAnyZone(tempTable.columns(), execution.catalog().facts(), writer);
    return sort(tempSession)
        .compose(
            table ->
                writer.around(
                    tempSession,
                    tempTable.columns(),
                    () -> copier.copyTable(tempSession::own, table, TempTable.ROW)));
  }

  /**
   * Gives the table that has the rows in their order. An ORDER BY in the query would have MySQL
   * round its values before they are stored.
   */
  private Future<String> sort(TempSession tempSession) {
    return order.isEmpty()
        ? Future.succeededFuture(TABLE)
        : tempSession
            .own(
                "INSERT INTO %s (%s) SELECT %2$s FROM %s ORDER BY %s, %s"
                    .formatted(
                        SORTED,
                        RowCopier.names(tempTable.columns()),
                        TABLE,
                        RowCopier.names(order),
                        TempTable.ROW),
                RowSink.DISCARD)
            .map(SORTED);
  }
}
