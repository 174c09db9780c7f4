package io.quire.router.engine;

import io.quire.protocol.sql.Expression;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.wire.TextRow;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds the warnings that are about a statement and not about its rows. One MySQL raises them once,
 * where each physical table and a gather raise them again.
 */
final class StatementLevelWarnings {
  /** From parsing and resolving: syntax that is deprecated or ignored, hints, names, literals. */
  private static final Set<String> OF_THE_TEXT =
      Set.of(
          "1052 1064 1276 1287 1466 1474 1585 1681 1739 3005 3123 3124 3125 3126 3127 3128 3170 3515 3719 3720 3778 3962"
              .split(" "));

  /** A value that could not be converted, which may be a constant or a row's. */
  private static final Set<String> OF_A_VALUE = Set.of("1292 1411".split(" "));

  /** A column has no default: raised once if it is left out, and for each row that says DEFAULT. */
  static final String NO_DEFAULT = "1364";

  private static final Pattern QUOTED = Pattern.compile("'(.*?)'(?:$| )");

  record Warning(String code, String text) {
    static Warning of(TextRow row) {
      return new Warning(row.text(1), row.text(2));
    }
  }

  /** How often the servers' statements that raised a warning did so. */
  private record Counts(int most, int total) {
    Counts and(Counts other) {
      return new Counts(Math.max(most, other.most), total + other.total);
    }
  }

  private final Map<Warning, Counts> seen = new HashMap<>();

  /** Takes all warnings of one statement of a server's. */
  void note(List<Warning> warnings) {
    Map<Warning, Integer> counts = new HashMap<>();
    warnings.stream()
        .filter(
            each ->
                OF_THE_TEXT.contains(each.code)
                    || OF_A_VALUE.contains(each.code)
                    || each.code.equals(NO_DEFAULT))
        .forEach(each -> counts.merge(each, 1, Integer::sum));
    counts.forEach((warning, count) -> add(warning, new Counts(count, count)));
  }

  void absorb(StatementLevelWarnings part) {
    part.seen.forEach(this::add);
  }

  void clear() {
    seen.clear();
  }

  /** How often one MySQL raises each warning that is about the statement. */
  Map<Warning, Integer> wanted(Tokens statement) {
    // An operand of arithmetic is converted again for each row.
    Map<String, Integer> constants = new HashMap<>();
    statement.facts().comparedStrings().forEach(each -> constants.merge(each, 1, Integer::sum));
    Map<Warning, Integer> wanted = new HashMap<>();
    seen.forEach(
        (warning, counts) -> {
          Matcher value = QUOTED.matcher(warning.text);
          boolean once =
              warning.code.equals(NO_DEFAULT)
                  ? !new Expression(statement, statement.all()).usesDefault()
                  : OF_THE_TEXT.contains(warning.code)
                      || (value.find() && counts.most <= constants.getOrDefault(value.group(1), 0));
          if (once) {
            wanted.put(warning, counts.most);
          }
        });
    return wanted;
  }

  int total(Warning warning) {
    Counts counts = seen.get(warning);
    return counts == null ? 0 : counts.total;
  }

  private void add(Warning warning, Counts counts) {
    if (seen.size() < Diagnostics.MOST_KEPT || seen.containsKey(warning)) {
      seen.merge(warning, counts, Counts::and);
    }
  }
}
