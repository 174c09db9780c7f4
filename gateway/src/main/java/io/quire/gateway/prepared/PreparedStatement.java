package io.quire.gateway.prepared;

import io.quire.gateway.session.Session;
import io.quire.gateway.statement.PreparedText;
import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.parameter.ParameterValue;
import io.quire.protocol.parameter.Template;
import io.quire.protocol.statement.FunctionCalls;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Signature;
import io.vertx.core.Future;
import java.util.List;

/** One prepared statement. */
final class PreparedStatement {

  private final PreparedText text;
  private final Bindings bindings = new Bindings();
  private final boolean computesColumns;
  private final boolean repeatable;
  private final boolean isCall;
  private boolean exact;

  PreparedStatement(Statement statement, Signature signature, PreparedText text) {
    this.text = text;
    this.isCall = statement.verb() == Verb.CALL;
    List<ColumnType> columns = signature.columns().stream().map(ColumnType::of).toList();
    this.computesColumns = columns.stream().anyMatch(ColumnType::computed);
    // A literal can fix the decimals of a DOUBLE that a parameter leaves open.
    this.exact =
        columns.stream()
            .anyMatch(
                column ->
                    column.isRoundedInText()
                        || (column.code() == ColumnType.DOUBLE
                            && column.computed()
                            && !signature.parameters().isEmpty()));
    this.repeatable =
        (statement.verb() == Verb.SELECT || statement.verb() == Verb.SHOW)
            && !statement.facts().usesUserVariable()
            && !FunctionCalls.mayOccurIn(statement.text());
  }

  Template template() {
    return text.template();
  }

  PreparedText text() {
    return text;
  }

  Bindings bindings() {
    return bindings;
  }

  /** Runs the text that the template gave for these values. The sink gets binary rows. */
  Future<Ok> run(Session session, byte[] sql, List<ParameterValue> values, RowSink sink) {
    boolean computesReals =
        computesColumns
            && values.stream().anyMatch(value -> value.kind() == ParameterValue.Kind.REAL);
    BinaryResult result = new BinaryResult(sink, exact || computesReals);
    return session
        .execute(sql, result)
        .compose(
            ok ->
                result.wasRounded() ? runExactly(session, sql, sink) : Future.succeededFuture(ok));
  }

  boolean isCall() {
    return isCall;
  }

  /**
   * Home binds a CALL's values itself, since an OUT parameter cannot be a constant. As in MySQL, it
   * opens no cursor.
   */
  Future<Ok> call(Session session, byte[] parameters, boolean hasAttributes, RowSink sink) {
    byte[] sql = template().textIn(session.dialect());
    if (hasAttributes) {
      QueryAttributes.requireUnread(sql);
    }
    return session.execute(sql, new BinaryResult(sink, true, parameters));
  }

  /** The columns are not those that were prepared, as after ALTER TABLE. */
  private Future<Ok> runExactly(Session session, byte[] sql, RowSink sink) {
    exact = true;
    return repeatable
        ? session.execute(sql, new BinaryResult(sink, true))
        : session.refuse(
            sql, ProtocolErrors.needsPreparingAgain("it has run, but its columns have changed"));
  }
}
