package io.quire.it.rig;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** A table with a column of each type, and rows with the values at which conversions go wrong. */
public final class EveryType {
  /** A name, a type and four values. */
  private static final List<List<String>> COLUMNS =
      """
      ti | TINYINT            | -128 | 127 | 0 | -1
      tu | TINYINT UNSIGNED   | 0 | 255 | 128 | 1
      si | SMALLINT           | -32768 | 32767 | 0 | -1
      mi | MEDIUMINT          | -8388608 | 8388607 | 0 | -1
      iu | INT UNSIGNED       | 0 | 4294967295 | 2147483648 | 1
      iz | INT(6) ZEROFILL    | 0 | 42 | 4294967295 | 1
      bi | BIGINT             | -9223372036854775808 | 9223372036854775807 | 0 | -1
      bu | BIGINT UNSIGNED    | 0 | 18446744073709551615 | 9223372036854775808 | 1
      de | DECIMAL(40, 10)    | -0.0000000001 | 123456789012345678901234567890.0123456789 | 0 | 1.5
      fl | FLOAT              | 1.2345678 | -3.4e38 | 16777215 | 1.5
      db | DOUBLE             | 0.1 | -1.7976931348623157e308 | 5e-324 | 1.5
      dx | DOUBLE(10, 2)      | 0.1 | -12345678.91 | 0 | 1.5
      bt | BIT(12)            | 0 | 4095 | 39 | 92
      ye | YEAR               | 0 | 2155 | 1901 | 2024
      da | DATE               | '0000-00-00' | '9999-12-31' | '2020-00-15' | '2024-02-29'
      dt | DATETIME(6)        | '0000-00-00' | '9999-12-31 23:59:59.999999' | '2020-00-15 00:00:00.000001' | '2024-02-29'
      ts | TIMESTAMP(3) NULL  | '0000-00-00' | '2038-01-19 03:14:07.999' | '1970-01-01 00:00:01' | '2024-02-29 12:30:45.5'
      tm | TIME(6)            | '-838:59:59' | '838:59:59' | '-00:00:00.000001' | '00:00:00'
      ch | CHAR(10)           | '' | 'a ' | 'it''s' | '12'
      vc | VARCHAR(300)       | '' | '😀 日本語' | 'a\\\\b\\0\\n\\Z"`?' | REPEAT('é', 300)
      la | VARCHAR(30) CHARSET latin1 | '' | 'é€' | '\\\\' | 'abc'
      tx | MEDIUMTEXT         | '' | REPEAT('😀', 20000) | '); -- /*' | 'abc'
      bn | BINARY(4)          | '' | X'00FF275C' | X'5C' | 'abc'
      vb | VARBINARY(40)      | '' | X'00FF275C220A0D1A80' | X'BF27' | 'abc'
      bl | MEDIUMBLOB         | '' | REPEAT(X'00FF275C', 20000) | X'FBFE' | 'abc'
      en | ENUM('b', 'a', '1') | 'a' | 'b' | '1' | 'a'
      se | SET('x', 'y')      | '' | 'x,y' | 'y' | 'x'
      js | JSON               | 'null' | '{"😀": [1.10, 18446744073709551615, "a\\\\"b"]}' | '"text"' | '[]'
      ge | GEOMETRY           | POINT(0, 0) | POINT(-1.5, 39) | POINT(92, 1e300) | POINT(1, 2)
      """
          .lines()
          .map(line -> List.of(line.split(" *\\| *")))
          .toList();

  public static final int ROWS = 5;

  /** The columns whose text the gateway cannot make from a binary row. */
  public static final List<String> PRINTED_OTHERWISE = List.of("iz", "fl", "db", "dx", "ye");

  private EveryType() {}

  /** All but {@code id}. */
  public static List<String> columns() {
    return COLUMNS.stream().map(column -> column.get(0)).toList();
  }

  public static List<String> printedAlike() {
    return columns().stream().filter(name -> !PRINTED_OTHERWISE.contains(name)).toList();
  }

  public static String definition() {
    return COLUMNS.stream()
        .map(column -> column.get(0) + " " + column.get(1))
        .collect(joining(", ", "id INT PRIMARY KEY, ", ""));
  }

  /** The values of a row, of which the last is all NULL. They need an empty SQL mode. */
  public static String row(int id) {
    return COLUMNS.stream()
        .map(column -> id == ROWS - 1 ? "NULL" : column.get(2 + id))
        .collect(joining(", ", id + ", ", ""));
  }
}
