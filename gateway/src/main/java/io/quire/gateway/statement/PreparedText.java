package io.quire.gateway.statement;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.error.ProtocolErrors;
import io.quire.protocol.parameter.ParameterValue;
import io.quire.protocol.parameter.Template;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.PayloadReader;
import io.quire.router.backend.Signature;
import io.quire.router.backend.Variables;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Settings;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A prepared statement of either protocol, with what home has said of its parameters. */
public final class PreparedText {
  private static final int FIRST_OF_FOUR_BYTES = 0xf0;

  private final Template template;
  private final boolean writes;
  private final boolean ignores;
  private long schemaVersion;

  /** The ids of the parameters' own collations, once they have been needed. */
  private @Nullable List<Integer> collations;

  PreparedText(Statement statement, Signature signature, long schemaVersion) {
    this.template = new Template(statement.text(), signature.parameters());
    this.writes = statement.verb().writes();
    this.ignores = statement.facts().hasIgnore();
    this.schemaVersion = schemaVersion;
  }

  public Template template() {
    return template;
  }

  /** The statement with these values. */
  Future<byte[]> fill(List<ParameterValue> values, SessionState state, Execution execution) {
    Future<?> current = catchUp(state.sessions().schemaVersion(execution.catalog()), execution);
    if (current.succeeded() && !mayBeUnconvertible(values, execution)) {
      return Steps.attempt(() -> Future.succeededFuture(template.fill(values, state.dialect())));
    }
    return current
        .compose(ignored -> requireConvertible(values, execution))
        .map(ignored -> template.fill(values, state.dialect()));
  }

  /** A column's type may have changed. If its table is gone, the statement itself will say so. */
  private Future<?> catchUp(long version, Execution execution) {
    if (version == schemaVersion || template.parameters() == 0) {
      return Future.succeededFuture();
    }
    return describe(execution.settings(), execution)
        .onSuccess(
            parameters -> {
              if (parameters.size() == template.parameters()) {
                template.declare(parameters);
                collations = null;
                schemaVersion = version;
              }
            })
        .otherwiseEmpty();
  }

  /**
   * Text that its column's character set cannot hold is always an error as a parameter. As a
   * literal in a lenient write, it would be stored as question marks.
   */
  private boolean mayBeUnconvertible(List<ParameterValue> values, Execution execution) {
    return writes
        && values.stream().anyMatch(ParameterValue::isTextBeyondAscii)
        && (ignores
            || !(execution.hasMode("STRICT_TRANS_TABLES")
                || execution.hasMode("STRICT_ALL_TABLES")));
  }

  private Future<?> requireConvertible(List<ParameterValue> values, Execution execution) {
    if (!mayBeUnconvertible(values, execution)) {
      return Future.succeededFuture();
    }
    return collations(execution)
        .compose(
            ids ->
                Steps.inTurn(
                    IntStream.range(0, ids.size())
                        .filter(i -> values.get(i).isTextBeyondAscii())
                        .boxed()
                        .toList(),
                    i -> requireHeld(values.get(i).bytes(), ids.get(i), execution)));
  }

  private static Future<?> requireHeld(byte[] text, int collation, Execution execution) {
    Variables variables = execution.settings().variables();
    String client = requireNonNull(variables.get("character_set_client"));
    List<String> target = execution.catalog().facts().charsetsByCollationId().get(collation);
    if (target == null
        || client.equals("binary")
        || List.of("utf8mb4", "binary", client).contains(target.get(0))
        || (client.equals("utf8mb4")
            && target.get(0).equals("utf8mb3")
            && IntStream.range(0, text.length)
                .allMatch(i -> (text[i] & 0xff) < FIRST_OF_FOUR_BYTES))) {
      return Future.succeededFuture();
    }
    String sql =
        "SELECT CAST(CONVERT(CONVERT(_%1$s X'%2$s' USING %3$s) USING %1$s) AS BINARY) <=> X'%2$s' LIMIT 1"
            .formatted(client, HexFormat.of().formatHex(text), target.get(0));
    return execution
        .transactions()
        .onHome(execution.settings(), home -> home.ask(sql))
        .compose(
            rows ->
                rows.get(0).number(0) == 1
                    ? Future.succeededFuture()
                    : Future.failedFuture(
                        ProtocolErrors.unconvertibleParameter(
                            requireNonNull(variables.get("collation_connection")), target.get(1))));
  }

  /** Home names them only while it has no character set for results. */
  private Future<List<Integer>> collations(Execution execution) {
    if (collations != null) {
      return Future.succeededFuture(collations);
    }
    Settings usual = execution.settings();
    return describe(
            usual.with(usual.variables().with("character_set_results", Variables.NULL)), execution)
        .map(
            parameters ->
                parameters.stream()
                    .map(each -> new PayloadReader(each).skipValues(6).skip(1).fixed(2))
                    .toList())
        .onSuccess(found -> collations = found);
  }

  private Future<List<byte[]>> describe(Settings settings, Execution execution) {
    return execution
        .transactions()
        .onHome(settings, home -> home.describe(template.text()))
        .map(Signature::parameters);
  }
}
