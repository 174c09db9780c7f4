package io.quire.gateway.statement;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.VariableNames;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.statement.Verb;
import io.quire.protocol.wire.PayloadReader;
import io.quire.protocol.wire.RowSink;
import io.quire.protocol.wire.TextRow;
import io.quire.router.backend.Connection;
import io.quire.router.backend.Variables;
import io.vertx.core.Future;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/** Reads a client's user variables out of a connection, so that they can follow it to the next. */
public final class UserVariables {
  private static final int MOST_BYTES = 1 << 20;
  private static final int COLUMNS_EACH = 4;
  private static final int LONG = 3;
  private static final int DOUBLE = 5;
  private static final int LONGLONG = 8;
  private static final int DECIMAL = 246;
  private static final int UNSIGNED = 32;

  private final SessionState state;

  public UserVariables(SessionState state) {
    this.state = state;
  }

  /** The name of the variable at this place, as {@link Variables} keeps it. */
  public static String name(Tokens text, Span variable) {
    String name = VariableNames.user(text, variable);
    if (!name.matches("[ -~&&[^\\\\]]*")) {
      throw Errors.unsupported(
          "user variables with backslashes or non-ASCII characters in their names");
    }
    return "@" + name;
  }

  /** Refuses, before it runs, a statement whose variables could not be collected afterwards. */
  static void requireTrackable(Statement statement) {
    in(statement);
  }

  /** The variables that a statement may have set. */
  public static Set<String> in(Statement statement) {
    Verb verb = statement.verb();
    StatementFacts facts = statement.facts();
    boolean maySet =
        verb == Verb.SET
            || verb == Verb.CALL
            || verb == Verb.LOAD
            || facts.assigns()
            || (facts.hasInto() && !verb.writes());
    return maySet
        ? facts.variables().stream()
            .filter(each -> !each.system())
            .map(each -> name(statement.text(), each.span()))
            .collect(Collectors.toCollection(LinkedHashSet::new))
        : Set.of();
  }

  public Future<?> collect(Set<String> names, Connection connection) {
    if (names.isEmpty()) {
      return Future.succeededFuture();
    }

    // The first column is there for its type. The rest are binary, so that nothing converts them.
    String sql =
        names.stream()
            .map(
                name ->
                    "IF(FALSE, %1$s, NULL), LEFT(CAST(%1$s AS BINARY), %2$s), CAST(CHARSET(%1$s) AS BINARY), CAST(COLLATION(%1$s) AS BINARY)"
                        .formatted(Variables.target(name), MOST_BYTES + 1))
            .collect(Collectors.joining(", ", "SELECT ", " LIMIT 1"));
    List<byte[]> types = new ArrayList<>();
    return connection.ask(
        sql,
        new RowSink() {
          @Override
          public void columns(List<byte[]> definitions) {
            types.addAll(definitions);
          }

          @Override
          public void row(byte[] row) {
            adopt(names, types, new TextRow(row), connection);
          }
        });
  }

  private void adopt(Set<String> names, List<byte[]> types, TextRow row, Connection connection) {
    Variables variables = state.settings().variables();
    int column = 0;
    for (String name : names) {
      byte[] value = row.bytes(column + 1);
      if (value != null || variables.get(name) != null) {
        connection.forget(name);
      }
      variables =
          value == null
              ? variables.without(name)
              : variables.withUserVariable(
                  name,
                  constant(types.get(column), value, row.text(column + 2), row.text(column + 3)));
      column += COLUMNS_EACH;
    }
    // Strings are kept in hex, which is twice their length.
    if (variables.values().entrySet().stream()
            .mapToLong(each -> each.getKey().length() + each.getValue().length())
            .sum()
        > 2L * MOST_BYTES) {
      throw Errors.overLimit(
          MOST_BYTES + " bytes in a client's user variables",
          "The statement ran, but they keep their old values. Set some to NULL.");
    }
    state.adopt(variables);
  }

  private static String constant(
      byte[] definition, byte[] value, String charset, String collation) {
    PayloadReader in = new PayloadReader(definition).skipValues(6).skip(7);
    int type = in.fixed(1);
    String number = new String(value, US_ASCII);
    return switch (type) {
      case LONG, LONGLONG ->
          (in.fixed(2) & UNSIGNED) == 0 ? number : "CAST(" + number + " AS UNSIGNED)";
      case DECIMAL -> number.contains(".") ? number : "CAST(" + number + " AS DECIMAL(65))";
      case DOUBLE -> number.contains("e") ? number : number + "e0";
      default ->
          "_"
              + charset
              + " X'"
              + HexFormat.of().formatHex(value)
              + "' COLLATE "
              + SqlBuilder.quoted(collation);
    };
  }
}
