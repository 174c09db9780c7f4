package io.quire.router.engine;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Limit;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.catalog.TableShard;
import io.quire.router.config.Server;
import io.quire.router.schema.SortKey;
import io.quire.router.schema.TypeKind;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Visibility;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A sorted or limited read of several tables. Each is asked for its rows up to the end of the page,
 * and they are merged as they stream in.
 *
 * @param start for each table, a condition that all its rows of the page and none of those already
 *     skipped meet
 * @param rowsNeeded the most rows of each table, from the start, that can reach into the page
 * @param share the most rows that a table is asked for at first. If that is too few, all are read
 *     again, so it needs a snapshot, a steady filter and an order without ties.
 */
public record Merge(
    Scan scan,
    Function<TableShard, String> start,
    Limit page,
    ToLongFunction<TableShard> rowsNeeded,
    long share)
    implements Batchable {
  private static final int MEMORY_BYTES = 1 << 20;
  private static final int LEAST_RUN_BYTES = 8 << 10;

  /** Sends a statement, whose rows go to the reader. */
  interface Sending {
    Future<Ok> send(LogicalResult result, Connections connections, RowSink reader);
  }

  /**
   * One statement.
   *
   * @param inTurn whether it is answered before those that are sent after it
   */
  record Request(List<TableShard> parts, boolean inTurn, Sending sending) {}

  public Merge(
      Scan scan,
      Function<TableShard, String> start,
      Limit page,
      ToLongFunction<TableShard> rowsNeeded) {
    this(scan, start, page, rowsNeeded, Long.MAX_VALUE);
  }

  public Merge(Scan scan) {
    this(
        scan, part -> "", scan.limit(), part -> scan.limit().count() == 0 ? 0 : scan.limit().end());
  }

  @Override
  public boolean isBatched() {
    return BatchedRead.suitsRows(scan);
  }

  /** Where all rows are wanted, the servers neither sort them nor drop duplicates. */
  @Override
  public BatchedQuery.Arm arm() {
    return new BatchedQuery.Arm(
        new SqlBuilder(scan.select().tokens()).add(sortValuesSql()).fragment(),
        isPaged(),
        (sql, part) ->
            from(sql, part, start.apply(part))
                .add(isPaged() ? orderSql(part) : "")
                .add(" LIMIT " + Math.min(rowsAsked(part), BatchedRead.MOST_ROWS + 1)),
        BatchedRead.MOST_ROWS);
  }

  @Override
  public boolean give(BatchedRead read, Execution execution, RowSink sink) {
    int visible = read.visibleColumns();
    if (read.definitions().size() != visible + scan.order().size()) {
      return false;
    }
    List<byte[]> rows = new ArrayList<>();
    Merger merger = merger(visible, rows::add);
    for (TableShard part : read.parts()) {
      List<byte[]> own = isPaged() ? read.rowsOf(part) : sorted(read.rowsOf(part), visible);
      merger.add(part, new HeldRun(own.iterator()), cutAfter(part));
    }
    merger.pump();
    if (!merger.done().succeeded() || merger.rowsOwed() > 0) {
      return false;
    }
    LogicalResult result = new LogicalResult(scan, execution, sink);
    result.columns(read.definitions().subList(0, visible));
    rows.forEach(result::row);
    return true;
  }

  @Override
  public Future<Ok> runUnbatched(Execution execution, RowSink sink) {
    if (!new ShortReads(scan).isShort()) {
      return execution.read(scan, connections -> runOn(connections, execution, sink));
    }
    // A batch may have failed because a table's share was too small.
    Merge merge = isBatched() ? new Merge(scan, start, page, rowsNeeded) : this;
    return OptimisticSnapshotRead.run(
        scan,
        execution,
        sink,
        (connections, rows, sound) -> merge.runOn(connections, execution, rows));
  }

  private List<byte[]> sorted(List<byte[]> rows, int visible) {
    List<SortKey> order = scan.order();
    List<Map.Entry<RowKey, byte[]>> keyed = new ArrayList<>(rows.size());
    for (byte[] row : rows) {
      keyed.add(
          Map.entry(new RowKey(new PayloadReader(row).skipValues(visible), order.size()), row));
    }
    keyed.sort((left, right) -> left.getKey().compareTo(right.getKey(), order));
    return keyed.stream().map(Map.Entry::getValue).toList();
  }

  private Merger merger(int visible, RowSink sink) {
    Merger merger = new Merger(scan.order(), visible, page, sink);
    if (dropsDuplicates()) {
      merger.dropDuplicates();
    }
    return merger;
  }

  private long cutAfter(TableShard part) {
    return share < rowsNeeded.applyAsLong(part) ? share : Long.MAX_VALUE;
  }

  /** Runs inside a read that is already under way. */
  public Future<Ok> runOn(Connections connections, Execution execution, RowSink sink) {
    return send(requests(), connections, execution, sink);
  }

  Future<Ok> send(
      List<Request> requests, Connections connections, Execution execution, RowSink sink) {
    SpillFile spill =
        new SpillFile(execution.context(), execution.catalog().map().limits().spillBytes());
    return LogicalResult.open(scan, execution, connections, sink)
        .compose(result -> merge(requests, connections, execution, spill, result))
        .andThen(ignored -> spill.close());
  }

  private List<Request> requests() {
    return scan.statements(this::query).stream()
        .map(
            statement ->
                new Request(
                    statement.parts(),
                    true,
                    (result, connections, reader) -> result.send(statement, connections, reader)))
        .toList();
  }

  private Future<Ok> merge(
      List<Request> requests,
      Connections connections,
      Execution execution,
      SpillFile spill,
      LogicalResult result) {
    int visible = scan.visibleColumns();
    Merger merger = merger(visible, result);
    Map<Server, TableShard> lastOnServer = new HashMap<>();
    scan.parts().forEach(part -> lastOnServer.put(part.server(), part));
    int memory = Math.max(LEAST_RUN_BYTES, MEMORY_BYTES / scan.parts().size());
    List<Future<Ok>> replies = new ArrayList<>();
    for (Request request : requests) {
      ShardSink shardSink = new ShardSink(request.parts, visible, merger, result);
      for (TableShard part : request.parts) {
        boolean last =
            request.inTurn
                && part.position() == requireNonNull(lastOnServer.get(part.server())).position();
        Run run = new Run(spill, last, memory);
        shardSink.runs.add(run);
        merger.add(part, run, cutAfter(part));
      }
      replies.add(
          request
              .sending
              .send(result, connections, shardSink)
              .onComplete(ok -> shardSink.runs.forEach(Run::complete), merger::fail));
    }
    merger.pump();
    return Future.join(merger.done(), Future.join(replies))
        .compose(
            ignored -> {
              long owed = merger.rowsOwed();
              if (owed == 0) {
                return Future.succeededFuture(
                    LogicalResult.end(replies.stream().map(Future::result).toList()));
              }
              execution.diagnostics().forgetWarnings();
              Merge rest = new Merge(scan, start, new Limit(page.end() - owed, owed), rowsNeeded);
              return rest.merge(rest.requests(), connections, execution, spill, result);
            });
  }

  long rowsAsked(TableShard part) {
    return Math.min(share, rowsNeeded.applyAsLong(part));
  }

  private SqlBuilder query(TableShard part) {
    // Even a read of all rows has a LIMIT, without which a UNION would drop the ORDER BY.
    return select(part, start.apply(part)).add(orderSql(part) + " LIMIT " + rowsAsked(part));
  }

  /**
   * DISTINCT alone would keep texts that differ in trailing spaces, since their weights do, and
   * they would use up the LIMIT.
   */
  private String orderSql(TableShard part) {
    if (!dropsDuplicates()) {
      return scan.orderSql(part);
    }
    boolean groups =
        isPaged() && scan.order().stream().anyMatch(key -> key.column().kind() == TypeKind.TEXT);
    String columns = scan.order().stream().map(SortKey::columnSql).collect(joining(", "));
    return (groups ? " GROUP BY " + columns : "") + scan.orderSql();
  }

  /** Whole groups have none in different tables. */
  private boolean dropsDuplicates() {
    return scan.select().isDistinct() && !scan.joins().wholeGroups();
  }

  private boolean isPaged() {
    return page.count() < Long.MAX_VALUE;
  }

  /** A table's statement, up to its ORDER BY. */
  SqlBuilder select(TableShard part, String condition) {
    SqlBuilder sql = scan.selectList().add(sortValuesSql());
    if (scan.visibility() == Visibility.PER_STATEMENT) {
      sql.add(", " + part.position());
    }
    return from(sql, part, condition);
  }

  private String sortValuesSql() {
    return scan.order().isEmpty() ? "" : ", " + scan.orderValuesSql();
  }

  private SqlBuilder from(SqlBuilder sql, TableShard part, String condition) {
    return scan.from(sql, part, condition, !scan.order().isEmpty() && isPaged());
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    String strategy = scan.order().isEmpty() ? "Concatenate " : "Merge ";
    return Future.succeededFuture(
        ExplainNode.of(strategy + scan.summary(), scan, part -> query(part).build()));
  }

  /** Takes one statement's rows to their runs. Rows of a UNION end with their table's position. */
  private final class ShardSink implements RowSink {
    private final List<TableShard> parts;
    private final int visible;
    private final Merger merger;
    private final LogicalResult result;
    private final List<Run> runs = new ArrayList<>();
    private int current;

    ShardSink(List<TableShard> parts, int visible, Merger merger, LogicalResult result) {
      this.parts = parts;
      this.visible = visible;
      this.merger = merger;
      this.result = result;
    }

    @Override
    public void columns(List<byte[]> definitions) {
      int hidden = scan.order().size() + (scan.visibility() == Visibility.PER_STATEMENT ? 1 : 0);
      if (definitions.size() == visible + hidden) {
        result.columns(definitions.subList(0, visible));
      } else {
        merger.fail(
            Errors.tableUnavailable(
                scan.table().name(),
                parts.get(0)
                    + " has been altered. The gateway notices that within seconds. Try again."));
      }
    }

    @Override
    public void row(byte[] row) {
      try {
        if (parts.size() > 1) {
          moveTo(new TextRow(row).number(visible + scan.order().size()));
        }
        runs.get(current).add(row);
      } catch (RuntimeException e) {
        merger.fail(e);
      }
    }

    private void moveTo(long position) {
      if (position < parts.get(current).position()) {
        throw Errors.outOfOrder(parts.get(current).toString());
      }
      while (parts.get(current).position() < position) {
        runs.get(current++).complete();
      }
    }

    @Override
    public @Nullable Future<Void> congestion() {
      return runs.get(current).congestion();
    }
  }
}
