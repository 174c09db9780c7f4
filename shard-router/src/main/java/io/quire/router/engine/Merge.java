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
    implements Operator {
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
  public Future<Ok> run(Execution execution, RowSink sink) {
    if (new ShortReads(scan).isShort()) {
      return new ShortRead(scan, execution, new ShortReader(execution)).run(sink);
    }
    execution.admit(scan);
    return execution.read(scan, connections -> runOn(connections, execution, sink));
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
    Merger merger = new Merger(scan.order(), visible, page, result);
    if (dropsDuplicates()) {
      merger.dropDuplicates();
    }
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
        merger.add(part, run, share < rowsNeeded.applyAsLong(part) ? share : Long.MAX_VALUE);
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

  /** Where all rows are wanted, the servers neither sort them nor drop duplicates. */
  private final class ShortReader implements ShortRead.Reader {
    private final Execution execution;

    ShortReader(Execution execution) {
      this.execution = execution;
    }

    @Override
    public BatchedRead.Query query() {
      return new BatchedRead.Query(
          new SqlBuilder(scan.select().tokens()).add(sortValuesSql()).fragment(),
          isPaged(),
          (sql, part) ->
              from(sql, part, start.apply(part))
                  .add(isPaged() ? orderSql(part) : "")
                  .add(" LIMIT " + Math.min(rowsAsked(part), ShortRead.MOST_ROWS + 1)),
          ShortRead.MOST_ROWS);
    }

    @Override
    public Future<Ok> give(BatchedRead read, Connections connections, RowSink sink) {
      List<Request> replays = new ArrayList<>();
      for (TableShard part : scan.parts()) {
        Sending replay =
            (result, unused, reader) -> {
              reader.columns(read.definitions());
              (isPaged() ? read.rowsOf(part) : sorted(read.rowsOf(part))).forEach(reader::row);
              return Future.succeededFuture(Ok.NOTHING);
            };
        replays.add(new Request(List.of(part), true, replay));
      }
      return send(replays, connections, execution, sink);
    }

    @Override
    public Future<Ok> tableByTable(Connections connections, RowSink sink) {
      return runOn(connections, execution, sink);
    }

    private List<byte[]> sorted(List<byte[]> rows) {
      int visible = scan.visibleColumns();
      List<SortKey> order = scan.order();
      return rows.stream()
          .map(
              row ->
                  Map.entry(
                      new RowKey(new PayloadReader(row).skipValues(visible), order.size()), row))
          .sorted((left, right) -> left.getKey().compareTo(right.getKey(), order))
          .map(Map.Entry::getValue)
          .toList();
    }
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
