package io.quire.gateway.statement;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.Substitution;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.VariableNames;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.TextRow;
import io.quire.router.engine.Execution;
import io.vertx.core.Future;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Writes home's values of system variables into a statement, since a shard would read its own. */
final class HomeVariables {
  /** These are the same on every server that a statement reaches. */
  private static final Set<String> ALIKE = Set.of("protocol_version", "timestamp");

  private HomeVariables() {}

  static Future<Statement> resolve(Statement statement, Execution execution) {
    Tokens tokens = statement.text();
    List<Span> places =
        tokens.facts().variables().stream()
            .filter(
                each ->
                    each.system()
                        && mayDiffer(VariableNames.system(tokens, each.span()), execution))
            .map(each -> VariableNames.extent(tokens, each.span()))
            .toList();
    if (places.isEmpty()) {
      return Future.succeededFuture(statement);
    }
    List<String> names = places.stream().map(tokens::text).distinct().toList();
    String sql =
        names.stream()
            .map(HomeVariables::typeAndValue)
            .collect(joining(", ", "SELECT ", " LIMIT 1"));
    return execution
        .transactions()
        .onHome(execution.settings(), home -> home.ask(sql))
        .map(
            rows -> {
              Map<Span, String> replacements = new HashMap<>();
              for (Span place : places) {
                int column = 2 * names.indexOf(tokens.text(place));
                replacements.put(place, constant(rows.get(0), column));
              }
              return statement.rewritten(Substitution.apply(tokens, replacements));
            });
  }

  private static boolean mayDiffer(String name, Execution execution) {
    return !ALIKE.contains(name) && execution.settings().variables().inForce(name) == null;
  }

  private static String typeAndValue(String variable) {
    return "JSON_TYPE(JSON_EXTRACT(JSON_ARRAY(%1$s), _utf8mb4 '$[0]')), HEX(CONVERT(%1$s USING utf8mb4))"
        .formatted(variable);
  }

  private static String constant(TextRow row, int column) {
    String hex = row.textOrNull(column + 1);
    if (hex == null) {
      return " CONCAT(NULL) ";
    }
    String value = new String(HexFormat.of().parseHex(hex), UTF_8);
    // A bare number would be a position in ORDER BY.
    return switch (row.text(column)) {
      case "UNSIGNED INTEGER" -> " CAST(" + value + " AS UNSIGNED) ";
      case "INTEGER", "DOUBLE" -> " COALESCE(" + value + ") ";
      default -> SessionFunctions.text(value);
    };
  }
}
