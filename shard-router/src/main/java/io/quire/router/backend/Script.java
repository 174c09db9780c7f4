package io.quire.router.backend;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.TextRow;
import io.vertx.core.Future;
import io.vertx.core.Promise;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Statements that go to a server as one query, so that it stops at the first error. Were they only
 * pipelined, a write behind a deadlock would run outside its transaction and commit by itself.
 *
 * <p>The connection takes several statements only for this query, so no other text can hide one.
 */
public final class Script implements Exchange {
  private static final byte[] SEVERAL_STATEMENTS = {0, 0};
  private static final byte[] ONE_STATEMENT = {1, 0};

  /** It ends any comment with which the statement before it ends. */
  private static final byte[] SEPARATOR = {'\n', ';'};

  /** One statement's reply, which must have few rows. */
  public record Reply(Ok ok, List<TextRow> rows) {}

  /**
   * How far it came.
   *
   * @param replies those of the statements that succeeded
   * @param failure that of the statement after them, if there is one
   */
  public record Outcome(List<Reply> replies, @Nullable Throwable failure) {}

  private final Connection connection;
  private final Consumer<Ok> ended;
  private final Promise<Outcome> outcome = Promise.promise();
  private final List<Reply> replies = new ArrayList<>();
  private @Nullable List<TextRow> rows;
  private long columnsLeft;

  Script(Connection connection, Consumer<Ok> ended) {
    this.connection = connection;
    this.ended = ended;
  }

  /**
   * Whether a statement may be part of one. Without a semicolon it cannot become two, even if the
   * server should read its quotes or comments otherwise than the gateway does.
   */
  public static boolean takes(byte[] statement) {
    for (byte each : statement) {
      if (each == ';') {
        return false;
      }
    }
    return true;
  }

  /** Takes the comment that the connection puts before a query, which each statement needs. */
  Future<Outcome> send(List<byte[]> statements, byte[] label) {
    PayloadWriter sql = new PayloadWriter().bytes(statements.get(0));
    statements.stream().skip(1).forEach(each -> sql.bytes(SEPARATOR).bytes(label).bytes(each));
    connection.send(CommandCode.SET_OPTION, SEVERAL_STATEMENTS, new Option(() -> {}));
    connection.send(CommandCode.QUERY, sql.build(), this);
    // Its reply is awaited too, so that the connection is idle when the outcome is known.
    Promise<Void> idle = Promise.promise();
    connection.send(CommandCode.SET_OPTION, ONE_STATEMENT, new Option(idle::complete));
    return idle.future().compose(ignored -> outcome.future());
  }

  @Override
  public boolean isInterruptible() {
    return true;
  }

  @Override
  public boolean accept(byte[] payload) {
    if (rows == null && Ok.endsRows(payload)) {
      // This answers the next command: a KILL between two statements ends the query without a word.
      connection.close(Errors.interrupted());
    } else if (rows == null && payload[0] != Ok.HEADER) {
      columnsLeft = new PayloadReader(payload).lengthEncoded();
      rows = new ArrayList<>();
    } else if (columnsLeft > 0) {
      columnsLeft--;
    } else if (rows != null && !Ok.endsRows(payload)) {
      rows.add(new TextRow(payload));
    } else {
      Ok ok = Ok.parse(payload);
      ended.accept(ok);
      int status = ok.status() & ~Ok.MORE_RESULTS;
      replies.add(
          new Reply(
              new Ok(ok.affectedRows(), ok.insertId(), status, ok.warnings(), ok.info()),
              rows == null ? List.of() : rows));
      rows = null;
      return status == ok.status();
    }
    return false;
  }

  @Override
  public void finish() {
    outcome.complete(new Outcome(replies, null));
  }

  @Override
  public void fail(Throwable cause) {
    outcome.complete(new Outcome(replies, cause));
  }

  private final class Option implements Exchange {
    private final Runnable answered;

    Option(Runnable answered) {
      this.answered = answered;
    }

    @Override
    public boolean accept(byte[] payload) {
      return true;
    }

    @Override
    public void finish() {
      answered.run();
    }

    @Override
    public void fail(Throwable cause) {
      connection.close(cause);
      answered.run();
    }
  }
}
