package io.quire.gateway.statement;

import io.quire.pager.listing.ListingReads;
import io.quire.protocol.error.SqlError;
import io.quire.protocol.parameter.ParameterValue;
import io.quire.protocol.parameter.Template;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.TableName;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.ColumnDefinition;
import io.quire.router.backend.Signature;
import io.quire.router.engine.Execution;
import io.quire.router.guard.NameGuard;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.List;

/** Describes a client's statements and tables without running anything, from home's stubs. */
public final class Preparation {
  private static final int EMPTY_QUERY = 1065;
  private static final int NOT_PREPARABLE = 1295;

  private final SessionState state;
  private final Execution execution;

  private final long schemaVersion;

  public Preparation(SessionState state, Execution execution) {

    this.state = state;
    this.execution = execution;
    this.schemaVersion = state.sessions().schemaVersion(execution.catalog());
  }

  /** The parameters and columns of a statement, or the error with which MySQL would refuse it. */
  public Future<Signature> signature(Statement statement) {
    return Steps.attempt(
        () -> statement.verb().isData() ? ofData(statement) : ofOther(statement.text()));
  }

  /** Takes the signature that this object has given. */
  public PreparedText keep(Statement statement, Signature signature) {
    return new PreparedText(statement, signature, schemaVersion);
  }

  /** The text to run for these values. */
  public Future<byte[]> fill(PreparedText prepared, List<ParameterValue> values) {
    return prepared.fill(values, state, execution);
  }

  /** The definitions of a table's columns whose names match a LIKE pattern, or of all. */
  public Future<List<byte[]>> fields(byte[] table, byte[] pattern) {
    String name = new String(table, state.dialect().charset());
    NameGuard.check(new TableName(null, name, Span.EMPTY), execution.catalog());
    return execution
        .transactions()
        .onHome(execution.settings(), home -> home.fields(table, pattern));
  }

  private Future<Signature> ofData(Statement statement) {
    Tokens tokens = statement.text();
    if (statement.verb().writes()) {
      state.requireWriter();
    }
    return ListingReads.requireFilled(
            ViewStatements.checkPrepared(statement, execution.catalog()), execution)
        .compose(ignored -> askHome(tokens));
  }

  /**
   * The names in other statements are checked when they run. Until then home may judge only their
   * form, since its other answers could tell of tables that the client must not see.
   */
  private Future<Signature> ofOther(Tokens tokens) {
    return askHome(tokens)
        .map(Signature::parameters)
        .recover(
            failure ->
                SqlError.is(failure, SqlError.SYNTAX, EMPTY_QUERY, NOT_PREPARABLE)
                    ? Future.failedFuture(failure)
                    : Future.succeededFuture(untypedParameters(tokens)))
        .map(parameters -> new Signature(parameters, List.of()));
  }

  private Future<Signature> askHome(Tokens tokens) {
    return execution
        .transactions()
        .onHome(execution.settings(), home -> home.describe(tokens.sql()));
  }

  private static List<byte[]> untypedParameters(Tokens tokens) {
    return Template.markersIn(tokens).stream().map(marker -> ColumnDefinition.text("?")).toList();
  }
}
