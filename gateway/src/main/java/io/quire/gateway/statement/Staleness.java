package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.Lexer;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.Ok;
import io.vertx.core.Future;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;

/** The one session variable that is the gateway's own: how old a count may be, in seconds. */
public final class Staleness {
  static final String NAME = "quire_staleness";

  private static final Set<String> SCOPES = Words.of("SESSION LOCAL");
  private static final Pattern SECONDS = Pattern.compile("\\d{1,5}(\\.\\d{0,3})?|\\.\\d{1,3}");
  private static final Duration MOST = Duration.ofDays(1);

  private Staleness() {}

  /**
   * Takes its assignments out of a SET. They take effect if the others, which {@code rest} runs,
   * succeed.
   */
  public static Future<Ok> set(
      Tokens tokens, SessionState state, Function<Tokens, Future<Ok>> rest) {
    SqlBuilder others = new SqlBuilder(tokens);
    String separator = "SET ";
    Duration wanted = null;
    for (Span assignment : tokens.split(new Span(1, tokens.size()))) {
      int target = assignment.from() + (SCOPES.contains(tokens.keyword(assignment.from())) ? 1 : 0);
      if (target < assignment.to()
          && SetStatement.variableName(tokens, target).equals(NAME)
          && (tokens.is(target + 1, "=") || tokens.is(target + 1, ":="))) {
        wanted = parse(tokens.text(new Span(target + 2, assignment.to())));
      } else {
        others.add(separator).add(assignment);
        separator = ", ";
      }
    }
    if (wanted == null) {
      return rest.apply(tokens);
    }
    Duration value = wanted;
    byte[] sql = others.build();
    return (sql.length == 0
            ? Future.succeededFuture(Ok.NOTHING)
            : rest.apply(Lexer.lex(sql, tokens.dialect())))
        .onSuccess(ignored -> state.allowStaleness(value));
  }

  /** As an expression. A bare number would be a position in ORDER BY. */
  static String sql(Duration staleness) {
    return " (0 + "
        + BigDecimal.valueOf(staleness.toMillis(), 3).stripTrailingZeros().toPlainString()
        + ") ";
  }

  private static Duration parse(String text) {
    if (text.equalsIgnoreCase("DEFAULT") || text.equalsIgnoreCase("OFF")) {
      return Duration.ZERO;
    }
    Duration value =
        SECONDS.matcher(text).matches()
            ? Duration.ofMillis(new BigDecimal(text).movePointRight(3).longValue())
            : null;
    if (value == null || value.compareTo(MOST) > 0) {
      throw Errors.wrongValue(
          NAME, text, "Give a number of seconds from 0 to " + MOST.toSeconds() + ".");
    }
    return value;
  }
}
