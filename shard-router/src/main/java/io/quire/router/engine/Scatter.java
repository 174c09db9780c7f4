package io.quire.router.engine;

import io.quire.protocol.sql.Fragment;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.Select;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;

/**
 * A query that each physical table answers by itself, with its grouping and order, up to the end of
 * its page. The answers are only parts of a result, which a gather has MySQL finish.
 */
public record Scatter(Scan scan) implements Operator {
  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    return runEach(execution, position -> sink);
  }

  /**
   * Gives each table's rows to the sink for its position. If they should be few, each server is
   * first asked for all of its own with one statement.
   */
  public Future<Ok> runEach(Execution execution, IntFunction<RowSink> sinks) {
    return new Batch(scan, sinks).run(execution, RowSink.DISCARD);
  }

  private Future<Ok> tableByTable(Execution execution, IntFunction<RowSink> sinks) {
    return execution.read(
        scan,
        connections ->
            sendAll(
                    part -> {
                      Connection connection = connections.to(part.server());
                      return execution
                          .diagnostics()
                          .withWarnings(
                              connection.query(sql(part), sinks.apply(part.position())),
                              connection,
                              text -> text);
                    })
                .map(LogicalResult::end));
  }

  /** Clients that lock a page compete for the same rows, so all take the tables in one order. */
  private Future<List<Ok>> sendAll(Function<TableShard, Future<Ok>> send) {
    if (scan.select().locking().isEmpty() || scan.select().limit() == null) {
      return Steps.together(scan.parts(), send);
    }
    List<Ok> replies = new ArrayList<>();
    return Steps.inTurn(scan.parts(), part -> send.apply(part).map(replies::add)).map(replies);
  }

  /** Whether an index should keep its rows few. */
  public boolean isShort() {
    return new ShortReads(scan).isShort();
  }

  /** One table's statement. */
  public byte[] sql(TableShard part) {
    return SingleTable.sql(scan, part, List.of(), new Limit(0, scan.limit().end()));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(
        ExplainNode.of("Scatter " + scan.table().name(), scan, this::sql));
  }

  /** A gather selects each value in a form that a UNION leaves as it is. */
  private record Batch(Scan scan, IntFunction<RowSink> sinks) implements Batchable {
    @Override
    public boolean isBatched() {
      Select select = scan.select();
      return scan.parts().size() > 1
          && select.isRowByRow()
          && select.orderBy().isEmpty()
          && scan.limit().offset() == 0
          && BatchedRead.suits(scan)
          && new ShortReads(scan).isShort();
    }

    @Override
    public BatchedQuery.Arm arm() {
      long rows = Math.min(scan.limit().end(), BatchedRead.MOST_ROWS + 1);
      return new BatchedQuery.Arm(
          Fragment.EMPTY,
          false,
          (sql, part) -> scan.from(sql, part, "", false).add(" LIMIT " + rows),
          BatchedRead.MOST_ROWS);
    }

    @Override
    public boolean give(BatchedRead read, Execution execution, RowSink sink) {
      for (TableShard part : scan.parts()) {
        RowSink rows = sinks.apply(part.position());
        read.rowsOf(part).forEach(row -> rows.row(Merger.visiblePart(row, read.visibleColumns())));
      }
      return true;
    }

    @Override
    public Future<Ok> runUnbatched(Execution execution, RowSink sink) {
      return new Scatter(scan).tableByTable(execution, sinks);
    }

    @Override
    public Future<ExplainNode> describe(Execution execution) {
      return new Scatter(scan).describe(execution);
    }
  }
}
