package io.quire.gateway.prepared;

import io.quire.router.sql.TokenKind;
import io.quire.router.sql.Tokens;
import io.quire.router.sql.Words;
import io.quire.router.wire.ColumnType;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Set;

/**
 * One {@code ?} of a statement.
 *
 * @param token its index among the tokens
 * @param declared the type that MySQL derived for it
 */
record Marker(int token, Place place, ColumnType declared) {
  /** Where a literal would not mean what a parameter does, or may be written more plainly. */
  enum Place {
    /** In LIMIT, which takes only digits. */
    ROW_COUNT,
    /** First in a term of ORDER BY or GROUP BY, where a number would be a position. */
    SORT_TERM,
    /** Before a quoted alias, which would join a string. */
    BEFORE_STRING,
    /** Compared or stored as it is, so that only its value matters and not its type. */
    ALONE,
    OPERAND
  }

  private static final Set<String> AFTER_SORTING =
      Words.of("HAVING WINDOW LIMIT UNION EXCEPT INTERSECT SELECT ON ROWS RANGE SEPARATOR");
  private static final Set<String> COMPARISONS = Words.of("= <=> < <= > >= <> != BETWEEN AND");
  private static final Set<String> BEFORE_LISTS = Words.of("IN VALUES VALUE ,");
  private static final Set<String> AFTER_VALUES =
      Words.of(", ) AND OR WHERE GROUP HAVING ORDER LIMIT FOR LOCK ON");

  private enum Level {
    SORTING,
    VALUES,
    OTHER
  }

  /** The markers of a statement, given their definitions in order. */
  static List<Marker> in(Tokens tokens, List<byte[]> definitions) {
    List<Marker> markers = new ArrayList<>();
    Deque<Level> outer = new ArrayDeque<>();
    Level level = Level.OTHER;
    for (int i = 0; i < tokens.size(); i++) {
      if (tokens.is(i, "(")) {
        outer.push(level);
        boolean list = BEFORE_LISTS.contains(word(tokens, i - 1));
        boolean term = level == Level.SORTING && startsTerm(tokens, i);
        level = term ? Level.SORTING : list ? Level.VALUES : Level.OTHER;
      } else if (tokens.is(i, ")") && !outer.isEmpty()) {
        level = outer.pop();
      } else if (tokens.is(i, "BY")) {
        level = Level.SORTING;
      } else if (AFTER_SORTING.contains(tokens.keyword(i))) {
        level = Level.OTHER;
      } else if (tokens.is(i, "?")) {
        ColumnType declared = ColumnType.of(definitions.get(markers.size()));
        markers.add(new Marker(i, place(tokens, i, level), declared));
      }
    }
    return markers;
  }

  private static Place place(Tokens tokens, int i, Level level) {
    String before = word(tokens, i - 1);
    if (before.equals("LIMIT")
        || before.equals("OFFSET")
        || (before.equals(",") && tokens.is(i - 3, "LIMIT"))) {
      return Place.ROW_COUNT;
    }
    if (level == Level.SORTING && startsTerm(tokens, i)) {
      return Place.SORT_TERM;
    }
    if (tokens.kind(i + 1) == TokenKind.STRING) {
      return Place.BEFORE_STRING;
    }
    boolean opens =
        COMPARISONS.contains(before) || (level == Level.VALUES && startsTerm(tokens, i));
    boolean closes = i + 1 == tokens.size() || AFTER_VALUES.contains(word(tokens, i + 1));
    return opens && closes ? Place.ALONE : Place.OPERAND;
  }

  private static boolean startsTerm(Tokens tokens, int i) {
    return tokens.is(i - 1, "BY") || tokens.is(i - 1, ",") || tokens.is(i - 1, "(");
  }

  private static String word(Tokens tokens, int i) {
    return tokens.kind(i) == TokenKind.SYMBOL ? tokens.latin1(i) : tokens.keyword(i);
  }
}
