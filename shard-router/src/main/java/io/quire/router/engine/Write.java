package io.quire.router.engine;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT, UPDATE or DELETE as one statement for each physical table. They run in turn, in the
 * map's order, so that two such writes take their locks alike.
 *
 * @param guards queries that must find nothing, or the write would leave a row in the wrong table
 * @param strictGuards whether their warnings are errors, as the write's own would be
 * @param tally joins the replies into the one that a single MySQL would give
 */
public record Write(
    String verb,
    ShardedTable table,
    List<Step> guards,
    boolean strictGuards,
    List<Step> steps,
    Function<List<Ok>, Ok> tally,
    @Nullable Sequel sequel)
    implements Operator {
  static final Pattern ROW_NUMBER = Pattern.compile("(?<= at row )\\d{1,9}$");

  /** Runs after the steps and before any commit. If it fails, they are undone. */
  public interface Sequel {
    Future<?> run(List<Step> steps, List<Ok> replies, Connections connections);
  }

  /** What a step may do to its connection's LAST_INSERT_ID(). */
  public enum LastId {
    NOTHING,
    /** It may generate the id that the client is told. */
    GENERATES,
    /** It may generate an id, but an earlier row's counts. */
    GENERATES_LATER,
    /** It may call the function with an argument. */
    ASSIGNS
  }

  /**
   * One table's statement.
   *
   * @param charset the client's, in which the server words its messages
   * @param rows for an INSERT, where its rows stood in the client's statement, from 0
   */
  public record Step(
      TableShard part, Supplier<byte[]> sql, Charset charset, List<Integer> rows, LastId lastId) {

    /** Sends it, and keeps what it leaves for the client to ask about. */
    public Future<Ok> send(ShardedTable table, Connections connections, Execution execution) {
      Connection connection = connections.to(part.server());
      Diagnostics left = execution.diagnostics();
      if (lastId == LastId.ASSIGNS) {
        // The reply must show whether the function was called at all, so its value starts as none
        // that the statement could give it.
        left.plantId(
            connection,
            Long.toString(ThreadLocalRandom.current().nextLong(1L << 62, Long.MAX_VALUE)));
      }
      return connection
          .query(sql.get(), RowSink.DISCARD)
          .compose(
              ok -> left.noteWarnings(connection, ok, text -> reworded(text, table, execution)),
              failure ->
                  Future.failedFuture(
                      LogicalNames.reworded(failure, text -> reworded(text, table, execution))))
          .compose(
              ok ->
                  switch (lastId) {
                    case NOTHING -> Future.succeededFuture(ok);
                    case GENERATES -> left.noteId(connection, ok, false);
                    case GENERATES_LATER -> new Diagnostics().noteId(connection, ok, false);
                    case ASSIGNS ->
                        left.noteId(connection, ok, true).map(same -> withAssignedId(ok, left));
                  });
    }

    /** MySQL's reply forgets the function's argument once a trigger has run. */
    private static Ok withAssignedId(Ok ok, Diagnostics left) {
      String id = left.generatedId();
      return id == null || ok.insertId() != 0
          ? ok
          : new Ok(
              ok.affectedRows(), Long.parseUnsignedLong(id), ok.status(), ok.warnings(), ok.info());
    }

    /** A message about the physical table's statement, made into one about the client's. */
    private String reworded(String text, ShardedTable table, Execution execution) {
      String home = execution.catalog().map().home().name();
      return ROW_NUMBER
          .matcher(new LogicalNames(part.table(), home, table.name(), charset).apply(text))
          .replaceFirst(
              found -> {
                int row = Integer.parseInt(found.group());
                return Integer.toString(
                    row >= 1 && row <= rows.size() ? rows.get(row - 1) + 1 : row);
              });
    }
  }

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    List<Step> all = Stream.concat(guards.stream(), steps.stream()).toList();
    List<Ok> replies = new ArrayList<>();
    execution.transactions().requireWritable(execution.catalog().facts().fold(table.name()));
    return execution
        .transactions()
        .write(
            all.stream().map(step -> step.part.server()).collect(Collectors.toSet()),
            all.stream().map(step -> step.part.table()).toList(),
            execution.settings(),
            all.size() > 1 || sequel != null,
            connections ->
                Steps.inTurn(guards, guard -> requireNoRows(guard, connections))
                    .compose(
                        ignored ->
                            Steps.inTurn(
                                steps,
                                step -> step.send(table, connections, execution).map(replies::add)))
                    .compose(
                        ignored ->
                            sequel == null
                                ? Future.succeededFuture()
                                : sequel.run(steps, replies, connections).mapEmpty()))
        .map(ignored -> replies.size() == 1 ? replies.get(0) : tally.apply(replies));
  }

  private Future<?> requireNoRows(Step guard, Connections connections) {
    Connection connection = connections.to(guard.part.server());
    Diagnostics left = new Diagnostics();
    CountedRows found = new CountedRows(RowSink.DISCARD);
    return connection
        .query(guard.sql.get(), found)
        .compose(ok -> left.noteWarnings(connection, ok, text -> text))
        .map(
            ok -> {
              if (strictGuards) {
                StrictMode.check(ok, left);
              }
              if (found.rows() > 0) {
                throw Errors.unsupported(
                    "moving a row of " + table.name() + " to another physical table",
                    "Delete it and insert it again.");
              }
              return ok;
            });
  }

  @Override
  public Future<ExplainNode> describe(Execution execution) {
    return Future.succeededFuture(
        new ExplainNode(
            verb + " " + table.name(),
            steps.stream()
                .map(step -> ExplainNode.sql(step.part + ": ", step.sql.get(), step.charset))
                .toList()));
  }
}
