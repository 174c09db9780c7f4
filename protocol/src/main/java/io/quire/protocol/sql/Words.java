package io.quire.protocol.sql;

import java.util.Set;

/** Groups of MySQL's keywords and function names. */
public final class Words {
  public static final Set<String> AGGREGATES =
      of(
          "AVG BIT_AND BIT_OR BIT_XOR COUNT GROUP_CONCAT JSON_ARRAYAGG JSON_OBJECTAGG MAX MIN STD"
              + " STDDEV STDDEV_POP STDDEV_SAMP ST_COLLECT SUM VAR_POP VAR_SAMP VARIANCE");

  public static final Set<String> WRITES = of("INSERT REPLACE UPDATE DELETE");

  public static final Set<String> SET_OPERATORS = of("UNION EXCEPT INTERSECT");

  /** Those that give the time at which the statement started. */
  public static final Set<String> CLOCK =
      of(
          "NOW CURDATE CURTIME CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME"
              + " LOCALTIMESTAMP UNIX_TIMESTAMP UTC_DATE UTC_TIME UTC_TIMESTAMP");

  /** Functions that may give another value each time that the same row is read. */
  public static final Set<String> VOLATILE =
      of("RAND RANDOM_BYTES SLEEP SYSDATE UUID UUID_SHORT BENCHMARK");

  /** Functions whose state belongs to one connection on one server. */
  public static final Set<String> NAMED_LOCKS =
      of("GET_LOCK RELEASE_LOCK RELEASE_ALL_LOCKS IS_FREE_LOCK IS_USED_LOCK");

  static final Set<String> QUERIES = of("SELECT WITH VALUES TABLE");

  static final Set<String> TIME_UNITS =
      of(
          "MICROSECOND SECOND MINUTE HOUR DAY WEEK MONTH QUARTER YEAR SECOND_MICROSECOND"
              + " MINUTE_MICROSECOND MINUTE_SECOND HOUR_MICROSECOND HOUR_SECOND HOUR_MINUTE"
              + " DAY_MICROSECOND DAY_SECOND DAY_MINUTE DAY_HOUR YEAR_MONTH SQL_TSI_SECOND"
              + " SQL_TSI_MINUTE SQL_TSI_HOUR SQL_TSI_DAY SQL_TSI_WEEK SQL_TSI_MONTH"
              + " SQL_TSI_QUARTER SQL_TSI_YEAR");

  /** Words that an operand must follow. */
  static final Set<String> OPERATORS =
      of(
          "AND OR XOR NOT IS IN LIKE RLIKE REGEXP BETWEEN DIV MOD COLLATE BINARY ESCAPE INTERVAL"
              + " CASE WHEN THEN ELSE OVER");

  static final Set<String> SELECT_OPTIONS =
      of(
          "ALL DISTINCT DISTINCTROW HIGH_PRIORITY STRAIGHT_JOIN SQL_SMALL_RESULT SQL_BIG_RESULT"
              + " SQL_BUFFER_RESULT SQL_NO_CACHE SQL_CALC_FOUND_ROWS");

  /** Words that start the next clause of a query. */
  static final Set<String> CLAUSES =
      of("FROM WHERE GROUP HAVING WINDOW ORDER LIMIT FOR LOCK INTO UNION EXCEPT INTERSECT");

  private Words() {}

  /** The words of a text. */
  public static Set<String> of(String words) {
    return Set.of(words.split(" "));
  }
}
