package io.quire.router.gather;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Dml;
import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Insert;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Modification;
import io.quire.protocol.sql.QueryBlock;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.ddl.Ddl;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableTriggers;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.metadata.OwnNames;
import io.quire.router.planner.PlanContext;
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
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A write in two steps. A gather fills a temporary table, so that MySQL computes and converts every
 * value, and its rows then become plain statements on one table. All is done or all undone.
 */
public final class Staging implements Operator {
  static final String TABLE = OwnNames.PREFIX + "_staged";

  private static final String SORTED = OwnNames.PREFIX + "_sorted_";

  /** The column by which a write's query can tell the equal rows of a joined table apart. */
  public static final Column ROW_NUMBER =
      new Column(TempTable.ROW, "bigint", "bigint", 19, 0, null, false, "");

  /** Writes the staged rows of one run. */
  public interface Batches extends RowCopier.Destination {
    /**
     * Runs all writes, with whatever they need that depends on the staged rows as a whole.
     *
     * @param table the name under which the source has them
     */
    default Future<Void> around(
        RowCopier.Source source, String table, Supplier<Future<Void>> writes) {
      return writes.get();
    }

    /** All rows are about to come, in the order that has this index. */
    default void startPass(int index) {}

    /** The reply to the client's statement, given that of the staging. */
    Ok reply(Ok staged);
  }

  /**
   * One value that is staged for each row, other than for a column of an INSERT.
   *
   * @param type a column of the type to which it is converted
   * @param own whether that is a column of the changed table
   */
  public record Value(String name, Column type, boolean own) {}

  private final String verb;
  private final TempTable tempTable;
  private final Gather gather;
  private final Function<Execution, Batches> batches;

  /** The rows are written once in each of these orders. An empty one leaves them as they are. */
  private final List<List<Column>> orders;

  private Staging(
      String verb,
      TempTable tempTable,
      Gather gather,
      List<List<Column>> orders,
      Function<Execution, Batches> batches) {
    this.verb = verb;
    this.tempTable = tempTable;
    this.gather = gather;
    this.orders = orders;
    this.batches = batches;
  }

  /**
   * Stages the rows of an INSERT, given as its query or as VALUES, for these of a table's columns.
   *
   * @param more what each row has after those
   */
  public static Staging ofInsert(
      Insert insert,
      Relation relation,
      List<Column> columns,
      List<Value> more,
      byte[] rows,
      Function<Execution, Batches> batches,
      PlanContext context) {
    List<TableTriggers.Trigger> triggers =
        context.catalog().triggersOf(relation.name()).on(Ddl.Trigger.Event.INSERT);
    TempTable table =
        tempTable(
            relation,
            Stream.concat(
                columns.stream()
                    // An id that is NULL or 0 stays so, to be generated when its row is inserted.
                    // So does a NULL that a trigger may replace.
                    .map(
                        column ->
                            column.isAutoIncrement()
                                    || triggers.stream()
                                        .anyMatch(trigger -> trigger.sets(column.name()))
                                ? TempTable.nullable(column)
                                : column)
                    .map(column -> new TempTable.Slot(column, Fragment.EMPTY, column)),
                more.stream().map(Staging::slot)));
    Gather gather =
        gather(
            insert,
            table,
            rows,
            binder ->
                insert.query().isEmpty()
                    ? Map.of()
                    : new InsertSelectRounding(binder).edits(relation.name()),
            context);
    return new Staging("Insert", table, gather, List.of(List.of()), batches);
  }

  /**
   * Stages the rows of a query that stands for an UPDATE or DELETE.
   *
   * @param query its first column has the first {@link #label}
   * @param passes for each time that the rows are written, the values by which they are sorted
   */
  public static Staging ofDml(
      Dml dml,
      Relation relation,
      List<Value> values,
      List<List<Value>> passes,
      byte[] query,
      Function<Execution, Batches> batches,
      PlanContext context) {
    TempTable table = tempTable(relation, values.stream().map(Staging::slot));
    Gather gather = gather(dml, table, query, Staging::keepingAggregatesInside, context);
    return new Staging(
        dml.deletes() ? "Delete" : "Update",
        table,
        gather,
        passes.stream()
            .map(order -> order.stream().map(each -> slot(each).column()).toList())
            .toList(),
        batches);
  }

