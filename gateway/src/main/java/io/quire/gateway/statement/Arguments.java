package io.quire.gateway.statement;

import static java.util.Objects.requireNonNull;

import io.quire.protocol.parameter.ParameterValue;
import io.quire.protocol.parameter.ParameterValue.Kind;
import io.quire.router.backend.Variables;
import io.quire.router.engine.Execution;
import io.quire.router.txn.Steps;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The user variables of an EXECUTE as parameters, which take their values but not their collations.
 * It reads the constants that {@link UserVariables} has written.
 */
record Arguments(Execution execution) {
  private static final Pattern STRING = Pattern.compile("_(\\w+) X'(\\p{XDigit}*)' COLLATE .*");
  private static final Pattern CAST = Pattern.compile("CAST\\((.*) AS (UNSIGNED|DECIMAL).*");

  Future<List<ParameterValue>> of(List<String> names) {
    List<ParameterValue> values = new ArrayList<>();
    return Steps.inTurn(names, name -> value(variables().get(name)).onSuccess(values::add))
        .map(values);
  }

  private Future<ParameterValue> value(@Nullable String constant) {
    if (constant == null) {
      return Future.succeededFuture(ParameterValue.NULL);
    }
    Matcher string = STRING.matcher(constant);
    return string.matches()
        ? string(constant, string.group(1), HexFormat.of().parseHex(string.group(2)))
        : Future.succeededFuture(number(constant));
  }

  private static ParameterValue number(String constant) {
    Matcher cast = CAST.matcher(constant);
    if (cast.matches()) {
      return new ParameterValue(
          cast.group(2).equals("UNSIGNED") ? Kind.UNSIGNED : Kind.DECIMAL, cast.group(1));
    }
    return new ParameterValue(
        constant.contains("e") ? Kind.REAL : constant.contains(".") ? Kind.DECIMAL : Kind.INTEGER,
        constant);
  }

  private Future<ParameterValue> string(String constant, String charset, byte[] bytes) {
    String client = requireNonNull(variables().get("character_set_client"));
    if (charset.equals("binary") || charset.equals(client)) {
      return Future.succeededFuture(
          new ParameterValue(charset.equals("binary") ? Kind.BYTES : Kind.TEXT, bytes));
    }
    String converted = "CONVERT(" + constant + " USING " + client + ")";
    String sql =
        "SELECT CAST(%1$s AS BINARY), CAST(CONVERT(%1$s USING %2$s) AS BINARY) = CAST(%3$s AS BINARY) LIMIT 1"
            .formatted(converted, charset, constant);
    return execution
        .transactions()
        .onHome(execution.settings(), home -> home.ask(sql))
        .map(
            rows ->
                "1".equals(rows.get(0).textOrNull(1))
                    ? new ParameterValue(Kind.TEXT, requireNonNull(rows.get(0).bytes(0)))
                    : ParameterValue.foreign(bytes, charset));
  }

  private Variables variables() {
    return execution.settings().variables();
  }
}
