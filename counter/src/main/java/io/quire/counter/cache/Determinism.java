package io.quire.counter.cache;

import io.quire.protocol.sql.TokenKind;
import io.quire.protocol.sql.Tokens;
import io.quire.protocol.sql.Words;
import io.quire.router.catalog.Catalog;
import io.quire.router.engine.Scan;
import java.util.Set;

/**
 * Tells the queries whose answer follows from their table's rows, their text and the session's
 * settings.
 */
final class Determinism {
  /**
   * All that may stand before a bracket. Anything else may be a stored or loadable function, or
   * read the clock. CONVERT_TZ reads the server's tables of time zones.
   */
  private static final Set<String> BEFORE_A_BRACKET =
      Words.of(
          "WHERE AND OR XOR NOT IN LIKE RLIKE REGEXP BETWEEN DIV MOD BINARY INTERVAL CASE WHEN THEN ELSE ROW OF FROM FOR"
              + " BY INDEX KEY JOIN ESCAPE ALL COUNT IF IFNULL NULLIF ISNULL COALESCE GREATEST LEAST CAST CONVERT CHAR NCHAR DECIMAL DATETIME"
              + " FLOAT ABS CEIL CEILING FLOOR ROUND TRUNCATE SIGN POW POWER SQRT EXP LN LOG LOG2 LOG10 PI SIN COS TAN ASIN ACOS"
              + " ATAN ATAN2 RADIANS DEGREES BIT_COUNT CONV BIN OCT CRC32 MD5 SHA SHA1 SHA2 HEX UNHEX ASCII ORD LENGTH"
              + " OCTET_LENGTH BIT_LENGTH CHAR_LENGTH CHARACTER_LENGTH CONCAT CONCAT_WS LOWER LCASE UPPER UCASE LEFT RIGHT MID"
              + " SUBSTR SUBSTRING SUBSTRING_INDEX TRIM LTRIM RTRIM LPAD RPAD REPLACE REVERSE INSTR LOCATE POSITION STRCMP"
              + " FIELD ELT FIND_IN_SET SOUNDEX REGEXP_LIKE REGEXP_INSTR REGEXP_SUBSTR REGEXP_REPLACE DATE TIME TIMESTAMP YEAR"
              + " QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MICROSECOND DAYOFMONTH DAYOFWEEK DAYOFYEAR WEEKDAY WEEKOFYEAR"
              + " YEARWEEK DAYNAME MONTHNAME LAST_DAY EXTRACT DATE_ADD DATE_SUB ADDDATE SUBDATE ADDTIME SUBTIME DATEDIFF"
              + " TIMEDIFF TIMESTAMPADD TIMESTAMPDIFF DATE_FORMAT TIME_FORMAT STR_TO_DATE TO_DAYS TO_SECONDS FROM_DAYS"
              + " TIME_TO_SEC SEC_TO_TIME MAKEDATE MAKETIME FROM_UNIXTIME INET_ATON INET_NTOA INET6_ATON"
              + " INET6_NTOA UUID_TO_BIN BIN_TO_UUID JSON_EXTRACT JSON_UNQUOTE JSON_QUOTE JSON_VALUE JSON_CONTAINS"
              + " JSON_CONTAINS_PATH JSON_OVERLAPS JSON_SEARCH JSON_LENGTH JSON_KEYS JSON_TYPE JSON_VALID JSON_ARRAY JSON_OBJECT");

  /** Without brackets these start a subquery, or read the session or one of MariaDB's sequences. */
  private static final Set<String> BARE_WORDS =
      Words.of("SELECT TABLE CURRENT_USER CURRENT_ROLE SYSDATE ROWNUM");

  private Determinism() {}

  /** Whether it holds for the query's tokens from this one on. */
  static boolean holds(Scan scan, int from) {
    Tokens tokens = scan.select().tokens();
    return scan.joins().isEmpty() && !tokens.any(i -> i >= from && isUnsteady(tokens, i));
  }

  /** MariaDB lets a virtual column read the clock, which MySQL refuses. */
  static boolean mayHideClock(Scan scan, Catalog catalog) {
    Tokens tokens = scan.select().tokens();
    return catalog.facts().isMariaDb()
        && scan.parts().stream()
            .flatMap(part -> part.schema().columns().stream())
            .filter(column -> column.extra().contains("virtual"))
            .anyMatch(
                column ->
                    tokens.any(i -> tokens.isName(i) && column.isNamed(tokens.name(i)))
                        || scan.order().stream()
                            .anyMatch(key -> column.isNamed(key.column().name())));
  }

  private static boolean isUnsteady(Tokens tokens, int i) {
    String word = tokens.keyword(i);
    if (!tokens.function(i).isEmpty()) {
      boolean ofAValue = word.equals("UNIX_TIMESTAMP") && !tokens.is(i + 2, ")");
      return !(ofAValue || BEFORE_A_BRACKET.contains(word)) || tokens.is(i - 1, ".");
    }
    return tokens.kind(i) == TokenKind.USER_VARIABLE
        || tokens.kind(i) == TokenKind.SYSTEM_VARIABLE
        || Words.CLOCK.contains(word)
        || BARE_WORDS.contains(word)
        || (word.equals("VALUE") && tokens.is(i + 1, "FOR"));
  }
}
