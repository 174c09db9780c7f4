package io.quire.gateway.statement;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.Errors;
import io.quire.protocol.parameter.Template;
import io.quire.protocol.sql.Dialect;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.CallProcedure;
import io.quire.protocol.statement.Deallocate;
import io.quire.protocol.statement.Execute;
import io.quire.protocol.statement.Prepare;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.quire.router.backend.Connection;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;

/** PREPARE, EXECUTE and DEALLOCATE. The text stays here, and each run passes every guard anew. */
public final class NamedStatements {

  private static final int MOST_BYTES = 1 << 22;
  private static final int OVERHEAD_BYTES = 256;

  /** Keeps no tokens, which would take several times the memory. */
  private static final class Text {
    final byte[] sql;
    final Dialect dialect;
    final PreparedText prepared;

    Text(Tokens statement, PreparedText prepared) {
      this.sql = statement.sql();
      this.dialect = statement.dialect();
      this.prepared = prepared;
    }
  }

  private final SessionState state;
  private final Map<String, Text> texts = new HashMap<>();

  public NamedStatements(SessionState state) {
    this.state = state;
  }

  /** Gives the statement to run as if the client had sent it. */
  public Future<Statement> bind(Execute execute, Execution execution) {
    Text text = texts.get(key(execute.name()));
    if (text == null) {
      throw Errors.unknownStatement(execute.name(), "EXECUTE");
    }
    if (execute.arguments().size() != text.prepared.template().parameters()) {
      throw Errors.wrongArguments("EXECUTE");
    }
    if (subjectOf(execute) instanceof CallProcedure call) {
      // An OUT parameter sets the variable itself.
      text.dialect.requireReadAlike(text.sql, execute.text().dialect());
      Map<Span, String> variables = new HashMap<>();
      Template.markersIn(call.text())
          .forEach(
              marker ->
                  variables.put(
                      marker,
                      " " + execute.text().text(execute.arguments().get(variables.size())) + " "));
      return Future.succeededFuture(
          Statement.parse(
              Substitution.apply(call.text(), variables).sql(), execute.text().dialect()));
    }
    return new Arguments(execution)
        .of(
            execute.arguments().stream()
                .map(each -> UserVariables.name(execute.text(), each))
                .toList())
        .compose(values -> text.prepared.fill(values, state, execution))
        .map(sql -> Statement.parse(sql, execute.text().dialect()));
  }

  public void deallocate(Deallocate deallocate) {
    if (texts.remove(key(deallocate.name())) == null) {
      throw Errors.unknownStatement(deallocate.name(), "DEALLOCATE PREPARE");
    }
  }

  /** The statement that an EXECUTE would run, or else the statement itself. */
  public Statement subjectOf(Statement statement) {
    Text text = statement instanceof Execute execute ? texts.get(key(execute.name())) : null;
    return text == null ? statement : Statement.parse(text.sql, text.dialect);
  }

  public Future<Ok> prepare(Prepare prepare, Execution execution) {
    String key = key(prepare.name());
    texts.remove(key);
    String charset = state.settings().variables().get("character_set_client");
    byte[] read =
        new SqlBuilder(prepare.text())
            .add("SELECT CAST(CONVERT(IFNULL(")
            .add(prepare.source())
            .add(", 'NULL') USING " + charset + ") AS BINARY) LIMIT 1")
            .build();
    return execution
        .transactions()
        .onHome(
            execution.settings(),
            home ->
                home.rows(read)
                    .compose(
                        rows -> keep(key, requireNonNull(rows.get(0).bytes(0)), home, execution)));
  }

  private Future<Ok> keep(String key, byte[] text, Connection home, Execution execution) {
    if (texts.values().stream()
                .mapToLong(each -> each.prepared.template().weight() + OVERHEAD_BYTES)
                .sum()
            + text.length
        > MOST_BYTES) {
      throw Errors.overLimit(
          MOST_BYTES + " bytes in a client's named statements", "DEALLOCATE some.");
    }
    Statement statement = Statement.parse(text, state.dialect());
    ViewStatements.checkPrepared(statement, execution.catalog());
    long version = state.sessions().schemaVersion(execution.catalog());
    return home.describe(statement.text().sql())
        .map(
            signature -> {
              texts.put(
                  key, new Text(statement.text(), new PreparedText(statement, signature, version)));
              return new Ok(0, 0, 0, 0, "Statement prepared");
            });
  }

  private static String key(String name) {
    return name.toLowerCase(Locale.ROOT);
  }
}
