package io.quire.router.engine;

import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.List;

/**
 * A locking read with a LIMIT that asks its tables one after another, so that two such reads cannot
 * deadlock across servers. Without an order it locks only its rows. With one, each table locks its
 * own up to the end of the page.
 */
record LockingMerge(Scan scan) implements Operator {
  @Override
  public String name() {
    return "Merge";
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    execution.admit(scan);
    return execution.read(scan, connections -> runOn(connections, execution, sink));
  }

  Future<Ok> runOn(Connections connections, Execution execution, RowSink sink) {
    Merge merge = new Merge(scan);
    Turns turns = new Turns(merge);
    return merge.send(
        scan.parts().stream().map(turns::request).toList(), connections, execution, sink);
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return new Merge(scan).describe(execution);
  }

  private final class Turns {
    private final Merge merge;
    private Future<Ok> previous = Future.succeededFuture(Ok.NOTHING);
    private long wanted = scan.limit().end();

    Turns(Merge merge) {
      this.merge = merge;
    }

    /** No table's rows may be paused, since the merge waits for those that come after it. */
    Merge.Request request(TableShard part) {
      return new Merge.Request(
          List.of(part),
          false,
          (result, connections, reader) -> {
            previous = previous.compose(ignored -> send(part, result, connections, reader));
            return previous;
          });
    }

    private Future<Ok> send(
        TableShard part, LogicalResult result, Connections connections, RowSink reader) {
      if (wanted == 0) {
        return Future.succeededFuture(Ok.NOTHING);
      }
      SqlBuilder sql =
          merge
              .select(part, "")
              .add(scan.orderSql(part) + " LIMIT " + wanted + " ")
              .add(scan.select().locking());
      CountedRows counted = new CountedRows(reader);
      return result
          .send(new Scan.Statement(List.of(part), sql), connections, counted)
          .onSuccess(ignored -> wanted -= scan.order().isEmpty() ? counted.rows() : 0);
    }
  }
}
