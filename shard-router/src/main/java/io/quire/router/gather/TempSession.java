package io.quire.router.gather;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.error.Errors;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.engine.SpillFile;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The connection to home on which a statement is finished. It is apart from the client's
 * transaction, and once its temporary tables are made it can write nothing but them.
 */
final class TempSession {
  /** Past this many rows the connection is closed, which alone frees the disk that they took. */
  private static final int MANY_ROWS = 50_000;

  private final Connection connection;
  private final Variables own;
  private final Variables clients;
  private final long mostRows;
  private final List<String> tables = new ArrayList<>();
  private long rows;
  private @Nullable SpillFile spool;

  /** Lends one for some work, and leaves nothing behind in it. */
  static <T> Future<T> with(
      Execution execution, Variables clients, Function<TempSession, Future<T>> work) {
    Settings usual = execution.apart().settings();
    Variables own = RowCopier.exact(usual.variables());
    return execution
        .transactions()
        .aside(
            execution.home(),
            usual.with(own),
            connection -> {
              TempSession tempSession =
                  new TempSession(
                      connection, own, clients, execution.catalog().map().limits().gatherRows());
              return Steps.attempt(() -> work.apply(tempSession)).eventually(tempSession::clear);
            });
  }

  private TempSession(Connection connection, Variables own, Variables clients, long mostRows) {
    this.connection = connection;
    this.own = own;
    this.clients = clients;
    this.mostRows = mostRows;
  }

  Connection connection() {
    return connection;
  }

  /** Makes one temporary table, before {@link #create} makes the rest. */
  Future<Ok> add(String table, String definition) {
    tables.add(table);
    return own(definition, RowSink.DISCARD);
  }

  /**
   * Makes temporary tables, by their names. A READ ONLY transaction must follow, which takes the
   * right to write away.
   */
  Future<?> create(Map<String, String> definitions) {
    tables.addAll(definitions.keySet());
    return Steps.together(definitions.values(), sql -> own(sql, RowSink.DISCARD));
  }

  Future<?> begin() {
    return connection.require("START TRANSACTION READ ONLY");
  }

  /**
   * From here on the connection also reads home's shards. It cannot insert rows while it sends
   * them, so they wait in this file.
   */
  void share(SpillFile file) {
    spool = file;
  }

  @Nullable SpillFile spool() {
    return spool;
  }

  /** Readies a shared connection for the read of a source. */
  Future<?> lendBack(Variables reading) {
    return spool == null ? Future.succeededFuture() : connection.assume(reading);
  }

  /** Runs SQL that the gateway wrote. */
  Future<Ok> own(String sql, RowSink sink) {
    return run(own, same -> same.query(sql.getBytes(UTF_8), sink));
  }

  /** Runs SQL that holds the client's text, under the client's variables. */
  Future<Ok> asClient(Function<Connection, Future<Ok>> statement) {
    return run(clients, statement);
  }

  void countRow(String table) {
    if (++rows > mostRows) {
      throw Errors.overLimit(
          mostRows + " rows gathered for one statement, reached at " + table,
          "Filter that table by its own columns, join on shard keys, or raise limits.gather_rows. EXPLAIN shows what is gathered.");
    }
  }

  private Future<Ok> run(Variables variables, Function<Connection, Future<Ok>> statement) {
    Future<Connection> ready = connection.assume(variables);
    Future<Ok> reply = Steps.attempt(() -> statement.apply(connection));
    return Future.join(ready, reply).map(ignored -> reply.result());
  }

  private Future<?> clear() {
    if (spool != null) {
      spool.close();
    }
    if (rows > MANY_ROWS) {
      connection.retire();
    }
    Future<Ok> ended = connection.require("COMMIT");
    Future<Connection> writable = connection.assume(own);
    return Future.join(
        ended,
        writable,
        connection.require(
            tables.isEmpty()
                ? "DO 0"
                : "DROP TEMPORARY TABLE IF EXISTS " + String.join(", ", tables)));
  }
}
