package io.quire.counter.cache;

import io.quire.protocol.sql.Call;
import io.quire.protocol.sql.Span;
import io.quire.protocol.sql.StatementFacts;
import io.quire.protocol.sql.Tokens;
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
      Set.of(
          ("WHERE AND OR XOR NOT IN LIKE RLIKE REGEXP BETWEEN DIV MOD BINARY INTERVAL CASE WHEN THEN ELSE ROW OF FROM FOR"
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
                  + " JSON_CONTAINS_PATH JSON_OVERLAPS JSON_SEARCH JSON_LENGTH JSON_KEYS JSON_TYPE JSON_VALID JSON_ARRAY JSON_OBJECT")
              .split(" "));

  private Determinism() {}

  /** Whether it holds for this part of the query. */
  static boolean holds(Scan scan, Span part) {
    StatementFacts facts = scan.select().tokens().facts();
    return scan.joins().isEmpty()
        && facts.callsIn(part).stream().allMatch(Determinism::isSteady)
        && facts.bareCalls().stream().noneMatch(each -> part.contains(each.span()))
        && facts.variables().stream().noneMatch(each -> part.contains(each.span()))
        && facts.queryStarts().stream().skip(1).noneMatch(part::contains);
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
                    tokens.facts().mentions(column::isNamed)
                        || scan.order().stream()
                            .anyMatch(key -> column.isNamed(key.column().name())));
  }

  private static boolean isSteady(Call call) {
    return call.hasBareName()
        && (BEFORE_A_BRACKET.contains(call.name())
            || (call.name().equals("UNIX_TIMESTAMP") && call.hasArguments()));
  }
}
