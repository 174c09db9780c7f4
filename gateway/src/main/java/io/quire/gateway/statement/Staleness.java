package io.quire.gateway.statement;

import io.quire.protocol.error.Errors;
import io.quire.protocol.sql.SqlBuilder;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.statement.SetVariables;
import io.quire.protocol.statement.Statement;
import io.quire.protocol.wire.Ok;
import io.vertx.core.Future;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.function.Function;
import java.util.regex.Pattern;

/** The one session variable that is the gateway's own: how old a count may be, in seconds. */
public final class Staleness {
  static final String NAME = "quire_staleness";

  private static final Pattern SECONDS = Pattern.compile("\\d{1,5}(\\.\\d{0,3})?|\\.\\d{1,3}");
  private static final Duration MOST = Duration.ofDays(1);

  private Staleness() {}

  /**
   * Takes its assignments out of a SET. They take effect if the others, which {@code rest} runs,
   * succeed.
   */
  public static Future<Ok> set(
      SetVariables set, SessionState state, Function<SetVariables, Future<Ok>> rest) {
    Tokens tokens = set.text();
    SqlBuilder others = new SqlBuilder(tokens);
    String separator = "SET ";
    Duration wanted = null;
    for (SetVariables.Item item : set.items()) {
      if (item instanceof SetVariables.SystemVariable variable && variable.name().equals(NAME)) {
        wanted = parse(tokens.text(variable.value()));
      } else {
        others.add(separator).add(item.span());
        separator = ", ";
      }
    }
    if (wanted == null) {
      return rest.apply(set);
    }
    Duration value = wanted;
    byte[] sql = others.build();
    if (sql.length == 0) {
      state.allowStaleness(value);
      return Future.succeededFuture(Ok.NOTHING);
    }
    if (!(Statement.parse(sql, tokens.dialect()) instanceof SetVariables remaining)) {
      throw set.unsupported();
    }
    return rest.apply(remaining).onSuccess(ignored -> state.allowStaleness(value));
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
