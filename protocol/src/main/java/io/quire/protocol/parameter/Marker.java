package io.quire.protocol.parameter;

import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.PayloadReader;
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
 * @param derived false for a server that derives no types, and takes a parameter as a literal
 */
record Marker(int token, Place place, ColumnType declared, boolean derived) {
  /** Where a literal would not mean what a parameter does, or may be written more plainly. */
  enum Place {
    /** In LIMIT, which takes only digits. */
    ROW_COUNT,
    /** First in a term of ORDER BY or GROUP BY, where a number would be a position. */
    SORT_TERM,
    /** Before a quoted alias, which would join a string. */
    BEFORE_STRING,
    /** Compared as it is, so that only its value matters and not its type. */
    COMPARED,
    /** Stored or cast as it is, and so converted as a literal would be. */
    STORED,
    /** The digits of ROUND or TRUNCATE, where a literal would also set the result's scale. */
    DIGITS,
    /** In UNIX_TIMESTAMP, which gives 0 for what is no date, but NULL for NULL. */
    INSTANT,
    /** First in ADDTIME or SUBTIME, which take a time with or without a date. */
    AUGEND,
    /** Beside an operator that takes even a time as a number. */
    ARITHMETIC,
    /** A result of IF or CASE in a function of text, which gets a string as it was sent. */
    CHOSEN_TEXT,
    /** Such a result elsewhere. Whether a string stays one depends on what uses it. */
    CHOSEN,
    OPERAND
  }

  static Marker of(int token, Place place, byte[] definition) {
    int length = new PayloadReader(definition).skipValues(6).skip(3).fixed(4);
    return new Marker(token, place, ColumnType.of(definition), length != 0);
  }

  boolean isAlone() {
    return place == Place.COMPARED || place == Place.STORED;
  }

  private static final Set<String> CLAUSES =
      Words.of("WHERE HAVING WINDOW LIMIT UNION EXCEPT INTERSECT SELECT ON ROWS RANGE SEPARATOR");
  private static final Set<String> COMPARISONS = Words.of("= <=> < <= > >= <> != LIKE BETWEEN AND");
  private static final Set<String> BEFORE_LISTS = Words.of("IN = <=> < <= > >= <> !=");
  private static final Set<String> BEFORE_CONDITIONS = Words.of("WHERE ON HAVING AND OR (");
  private static final Set<String> OPERATORS = Words.of("+ - * /");
  private static final Set<String> ROUNDING = Words.of("ROUND TRUNCATE");
  private static final Set<String> OF_TEXT =
      Words.of(
          "CONCAT CONCAT_WS UPPER LOWER UCASE LCASE LENGTH CHAR_LENGTH LPAD RPAD TRIM LTRIM RTRIM"
              + " LEFT RIGHT SUBSTR SUBSTRING SUBSTRING_INDEX MID REPLACE REVERSE REPEAT LOCATE INSTR"
              + " FIND_IN_SET QUOTE MD5 SHA1 SHA2 CRC32");
  private static final Set<String> OF_NUMBERS =
      Words.of("ABS CEIL CEILING FLOOR SIGN SQRT POW POWER MOD SUM AVG");
  private static final Set<String> CHOICES = Words.of("IF NULLIF");
  private static final Set<String> AFTER_CHOICES = Words.of(", ) WHEN ELSE END");
  private static final Set<String> AFTER_VALUES =
      Words.of(", ) AND OR WHERE GROUP HAVING ORDER LIMIT FOR LOCK ON UNION INTO");

