package io.quire.router.engine;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.schema.SortKey;
import io.quire.router.txn.Connections;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * As {@link Merge}, for the tables of a UNION ALL.
 *
 * @param reads in the order of the union's tables
 * @param page counted from the reads' starts
 */
public record UnionMerge(UnionAll union, List<Read> reads, Limit page) {
  private static final int MEMORY_BYTES = 1 << 20;
  private static final int LEAST_RUN_BYTES = 8 << 10;

  /** So many rows of one table, of those that meet a condition, which may be empty. */
  public record Read(UnionAll.Table table, String start, long rows) {
    public SqlBuilder sql() {
      Scan scan = table.arm().scan();
      String tail =
          table.arm().tail().stream()
              .map(key -> ", " + key.orderSql())
              .collect(Collectors.joining());
      List<SortKey> keys =
          Stream.concat(scan.order().stream(), table.arm().tail().stream()).toList();
      return scan.from(
              scan.selectList().add(", " + scan.orderValuesSql()), table.part(), start, true)
          .add(scan.orderSql() + tail + table.part().endOfOrder(keys) + " LIMIT " + rows);
    }
  }

  /** Runs inside a read that is already under way. */
  public Future<Ok> runOn(Connections connections, Execution execution, RowSink sink) {
    SpillFile spill =
        new SpillFile(execution.context(), execution.catalog().map().limits().spillBytes());
    sink.columns(union.columns());
    Merger merger = new Merger(union.order(), union.columns().size(), page, sink);
    Map<Server, Integer> lastOnServer = new HashMap<>();
    for (int i = 0; i < reads.size(); i++) {
      lastOnServer.put(reads.get(i).table.part().server(), i);
    }
    List<Future<Ok>> replies = new ArrayList<>();
    for (int i = 0; i < reads.size(); i++) {
      Read read = reads.get(i);
      TableShard part = read.table.part();
      int memory = Math.max(LEAST_RUN_BYTES, MEMORY_BYTES / reads.size());
      Run run = new Run(spill, lastOnServer.containsValue(i), memory);
      // The merger breaks ties by position, which arms would repeat.
      merger.add(new TableShard(i, part.table(), part.schema(), part.casts()), run);
      replies.add(
          new LogicalResult(read.table.arm().scan(), execution, sink)
              .send(
                  new Scan.Statement(List.of(part), read.sql()),
                  connections,
                  sinkFor(read, run, merger))
              .onComplete(ok -> run.complete(), merger::fail));
    }
    merger.pump();
    return Future.join(merger.done(), Future.join(replies))
        .map(ignored -> LogicalResult.end(replies.stream().map(Future::result).toList()))
        .andThen(ignored -> spill.close());
  }

  private RowSink sinkFor(Read read, Run run, Merger merger) {
    return new RowSink() {
      @Override
      public void columns(List<byte[]> definitions) {
        if (definitions.size() != union.columns().size() + union.order().size()) {
          merger.fail(
              Errors.tableUnavailable(
                  read.table.arm().scan().table().name(),
                  read.table.part()
                      + " has been altered. The gateway notices that within seconds. Try again."));
        }
      }

      @Override
      public void row(byte[] row) {
        try {
          run.add(row);
        } catch (RuntimeException e) {
          merger.fail(e);
        }
      }

      @Override
      public @Nullable Future<Void> congestion() {
        return run.congestion();
      }
    };
  }
}
