package io.quire.router.planner;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TableErrors;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Execution;
import io.quire.router.engine.ExplainNode;
import io.quire.router.engine.Operator;
import io.quire.router.engine.Write;
import io.quire.router.engine.WriteResultMerger;
import io.quire.router.sharding.Placement;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT or REPLACE on a table with global ids. It takes them only when it runs, so that EXPLAIN
 * uses none.
 *
 * <p>When IGNORE or an upsert inserts no row, MySQL gives that row's id to the next, and drivers
 * count on it. So if that befalls a statement of several rows, it is undone and sent row by row.
 *
 * @param given each row's explicit id, or none if it needs one
 * @param tables the number of each row's table; empty if the id is the shard key
 * @param changesId whether ON DUPLICATE KEY UPDATE computes an id
 * @param bulk the ids that it takes if it is one batch of a longer statement
 */
record NumberedInsert(
    InsertRows rows,
    GlobalIds source,
    List<Optional<BigInteger>> given,
    List<Integer> tables,
    boolean changesId,
    @Nullable BulkIds bulk)
    implements Operator {
  NumberedInsert taking(BulkIds ids) {
    return new NumberedInsert(rows, source, given, tables, changesId, ids);
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    for (int row = 0; row < rows.size(); row++) {
      if (given.get(row).isEmpty() && rows.reads(row, source.column())) {
        throw Errors.unsupported("a value computed from the id that its row is yet to be given");
      }
    }
    return bulk != null
        ? together(bulk.peek(rows.size()), execution, sink)
        : source.with(given, ids -> together(ids, execution, sink));
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(ExplainNode.of("Insert " + table().name(), possibleParts()));
  }

  private Future<Ok> together(List<BigInteger> ids, Execution execution, RowSink sink) {
    for (int row = 0; row < rows.size(); row++) {
      if (given.get(row).isEmpty()) {
        rows.fix(source.column(), row, ids.get(row).toString());
      }
    }
    int first = given.indexOf(Optional.empty());
    boolean maySkip = rows.insert().ignore() || !rows.insert().onDuplicate().isEmpty();
    boolean onTrial = first >= 0 && maySkip && rows.size() > 1;
    SqlError skipped = TableErrors.triedInVain();
    Write.Sequel sequel =
        onTrial
            ? (steps, replies, connections) ->
                insertedAll(steps, replies, ids)
                    ? Future.succeededFuture()
                    : Future.failedFuture(skipped)
            : changesId ? source::passHighest : null;
    return rows.deal(row -> tableOf(row, ids.get(row)), -1, sequel, execution)
        .run(execution, sink)
        .compose(
            ok ->
                Future.succeededFuture(
                    first >= 0 && (!maySkip || onTrial || inserted(ok, ids.get(first)))
                        ? reporting(ids.subList(first, ids.size()), ok, execution)
                        : ok),
            failure ->
                skipped.equals(failure) ? rowByRow(ids, execution) : Future.failedFuture(failure));
  }

  private Future<Ok> rowByRow(List<BigInteger> ids, Execution execution) {
    execution.diagnostics().forgetWarnings();
    PushdownWrites.shareClock(source.tokens(), table(), execution);
    List<TableShard> parts = possibleParts();
    Turns turns = new Turns(ids, execution);
    return execution
        .transactions()
        .write(
            parts.stream().map(TableShard::server).collect(Collectors.toSet()),
            parts.stream().map(TableShard::table).toList(),
            execution.settings(),
            true,
            turns::sendAll)
        .map(ignored -> turns.reply());
  }

  /** The rows, each in a statement of its own. */
  private final class Turns {
    private final List<BigInteger> ids;
    private final Execution execution;
    private final Deque<BigInteger> unused = new ArrayDeque<>();
    private final List<BigInteger> generated = new ArrayList<>();
    private final List<Write.Step> steps = new ArrayList<>();
    private final List<Ok> replies = new ArrayList<>();

    Turns(List<BigInteger> ids, Execution execution) {
      this.ids = ids;
      this.execution = execution;
    }

    Future<Void> sendAll(Connections connections) {
      return Steps.inTurn(
              IntStream.range(0, rows.size()).boxed().toList(), row -> send(row, connections))
          .compose(
              ignored ->
                  changesId
                      ? source.passHighest(steps, replies, connections).mapEmpty()
                      : Future.succeededFuture());
    }

    private Future<?> send(int row, Connections connections) {
      boolean generates = given.get(row).isEmpty();
      if (generates) {
        unused.add(ids.get(row));
        rows.fix(source.column(), row, unused.element().toString());
      } else {
        unused.removeIf(id -> id.compareTo(ids.get(row)) <= 0);
      }
      BigInteger id = generates ? unused.element() : ids.get(row);
      Write.Step step = rows.step(tableOf(row, id), List.of(row), Write.LastId.NOTHING);
      steps.add(step);
      return step.send(table(), connections, execution)
          .map(
              ok -> {
                if (generates && inserted(ok, id)) {
                  generated.add(unused.remove());
                }
                return replies.add(ok);
              });
    }

    Ok reply() {
      Ok total =
          WriteResultMerger.ofInserts(
              replies, rows.size(), rows.insert().ignore(), rows.size() - 1);
      return generated.isEmpty() ? total : reporting(generated, total, execution);
    }
  }

  private static boolean insertedAll(
      List<Write.Step> steps, List<Ok> replies, List<BigInteger> ids) {
    return IntStream.range(0, steps.size())
        .allMatch(
            i -> {
              List<Integer> sent = steps.get(i).rows();
              return sent.size() == 1
                  ? inserted(replies.get(i), ids.get(sent.get(0)))
                  : WriteResultMerger.insertedAll(replies.get(i), sent.size());
            });
  }

  /** With found rows, an upsert that changes nothing affects one row too, but not with this id. */
  private static boolean inserted(Ok reply, BigInteger id) {
    return reply.affectedRows() == 1 && reply.insertId() == id.longValue();
  }

  /** Takes the ids that rows have been given, from the first generated one on. */
  private Ok reporting(List<BigInteger> used, Ok ok, Execution execution) {
    if (bulk != null) {
      bulk.use(used.size());
    }
    BigInteger id = used.get(0);
    execution.diagnostics().noteGeneratedId(id.toString());
    return new Ok(ok.affectedRows(), id.longValue(), ok.status(), ok.warnings(), ok.info());
  }

  private List<TableShard> possibleParts() {
    if (tables.isEmpty() && given.contains(Optional.empty())) {
      return table().parts();
    }
    return IntStream.range(0, rows.size())
        .map(row -> tableOf(row, given.get(row).orElse(BigInteger.ZERO)))
        .distinct()
        .sorted()
        .mapToObj(table().parts()::get)
        .toList();
  }

  private int tableOf(int row, BigInteger id) {
    Placement placement = requireNonNull(table().placement());
    return tables.isEmpty()
        ? placement.tableOf(placement.keyType().ofShown(id.toString()))
        : tables.get(row);
  }

  private ShardedTable table() {
    return rows.table();
  }
}
