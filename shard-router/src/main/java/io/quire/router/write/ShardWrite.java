package io.quire.router.write;

import io.quire.protocol.sql.Modification;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.catalog.ShardedTable;
import io.quire.router.catalog.TableShard;
import io.quire.router.engine.Diagnostics;
import io.quire.router.engine.Execution;
import io.quire.router.engine.LogicalNames;
import io.vertx.core.Future;
import java.nio.charset.Charset;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * One physical table's statement.
 *
 * @param charset the client's, in which the server words its messages
 * @param rows for an INSERT, where its rows stood in the client's statement, from 0
 */
public record ShardWrite(
    TableShard part,
    Supplier<byte[]> sql,
    Charset charset,
    List<Integer> rows,
    LastId lastId,
    Form form) {
  static final String SHOW_WARNINGS = "SHOW WARNINGS";

  ShardWrite(
      TableShard part, Supplier<byte[]> sql, Charset charset, List<Integer> rows, LastId lastId) {
    this(part, sql, charset, rows, lastId, Form.AS_WRITTEN);
  }

  /** How it differs from the client's statement, in ways that its reply must not show. */
  enum Form {
    AS_WRITTEN,
    /** Its values have been through a {@link TableCopy}, which has warned of them. */
    EVALUATED
  }

  /** What a statement may do to its connection's LAST_INSERT_ID(). */
  public enum LastId {
    NOTHING,
    /** It may generate the id that the client is told. */
    GENERATES,
    /** It may generate an id, but an earlier row's counts. */
    GENERATES_LATER,
    /** It may call the function with an argument. */
    ASSIGNS;

    /** Calls without an argument have been replaced by their value before planning. */
    public LastId unlessAssignedBy(Modification statement) {
      return statement.tokens().facts().calls("LAST_INSERT_ID") ? ASSIGNS : this;
    }
  }

  /** Sends it, and keeps what it leaves for the client to ask about. */
  Future<Ok> send(ShardedTable table, Connection connection, Execution execution) {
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
            ok ->
                ok.warnings() == 0
                    ? Future.succeededFuture(ok)
                    : connection
                        .ask(SHOW_WARNINGS)
                        .map(shown -> noteWarnings(ok, shown, table, connection, execution)),
            failure -> Future.failedFuture(reworded(failure, table, execution)))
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

  /** Takes its reply, and the rows of the SHOW WARNINGS that followed it. */
  Ok noteWarnings(
      Ok ok, List<TextRow> shown, ShardedTable table, Connection connection, Execution execution) {
    if (ok.warnings() == 0) {
      return ok;
    }
    UnaryOperator<String> reword = text -> reworded(text, table, execution);
    if (form != Form.EVALUATED) {
      return execution.diagnostics().noteShown(ok, shown, connection, reword);
    }
    Diagnostics raised = new Diagnostics();
    raised.noteShown(ok, shown, connection, reword);
    return new RepeatedWarnings(table).keepOthers(ok, raised, execution.diagnostics());
  }

  Throwable reworded(Throwable failure, ShardedTable table, Execution execution) {
    return LogicalNames.reworded(failure, text -> reworded(text, table, execution));
  }

  /** MySQL's reply forgets the function's argument once a trigger has run. */
  public static Ok withAssignedId(Ok ok, Diagnostics left) {
    String id = left.generatedId();
    return id == null || ok.insertId() != 0
        ? ok
        : new Ok(
            ok.affectedRows(), Long.parseUnsignedLong(id), ok.status(), ok.warnings(), ok.info());
  }

  /** A message about the physical table's statement, made into one about the client's. */
  private String reworded(String text, ShardedTable table, Execution execution) {
    String home = execution.catalog().map().home().name();
    return Diagnostics.ROW_NUMBER
        .matcher(new LogicalNames(part.table(), home, table.name(), charset).apply(text))
        .replaceFirst(
            found -> {
              int row = Integer.parseInt(found.group());
              return Integer.toString(row >= 1 && row <= rows.size() ? rows.get(row - 1) + 1 : row);
            });
  }
}
