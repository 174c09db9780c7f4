package io.quire.router.backend;

import io.quire.protocol.error.SqlError;
import io.quire.protocol.error.TransactionErrors;
import io.quire.protocol.wire.BinaryRows;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadWriter;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The queries that one connection keeps prepared, which spares its server their parsing. No query
 * waits for that: it goes as text until it is prepared, and whenever that does not work.
 */
final class PreparedStatementCache {
  /** All of a server's clients share max_prepared_stmt_count, which is 16,382 by default. */
  private static final int MOST_KEPT = 32;

  /** Pushing out a statement that is in use would have every query prepare another. */
  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(30);

  /** The server has lost the statement, or could not prepare it anew. */
  private static final int[] GONE = {1243, 1461, 1615};

  private static final class Kept {
    /** A statement is read with the variables that it was prepared under. */
    private final Map<String, String> variables;

    private byte @Nullable [] id;
    private long usedAt = System.nanoTime();

    Kept(Map<String, String> variables) {
      this.variables = variables;
    }
  }

  private final Connection connection;
  private final Outbox outbox;
  private final Map<StatementTemplate, Kept> kept = new HashMap<>();

  PreparedStatementCache(Connection connection, Outbox outbox) {
    this.outbox = outbox;
    this.connection = connection;
  }

  /** For a query without values, whose rows no client sees. */
  Future<List<TextRow>> rows(byte[] sql, Map<String, String> variables, boolean interruptible) {
    List<TextRow> rows = new ArrayList<>();
    RowSink sink = row -> rows.add(new TextRow(row));
    Supplier<Future<Ok>> asText =
        () -> connection.query(CommandCode.QUERY, sql, sink, interruptible);
    return run(
            new StatementTemplate(List.of(sql)),
            new Values(),
            variables,
            sink,
            interruptible,
            asText)
        .map(rows);
  }

  /** The sink gets text rows either way, unless it takes binary ones. */
  Future<Ok> run(
      StatementTemplate query,
      Values values,
      Map<String, String> variables,
      RowSink sink,
      boolean interruptible,
      Supplier<Future<Ok>> asText) {
    // Only text can carry a label.
    if (outbox.isLabelled()) {
      return asText.get();
    }
    Kept statement = kept.get(query);
    if (statement == null && kept.size() < MOST_KEPT) {
      Future<?> prepared = prepare(query, variables, interruptible);
      closeIdle();
      Future<Ok> reply = asText.get();
      // After a deadlock the transaction is gone, and the text has run outside it.
      return reply.transform(
          ignored ->
              prepared.failed() && SqlError.is(prepared.cause(), TransactionErrors.DEADLOCK)
                  ? Future.failedFuture(prepared.cause())
                  : reply);
    }
    if (statement == null || statement.id == null || !statement.variables.equals(variables)) {
      closeIdle();
      return asText.get();
    }
    statement.usedAt = System.nanoTime();
    AsText rows = new AsText(sink);
    return connection
        .query(CommandCode.STMT_EXECUTE, execution(statement.id, values), rows, interruptible)
        .transform(
            (ok, failure) -> {
              if (rows.unfaithful || (failure != null && SqlError.is(failure, GONE))) {
                close(statement);
                return failure == null || SqlError.is(failure, GONE)
                    ? asText.get()
                    : Future.failedFuture(failure);
              }
              return failure == null ? Future.succeededFuture(ok) : Future.failedFuture(failure);
            });
  }

  /** The connection has been reset, which closes all statements. */
  void forget() {
    kept.clear();
  }

  private Future<?> prepare(
      StatementTemplate query, Map<String, String> variables, boolean interruptible) {
    Kept statement = new Kept(variables);
    kept.put(query, statement);
    PrepareExchange prepare = new PrepareExchange(interruptible);
    prepare
        .result()
        .onSuccess(
            ignored -> {
              statement.id = prepare.statementId();
              // Text would raise them each time, as for a mistaken hint.
              if (prepare.hasWarnings()) {
                close(statement);
              }
            });
    connection.send(CommandCode.STMT_PREPARE, query.withMarkers(), prepare);
    return prepare.result();
  }

  private void closeIdle() {
    long now = System.nanoTime();
    kept.values().stream().filter(each -> now - each.usedAt > IDLE_NANOS).forEach(this::close);
    kept.values().removeIf(each -> now - each.usedAt > IDLE_NANOS);
  }

  private void close(Kept statement) {
    if (statement.id != null) {
      connection.closeStatement(statement.id);
      statement.id = null;
    }
  }

  private static byte[] execution(byte[] id, Values values) {
    PayloadWriter out = new PayloadWriter().bytes(id).fixed(1, 0).fixed(4, 1);
    values.writeTo(out);
    return out.build();
  }

  /** Passes on no text rows unless they will be the very bytes that a text query gives. */
  private static final class AsText implements RowSink {
    private final RowSink sink;
    private @Nullable BinaryRows codec;
    private boolean unfaithful;

    AsText(RowSink sink) {
      this.sink = sink;
    }

    @Override
    public void columns(List<byte[]> definitions) {
      if (sink.takesBinaryRows()) {
        sink.columns(definitions);
        return;
      }
      BinaryRows types = new BinaryRows(definitions);
      unfaithful = !types.givesTheServersText();
      if (!unfaithful) {
        codec = types;
        sink.columns(definitions);
      }
    }

    @Override
    public void row(byte[] row) {
      if (codec != null) {
        sink.row(codec.toText(row));
      } else if (!unfaithful) {
        sink.binaryRow(row);
      }
    }

    @Override
    public @Nullable Future<Void> congestion() {
      return sink.congestion();
    }
  }
}
