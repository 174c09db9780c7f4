package io.quire.protocol.sql;

import java.util.List;
import java.util.Set;

/** Recognizes dates and times in whole seconds that depend on the statement's clock alone. */
final class ClockTimes {
  private static final Set<String> BARE =
      Words.of("CURRENT_DATE CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP UTC_DATE UTC_TIMESTAMP");
  private static final Set<String> CALLED = Words.of("NOW CURDATE");
  private static final Set<String> SHIFTS = Words.of("DATE_ADD DATE_SUB ADDDATE SUBDATE");
  private static final Set<String> UNITS =
      Words.of("SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR");

  private ClockTimes() {}

  /** As {@code NOW() - INTERVAL 7 DAY} or {@code DATE_SUB(CURDATE(), INTERVAL 1 MONTH)}. */
  static boolean matches(Tokens tokens, Span span) {
    int at = afterOperand(tokens, span.from());
    while (at > 0 && at < span.to() && (tokens.is(at, "+") || tokens.is(at, "-"))) {
      at = afterInterval(tokens, at + 1);
    }
    return at == span.to();
  }

  /** Or -1 if none starts there. */
  private static int afterOperand(Tokens tokens, int at) {
    String word = tokens.keyword(at);
    boolean called = tokens.is(at + 1, "(");
    if (!called || !SHIFTS.contains(word)) {
      boolean plainCall = tokens.is(at + 2, ")") && (BARE.contains(word) || CALLED.contains(word));
      return called ? (plainCall ? at + 3 : -1) : (BARE.contains(word) ? at + 1 : -1);
    }
    List<Span> arguments = tokens.split(tokens.inside(at + 1));
    return arguments.size() == 2
            && matches(tokens, arguments.get(0))
            && afterInterval(tokens, arguments.get(1).from()) == arguments.get(1).to()
        ? tokens.after(at + 1)
        : -1;
  }

  private static int afterInterval(Tokens tokens, int at) {
    int amount = tokens.is(at + 1, "-") ? at + 2 : at + 1;
    return tokens.is(at, "INTERVAL")
            && tokens.kind(amount) == TokenKind.NUMBER
            && tokens.latin1(amount).matches("\\d{1,9}")
            && UNITS.contains(tokens.keyword(amount + 1))
        ? amount + 2
        : -1;
  }
}
