package io.quire.router.gather;

import static java.util.stream.Collectors.joining;

import io.quire.router.admin.OwnNames;
import io.quire.router.catalog.ServerFacts;
import io.quire.router.exec.Description;
import io.quire.router.exec.Execution;
import io.quire.router.exec.Operator;
import io.quire.router.schema.Column;
import io.quire.router.sql.Fragment;
import io.quire.router.sql.Limit;
import io.quire.router.sql.Span;
import io.quire.router.sql.SqlBuilder;
import io.quire.router.sql.Tokens;
import io.quire.router.txn.Isolation;
import io.quire.router.txn.Steps;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.quire.router.wire.TextRow;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A write in two steps. A gather fills a temporary table, so that MySQL computes and converts every
 * value, and its rows then become plain statements on one table. All is done or all undone.
 *
 * @param holding the temporary table
 * @param order the columns by which its rows are sorted before they are written, if any
 * @param batches makes what turns one run's rows into statements
 */
record Staging(
    String verb,
    Gather gather,
    Holding holding,
    List<Column> order,
    Function<Execution, Batches> batches)
    implements Operator {
  static final String TABLE = OwnNames.PREFIX + "_staged";

  private static final String SORTED = OwnNames.PREFIX + "_sorted";
  private static final int BATCH_BYTES = 1 << 19;
  private static final int MOST_BATCH_ROWS = 1_000;

  /** Writes the staged rows. */
  interface Batches {
    /** Runs all writes, with whatever they need that depends on the staged rows as a whole. */
    default Future<Void> around(
        Scratch scratch, List<Column> columns, Supplier<Future<Void>> writes) {
      return writes.get();
    }

    /** Takes each row's values as constants. */
    Future<?> write(List<List<String>> rows);

    /** The reply to the client's statement, given that of the staging. */
    Ok reply(Ok staged);
  }

  /** A temporary table of these columns. */
  static Holding holding(Relation relation, List<Holding.Slot> slots) {
    return new Holding(TABLE, relation, slots, List.of(), List.of());
  }

  static Holding.Slot slot(Column column, @Nullable Column origin) {
    return new Holding.Slot(column, Fragment.EMPTY, origin);
  }

  /**
   * Plans the query that finds a write's rows.
   *
   * @param edits what it needs besides, to compute what the write itself would
   */
  static Future<Gather> source(
      Tokens query, Function<Scope, Map<Span, String>> edits, GatherPlanner gathers) {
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
                        scratch -> create(scratch, execution),
                        RowSink.DISCARD,
                        (scratch, staged) ->
                            new Copy(scratch, writer, execution)
                                .run()
                                .map(ignored -> writer.reply(staged)))
                    .onSuccess(reply::add)
                    .mapEmpty())
        .map(ignored -> reply.get(0));
  }

  private Future<?> create(Scratch scratch, Execution execution) {
    return Steps.together(
        order.isEmpty() ? List.of(TABLE) : List.of(TABLE, SORTED),
        name -> {
          Holding table =
              new Holding(name, holding.relation(), holding.slots(), List.of(), List.of());
          return scratch.add(name, Gather.definition(table, "AUTO_INCREMENT", execution));
        });
  }

  @Override
  public Future<Description> describe(Execution execution) {
    return gather
        .describe(execution)
        .map(
            child ->
                new Description(
                    "Staged " + verb + " " + holding.relation().name(), List.of(child)));
  }

  /** One pass over the staged rows. */
  private final class Copy {
    private final Scratch scratch;
    private final Batches writer;
    private final ServerFacts server;
    private long lastRow;
    private int batchRows = 100;
    private int bytes;

    Copy(Scratch scratch, Batches writer, Execution execution) {
      this.scratch = scratch;
      this.writer = writer;
      this.server = execution.catalog().facts();
    }

    Future<Void> run() {
      return sort()
          .compose(
              ignored ->
                  writer.around(
                      scratch,
                      holding.columns(),
                      () -> Steps.repeat(() -> batchRows > 0, this::next)));
    }

    /** An ORDER BY in the query would have MySQL round its values before they are stored. */
    private Future<?> sort() {
      return order.isEmpty()
          ? Future.succeededFuture()
          : scratch.own(
              "INSERT INTO %s (%s) SELECT %2$s FROM %s ORDER BY %s, %s"
                  .formatted(
                      SORTED,
                      Holding.names(holding.columns()),
                      TABLE,
                      Holding.names(order),
                      Holding.ROW),
              RowSink.DISCARD);
    }

    private Future<?> next() {
      String values =
          holding.columns().stream()
              .map(
                  column ->
                      ", " + Transport.pattern(column).formatted(SqlBuilder.quoted(column.name())))
              .collect(joining());
      List<List<String>> rows = new ArrayList<>();
      bytes = 0;
      return scratch
          .own(
              "SELECT %s%s FROM %s WHERE %1$s > %4$d ORDER BY %1$s LIMIT %5$d"
                  .formatted(
                      Holding.ROW, values, order.isEmpty() ? TABLE : SORTED, lastRow, batchRows),
              row -> take(row, rows))
          .compose(
              ignored -> {
                batchRows = Math.min(MOST_BATCH_ROWS, 2 * rows.size());
                return rows.isEmpty() ? Future.succeededFuture() : writer.write(rows).mapEmpty();
              });
    }

    /** Rows beyond a batch's size are left for the next. */
    private void take(byte[] payload, List<List<String>> rows) {
      if (bytes < BATCH_BYTES) {
        TextRow row = new TextRow(payload);
        List<Column> columns = holding.columns();
        rows.add(
            IntStream.range(0, columns.size())
                .mapToObj(i -> Transport.constant(columns.get(i), row.bytes(i + 1), server))
                .toList());
        lastRow = row.number(0);
        bytes += payload.length;
      }
    }
  }
}
