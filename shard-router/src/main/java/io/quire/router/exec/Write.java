package io.quire.router.exec;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.quire.router.backend.Connection;
import io.quire.router.catalog.Part;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.error.Errors;
import io.quire.router.error.SqlError;
import io.quire.router.txn.Connections;
import io.quire.router.txn.Steps;
import io.quire.router.wire.Ok;
import io.quire.router.wire.RowSink;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * An INSERT, UPDATE or DELETE as one statement for each physical table. They run in turn, in the
 * map's order, so that two such writes take their locks alike.
 *
 * @param guards queries that must find nothing, or the write would leave a row in the wrong table
 * @param tally joins the replies into the one that a single MySQL would give
 * @param idStep the step whose generated id is the statement's, or -1 if none can be generated
 */
public record Write(
    String verb,
    ShardedTable table,
    List<Step> guards,
    List<Step> steps,
    Function<List<Ok>, Ok> tally,
    int idStep)
    implements Operator {

  private static final Pattern ROW_NUMBER = Pattern.compile("(?<= at row )\\d{1,9}$");

  /**
   * One table's statement.
   *
   * @param rows for an INSERT, where its rows stood in the client's statement, from 0
   */
  public record Step(Part part, Supplier<byte[]> sql, List<Integer> rows) {}

  @Override
  public Future<Ok> run(Execution execution, RowSink sink) {
    List<Step> all = Stream.concat(guards.stream(), steps.stream()).toList();
    List<Ok> replies = new ArrayList<>();
    return execution
        .transactions()
        .write(
            all.stream().map(step -> step.part.server()).collect(Collectors.toSet()),
            all.stream().map(step -> step.part.table()).toList(),
            execution.settings(),
            all.size() > 1,
            connections ->
                Steps.inTurn(guards, guard -> requireNoRows(guard, connections))
                    .compose(
                        ignored ->
                            Steps.inTurn(
                                steps,
                                step ->
                                    send(step, replies.size() == idStep, connections, execution)
                                        .map(replies::add))))
        .map(ignored -> replies.size() == 1 ? replies.get(0) : tally.apply(replies));
  }

  private Future<?> requireNoRows(Step guard, Connections connections) {
    return connections
        .to(guard.part.server())
        .rows(guard.sql.get())
        .compose(
            rows ->
                rows.isEmpty()
                    ? Future.succeededFuture()
                    : Future.failedFuture(
                        Errors.unsupported(
                            "moving a row of " + table.name() + " to another physical table",
                            "Delete it and insert it again.")));
  }

  private Future<Ok> send(
      Step step, boolean givesId, Connections connections, Execution execution) {
    Connection connection = connections.to(step.part.server());
    Diagnostics ids = givesId ? execution.diagnostics() : new Diagnostics();
    return connection
        .query(step.sql.get(), RowSink.DISCARD)
        .compose(
            ok ->
                execution.diagnostics().noteWarnings(connection, ok, text -> reworded(text, step)),
            failure ->
                Future.failedFuture(
                    failure instanceof SqlError error ? reworded(error, step) : failure))
        .compose(ok -> idStep < 0 ? Future.succeededFuture(ok) : ids.noteId(connection, ok, false));
  }

  private SqlError reworded(SqlError error, Step step) {
    return new SqlError(
        error.code(),
        error.state(),
        reworded(new String(error.text(), ISO_8859_1), step).getBytes(ISO_8859_1));
  }

  /** A message about the physical table's statement, made into one about the client's. */
  private String reworded(String text, Step step) {
    String named =
        text.replace(
            "for key '" + step.part.table().name() + ".", "for key '" + table.name() + ".");
    return ROW_NUMBER
        .matcher(named)
        .replaceFirst(
            found -> {
              int row = Integer.parseInt(found.group());
              return Integer.toString(
                  row >= 1 && row <= step.rows.size() ? step.rows.get(row - 1) + 1 : row);
            });
  }

  @Override
  public Future<Description> describe(Execution execution) {
    return Future.succeededFuture(
        Description.of(verb + " " + table.name(), steps.stream().map(Step::part).toList()));
  }
}
