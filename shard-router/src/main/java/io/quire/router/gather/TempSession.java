package io.quire.router.gather;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.quire.router.copy.RowCopier;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The connection to home on which a statement is finished. It is apart from the client's
 * transaction.
 */
final class TempSession {
  private final Connection connection;
  private final Execution execution;
  private final Variables clients;
  private final List<String> tables = new ArrayList<>();
  private @Nullable Variables own;

  /** Lends one for some work, and leaves nothing behind in it. */
  static <T> Future<T> with(
      Execution execution, Variables clients, Function<TempSession, Future<T>> work) {
    return execution
        .transactions()
        .aside(
            execution.home(),
            execution.settings().with(clients),
            connection -> {
              TempSession tempSession = new TempSession(connection, execution, clients);
              return Steps.attempt(() -> work.apply(tempSession)).eventually(tempSession::clear);
            });
  }

  private TempSession(Connection connection, Execution execution, Variables clients) {
    this.connection = connection;
    this.execution = execution;
    this.clients = clients;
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
   * Makes temporary tables, by their names. If the client's statement could write, a READ ONLY
   * transaction must follow.
   */
  Future<?> create(Map<String, String> definitions) {
    tables.addAll(definitions.keySet());
    return Steps.together(definitions.values(), sql -> own(sql, RowSink.DISCARD));
  }

  Future<?> begin() {
    return connection.require("START TRANSACTION READ ONLY");
  }

  /** Runs SQL that the gateway wrote. */
  Future<Ok> own(String sql, RowSink sink) {
    return run(ownVariables(), same -> same.query(sql.getBytes(UTF_8), sink));
  }

  /** Runs SQL that holds the client's text, under the client's variables. */
  Future<Ok> asClient(Function<Connection, Future<Ok>> statement) {
    return run(clients, statement);
  }

  private Variables ownVariables() {
    if (own == null) {
      own = RowCopier.exact(execution.apart().settings().variables());
      // MySQL refuses to change this one inside a transaction.
      String explicit = clients.get(InlineValues.EXPLICIT_TIMESTAMPS);
      own = explicit == null ? own : own.with(InlineValues.EXPLICIT_TIMESTAMPS, explicit);
    }
    return own;
  }

  private Future<Ok> run(Variables variables, Function<Connection, Future<Ok>> statement) {
    Future<Connection> ready = connection.assume(variables);
    Future<Ok> reply = Steps.attempt(() -> statement.apply(connection));
    return Future.join(ready, reply).map(ignored -> reply.result());
  }

  /**
   * A transaction without temporary tables ends as the connection goes back, with no one waiting.
   */
  private Future<?> clear() {
    if (tables.isEmpty()) {
      return Future.succeededFuture();
    }
    return Future.join(
        connection.require("COMMIT"),
        connection.assume(ownVariables()),
        connection.require("DROP TEMPORARY TABLE IF EXISTS " + String.join(", ", tables)));
  }
}
