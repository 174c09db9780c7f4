package io.quire.it.fuzz;

import java.util.List;

/**
 * A column type with a few awkward values, so that rows often tie.
 *
 * @param canonical whether values that MySQL finds equal also look alike. If not, which of them a
 *     group shows is MySQL's free choice.
 * @param summable whether a sum is the same in any order
 */
record Type(String sql, Sort sort, boolean canonical, boolean summable, List<String> values) {
  /** What can be done with a value. */
  enum Sort {
    INTEGER,
    NUMBER,
    TEXT,
    BYTES,
    DATE,
    JSON,
    OTHER
  }

  static final Type INT = number("INT", Sort.INTEGER, "-3|0|1|2|3|5|7|8|13|21|100|2000000");
  static final Type DATETIME =
      of(
          "DATETIME",
          Sort.DATE,
          true,
          "'2023-05-06 07:08:09'|'2023-12-31 23:59:59'|'2024-01-01 00:00:00'|'2024-02-29 12:00:00'|'2024-02-29 12:00:01'|'2024-07-01 00:00:00'|'2024-10-27 01:30:00'|'2025-03-04 05:06:07'");
  static final Type TIMESTAMP = new Type("TIMESTAMP", Sort.DATE, true, false, DATETIME.values);
  static final Type DATE =
      of(
          "DATE",
          Sort.DATE,
          true,
          "'1970-01-01'|'2023-12-31'|'2024-01-01'|'2024-02-29'|'2024-07-01'|'2999-12-31'");
  static final Type FOLDED =
      of(
          "VARCHAR(12)",
          Sort.TEXT,
          false,
          "''|'a'|'A'|'á'|'ab'|'aB'|'b'|'B '|'z😀'|'o''k'|'7'|'07'");
  static final Type HUGE =
      number(
          "BIGINT UNSIGNED",
          Sort.NUMBER,
          "0|1|7|9007199254740993|9223372036854775808|18446744073709551615");

  static final Type PRECISE =
      number(
          "DECIMAL(30,10)", Sort.NUMBER, "-0.0000000001|0|1|3.1415926535|12345678901234567890.5");

  static final List<Type> KEYS = List.of(INT, INT, FOLDED, DATE, HUGE);

  static final List<Type> ALL =
      List.of(
          INT,
          INT,
          DATETIME,
          TIMESTAMP,
          DATE,
          FOLDED,
          HUGE,
          number("TINYINT", Sort.INTEGER, "-128|-1|0|1|2|3|127"),
          number("SMALLINT(4) ZEROFILL", Sort.NUMBER, "0|1|7|65535"),
          number("DECIMAL(12,2)", Sort.NUMBER, "-7.25|0|0.01|1|2.5|33.33|9999999999.99"),
          PRECISE,
          number("DOUBLE", Sort.NUMBER, "-2.5|0|0.125|1|3|1024.75"),
          of("DOUBLE", Sort.NUMBER, true, "-1e-300|0.1|0.30000000000000004|1|1.7e30"),
          of("FLOAT", Sort.NUMBER, true, "-1.5|0.1|1|1.0000001|16777216|123456.79"),
          of(
              "VARCHAR(12) COLLATE utf8mb4_0900_bin",
              Sort.TEXT,
              true,
              "''|' '|'a'|'A'|'a '|'ab'|'é'|'z😀'|'x\\\\y'"),
          of(
              "CHAR(6) COLLATE utf8mb4_general_ci",
              Sort.TEXT,
              false,
              "''|'a'|'A'|'a\\t'|'ß'|'s'|'b'"),
          of("VARCHAR(9) CHARSET latin1", Sort.TEXT, false, "''|'a'|'a '|'Å'|'z'|'ü'|'y'"),
          of("TEXT", Sort.TEXT, true, "''|'alpha'|'beta'|'beta gamma'|'délta'|'\"q\"'"),
          of("VARBINARY(6)", Sort.BYTES, true, "X''|X'00'|X'0000'|X'20'|X'27'|X'5C'|X'FF'|X'C328'"),
          of("BINARY(2)", Sort.BYTES, true, "X'0000'|X'0001'|X'6100'|X'6120'|X'FFFE'"),
          of(
              "DATETIME(6)",
              Sort.DATE,
              true,
              "'1000-01-01 00:00:00'|'2024-01-01 00:00:00'|'2024-01-01 00:00:00.000001'|'2024-02-29 12:00:00.5'"),
          of(
              "TIMESTAMP(3)",
              Sort.DATE,
              true,
              "'1971-01-01 00:00:00.001'|'2024-01-01 00:00:00'|'2024-10-27 01:30:00.250'|'2037-01-01 00:00:00'"),
          of(
              "TIME(1)",
              Sort.OTHER,
              true,
              "'-100:00:00'|'-00:00:00.5'|'00:00:00'|'09:00:00'|'838:59:59'"),
          of("YEAR", Sort.OTHER, true, "0|1901|2024|2155"),
          // MySQL shows a group's BIT as bytes or as a number, according to its plan.
          of("BIT(9)", Sort.OTHER, false, "0|1|39|256|511"),
          of("ENUM('new','paid','2','done')", Sort.OTHER, true, "'new'|'paid'|'2'|'done'"),
          of("SET('z','m','a')", Sort.OTHER, true, "''|'z'|'a'|'z,a'|'z,m,a'"),
          of(
              "JSON",
              Sort.JSON,
              true,
              "'{\"n\": 1, \"s\": \"a\"}'|'{\"n\": 2.5, \"s\": \"B\"}'|'{\"n\": -7, \"l\": [1, null]}'|JSON_OBJECT('n', 1.10, 'd', 0.9999999999999999e0)|'{\"n\": 10, \"s\": \"é\"}'"));

  private static Type number(String sql, Sort sort, String values) {
    return new Type(sql, sort, true, true, List.of(values.split("\\|", -1)));
  }

  private static Type of(String sql, Sort sort, boolean canonical, String values) {
    return new Type(sql, sort, canonical, false, List.of(values.split("\\|", -1)));
  }

  boolean isNumeric() {
    return sort == Sort.INTEGER || sort == Sort.NUMBER;
  }

  /** With an index, MySQL takes the MIN of an ENUM or SET by position, and otherwise by text. */
  boolean isIndexable() {
    return sort != Sort.JSON && !sql.matches("(ENUM|SET).*") && !sql.equals("TEXT");
  }

  boolean isZeroFilled() {
    return sql.contains("ZEROFILL");
  }
}