  private static TempTable.Slot slot(Value value) {
    return new TempTable.Slot(
        TempTable.hidden(value.name, value.type), Fragment.EMPTY, value.own ? value.type : null);
  }

  /** A name for a value that no table of a client's has. */
  public static String label(int index) {
    return Source.label(index);
  }

  private static TempTable tempTable(Relation relation, Stream<TempTable.Slot> slots) {
    return new TempTable(TABLE, relation, slots.toList(), List.of(), List.of());
  }

  /** Takes the edits that the rows' query needs, to compute what the write itself would. */
  private static Gather gather(
      Modification write,
      TempTable table,
      byte[] rows,
      Function<Binder, Map<Span, String>> edits,
      PlanContext context) {
    byte[] sql =
        new SqlBuilder(write.tokens())
            .add("INSERT " + (write.ignore() ? "IGNORE " : "") + "INTO " + TABLE)
            .add(" (" + RowCopier.names(table.columns()) + ") ")
            .add(rows)
            .build();
    // So MySQL locks the rows that a write only reads.
    Isolation isolation = context.session().isolation();
    String locking =
        isolation == Isolation.READ_COMMITTED || isolation == Isolation.READ_UNCOMMITTED
            ? ""
            : "LOCK IN SHARE MODE";
    return new GatherPlanner(context)
        .plan(
            Lexer.lex(sql, write.tokens().dialect()), List.of(), Limit.NONE, locking, true, edits);
  }

  /**
   * An UPDATE has no aggregates, so a subquery computes even those of outer columns. The query that
   * stands for the UPDATE would compute them itself.
   */
  private static Map<Span, String> keepingAggregatesInside(Binder binder) {
    for (QueryBlock block : binder.blocks()) {
      if (block.items().get(0).label().equals(label(0)) && binder.mayAggregateFromResults(block)) {
        throw Errors.unsupported(
            "a subquery's aggregate of the changed table's columns, in SET or ORDER BY",
            "Aggregate the subquery's own columns, and qualify them.");
      }
    }
    return Map.of();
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
        Stream.concat(Stream.of(TABLE), passes().stream().map(this::tableOf)).distinct().toList(),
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

  private List<Integer> passes() {
    return IntStream.range(0, orders.size()).boxed().toList();
  }

  private String tableOf(int pass) {
    return orders.get(pass).isEmpty() ? TABLE : SORTED + pass;
  }

  private Future<Void> copy(TempSession tempSession, Batches writer, Execution execution) {
    return Steps.inTurn(
        passes(),
        pass -> {
          writer.startPass(pass);
          String table = tableOf(pass);
          RowCopier copier =
              RowCopier.inAnyZone(tempTable.columns(), execution.catalog().facts(), writer);
          return sort(tempSession, pass)
              .compose(
                  ignored ->
                      writer.around(
                          tempSession::own,
                          table,
                          () -> copier.copyTable(tempSession::own, table, TempTable.ROW)));
        });
  }

  /** An ORDER BY in the query would have MySQL round its values before they are stored. */
  private Future<?> sort(TempSession tempSession, int pass) {
    List<Column> order = orders.get(pass);
    return order.isEmpty()
        ? Future.succeededFuture()
        : tempSession.own(
            "INSERT INTO %s (%s) SELECT %2$s FROM %s ORDER BY %s, %s"
                .formatted(
                    tableOf(pass),
                    RowCopier.names(tempTable.columns()),
                    TABLE,
                    RowCopier.names(order),
                    TempTable.ROW),
            RowSink.DISCARD);
  }
}