  private enum Level {
    SORTING,
    /** What a column is compared with. */
    LIST,
    /** The rows of an INSERT. */
    ROWS,
    ROW,
    ASSIGNMENTS,
    ROUNDING,
    /** The arguments of a function of text. */
    TEXT,
    /** Those of an IF among them. */
    CHOICE_OF_TEXT,
    /** The arguments of a function of numbers, and of an IF among them. */
    NUMBER,
    /** Those of any other IF. */
    CHOICE,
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
        level = inside(tokens, i, level);
      } else if (tokens.is(i, ")") && !outer.isEmpty()) {
        level = outer.pop();
      } else if (tokens.is(i, "BY")) {
        level = Level.SORTING;
      } else if (outer.isEmpty() && (tokens.is(i, "SET") || tokens.is(i, "UPDATE")) && i > 0) {
        level = Level.ASSIGNMENTS;
      } else if (level == Level.OTHER && outer.isEmpty() && startsRows(tokens, i)) {
        level = Level.ROWS;
      } else if (CLAUSES.contains(tokens.keyword(i))) {
        level = Level.OTHER;
      } else if (tokens.is(i, "?")) {
        markers.add(of(i, place(tokens, i, level), definitions.get(markers.size())));
      }
    }
    return markers;
  }

  private static boolean startsRows(Tokens tokens, int i) {
    return (tokens.is(0, "INSERT") || tokens.is(0, "REPLACE"))
        && (tokens.is(i, "VALUES") || tokens.is(i, "VALUE"));
  }

  private static Level inside(Tokens tokens, int bracket, Level level) {
    if (level == Level.ROWS) {
      return Level.ROW;
    }
    if ((level == Level.SORTING || level == Level.LIST) && startsTerm(tokens, bracket)) {
      return level;
    }
    String function = tokens.function(bracket - 1);
    if (ROUNDING.contains(function)) {
      return Level.ROUNDING;
    }
    if (OF_TEXT.contains(function) || (function.equals("CAST") && castsToText(tokens, bracket))) {
      return Level.TEXT;
    }
    if (level == Level.TEXT || level == Level.CHOICE_OF_TEXT) {
      if (CHOICES.contains(function)) {
        return Level.CHOICE_OF_TEXT;
      }
      if (startsTerm(tokens, bracket)) {
        return level;
      }
    }
    if (OF_NUMBERS.contains(function)) {
      return Level.NUMBER;
    }
    if (CHOICES.contains(function)) {
      return level == Level.NUMBER ? level : Level.CHOICE;
    }
    return level != Level.ASSIGNMENTS && BEFORE_LISTS.contains(word(tokens, bracket - 1))
        ? Level.LIST
        : Level.OTHER;
  }

  private static boolean castsToText(Tokens tokens, int bracket) {
    return tokens.is(tokens.find(tokens.inside(bracket), Set.of("AS")) + 1, "CHAR");
  }

  private static boolean isChosenText(Tokens tokens, int i, Level level) {
    if (!AFTER_CHOICES.contains(word(tokens, i + 1))) {
      return false;
    }
    if (tokens.is(i - 1, "THEN") || tokens.is(i - 1, "ELSE")) {
      return level == Level.TEXT || level == Level.CHOICE_OF_TEXT;
    }
    return level == Level.CHOICE_OF_TEXT && startsTerm(tokens, i);
  }

  private static boolean isChosen(Tokens tokens, int i, Level level) {
    if (!AFTER_CHOICES.contains(word(tokens, i + 1))) {
      return false;
    }
    if (tokens.is(i - 1, "THEN") || tokens.is(i - 1, "ELSE")) {
      return level != Level.NUMBER;
    }
    return level == Level.CHOICE && tokens.is(i - 1, ",");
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
    if (tokens.function(i - 2).equals("CAST") && tokens.is(i + 1, "AS")) {
      return Place.STORED;
    }
    if (tokens.function(i - 2).matches("ADDTIME|SUBTIME") && tokens.is(i + 1, ",")) {
      return Place.AUGEND;
    }
    if (tokens.function(i - 2).equals("UNIX_TIMESTAMP") && tokens.is(i + 1, ")")) {
      return Place.INSTANT;
    }
    if (isChosenText(tokens, i, level)) {
      return Place.CHOSEN_TEXT;
    }
    if (isChosen(tokens, i, level)) {
      return Place.CHOSEN;
    }
    if (i + 1 == tokens.size() || AFTER_VALUES.contains(word(tokens, i + 1))) {
      if ((level == Level.ROW && startsTerm(tokens, i))
          || (level == Level.ASSIGNMENTS && before.equals("="))) {
        return Place.STORED;
      }
      if (COMPARISONS.contains(before) || (level == Level.LIST && startsTerm(tokens, i))) {
        return Place.COMPARED;
      }
      if (level == Level.ROUNDING && before.equals(",")) {
        return Place.DIGITS;
      }
    }
    String after = word(tokens, i + 1);
    if (BEFORE_CONDITIONS.contains(before) && !after.equals("AND") && COMPARISONS.contains(after)) {
      return Place.COMPARED;
    }
    return OPERATORS.contains(before)
            || (OPERATORS.contains(after) && !tokens.is(i + 2, "INTERVAL"))
        ? Place.ARITHMETIC
        : Place.OPERAND;
  }

  private static boolean startsTerm(Tokens tokens, int i) {
    return tokens.is(i - 1, "BY") || tokens.is(i - 1, ",") || tokens.is(i - 1, "(");
  }

  private static String word(Tokens tokens, int i) {
    return tokens.kind(i) == TokenKind.SYMBOL ? tokens.latin1(i) : tokens.keyword(i);
  }
}
