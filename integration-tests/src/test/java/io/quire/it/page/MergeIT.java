package io.quire.it.page;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Rows from several tables come in MySQL's order, for every type and kind of collation. */
class MergeIT {
  private static final String TEXTS =
      "''|' '|'a'|'A'|'a '|'a\\t'|'a\\0'|'a b'|'ab'|'á'|'Ä'|'å'|'B'|'ch'|'cz'|'d'|'ß'|'ss'|'st'|'z'"
          + "|'_'|'10'|'9'|'€'|'Ж'|'中'|'😀'|'😁'|'ｚ'";
  private static final String BYTES =
      "''|X'00'|X'0000'|X'20'|X'61'|X'6100'|X'6120'|X'7F'|X'80'|X'FB'|X'FF'";
  private static final String TIMES =
      "'0000-00-00'|'1970-01-02'|'2020-00-15'|'2020-01-01 00:00:00.000001'|'2020-01-01 00:00:00.5'"
          + "|'2020-01-01 09:00:00'|'2020-01-01 10:00:00'|'2019-12-31'|'9999-12-31 23:59:59'";

  /** Each type with its values, split by bars; the table has a column for each, in this order. */
  private static final List<Arguments> TYPES =
      numbered(
          "TINYINT", "-128|-9|-10|0|9|10|127",
          "BIGINT",
              "-9223372036854775808|-1|0|9007199254740992|9007199254740993|9223372036854775807",
          "BIGINT UNSIGNED", "0|9|10|9223372036854775807|9223372036854775808|18446744073709551615",
          "INT(6) ZEROFILL", "0|9|10|1234567|999999",
          "DECIMAL(40,20)",
              "-10.5|-9.5|-0.00000000000000000001|0|1.00000000000000000001|1.00000000000000000002|10",
          "FLOAT", "-1e30|-0.0|0|1e-30|0.1|1.0000001|1.0000002|1.0000004|16777216|16777218|3e38",
          "DOUBLE", "-1e300|-1|-0e0|0|5e-324|0.1|0.30000000000000004|0.3|9|10|1e15|1e300",
          "BIT(64)", "0|1|48|255|256|9223372036854775808|18446744073709551615",
          "YEAR", "0|1901|1999|2000|2155",
          "DATE", TIMES,
          "DATETIME(6)", TIMES,
          "TIMESTAMP(6) NULL", TIMES,
          "TIME(3)",
              "'-838:59:59'|'-100:00:00'|'-09:00:00'|'-00:00:00.5'|'0:0:0'|'9:00:00'|'99:00:00'|'100:00:00'",
          "ENUM('z','a','10','9','')", "'z'|'a'|'10'|'9'|''|'no member'",
          "SET('z','a','m')", "''|'z'|'a'|'m'|'z,a'|'a,m'|'z,a,m'",
          "BINARY(3)", BYTES,
          "VARBINARY(3)", BYTES,
          "BLOB", BYTES,
          "TEXT", TEXTS,
          "CHAR(4)", TEXTS,
          "VARCHAR(4) COLLATE utf8mb4_0900_ai_ci", TEXTS,
          "VARCHAR(4) COLLATE utf8mb4_0900_as_cs", TEXTS,
          "VARCHAR(4) COLLATE utf8mb4_0900_bin", TEXTS,
          "VARCHAR(4) COLLATE utf8mb4_bin", TEXTS,
          "VARCHAR(4) COLLATE utf8mb4_general_ci", TEXTS,
          "VARCHAR(4) COLLATE utf8mb4_unicode_ci", TEXTS,
          "VARCHAR(4) COLLATE utf8mb4_unicode_520_ci", TEXTS,
          "VARCHAR(4) COLLATE utf8mb4_czech_ci", TEXTS,
          "VARCHAR(4) COLLATE utf8mb3_general_ci", TEXTS,
          "VARCHAR(4) COLLATE latin1_swedish_ci", TEXTS,
          "VARCHAR(4) COLLATE latin1_german2_ci", TEXTS,
          "VARCHAR(4) COLLATE gbk_chinese_ci", TEXTS,
          "VARCHAR(4) COLLATE utf16_general_ci", TEXTS);

  private static final int ROWS = 120;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  private static List<Arguments> numbered(String... typesAndValues) {
    return IntStream.range(0, typesAndValues.length / 2)
        .mapToObj(i -> arguments(typesAndValues[2 * i], "c" + i, typesAndValues[2 * i + 1]))
        .toList();
  }

  @BeforeAll
  static void load() {
    deployment =
        new Deployment("merging", eightTables("t", "hash", "id") + eightTables("u", "hash", "k"));
    List<String> columns = new ArrayList<>(List.of("id INT PRIMARY KEY"));
    TYPES.forEach(type -> columns.add(type.get()[1] + " " + type.get()[0]));
    try (Twin twin = deployment.serve().twin()) {
      // Not strict, so that each column keeps what it can of values that do not fit it.
      twin.agree("SET sql_mode = ''");
      twin.create("t", String.join(", ", columns));
      twin.fill("t", ROWS, MergeIT::row);
      twin.create("u", "id INT PRIMARY KEY, k INT NOT NULL, v VARCHAR(9)");
      twin.fill("u", 40, id -> "%d, %d, '%dx'".formatted(id, id * 7, id));
    }
  }

  private static String row(int id) {
    List<String> row = new ArrayList<>(List.of(Integer.toString(id)));
    for (Arguments type : TYPES) {
      String[] values = (type.get()[2] + "|NULL").split("\\|", -1);
      row.add(values[id % values.length]);
    }
    return String.join(", ", row);
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("TYPES")
  void mergesInTheOrderOfTheType(String type, String column) {
    twin.agree(
        "SELECT id, %1$s FROM t ORDER BY %1$s, id /* %2$s */".formatted(column, type),
        "SELECT id FROM t ORDER BY %s DESC, id".formatted(column),
        "SELECT %s AS v, id FROM t ORDER BY v, 2 DESC LIMIT 30, 50".formatted(column));
  }

  @ParameterizedTest(name = "{0}")
  @FieldSource("TYPES")
  void shortReadsAndTotalsKeepToTheType(String type, String column) {
    for (String mode : List.of("DEFAULT", "''")) {
      twin.agree(
          "SET sql_mode = " + mode,
          "SELECT id, %1$s FROM t WHERE id BETWEEN 0 AND 60 ORDER BY %1$s, id /* %2$s */"
              .formatted(column, type),
          "SELECT id, %s FROM t WHERE id IN (1, 2, 3, 4, 5, 6, 7)".formatted(column),
          "SELECT MIN(%1$s), MAX(%1$s) FROM t WHERE id IN (12, 14, 19, 21)".formatted(column));
    }
    twin.agree("SELECT MIN(id), SUM(c1), AVG(c4) FROM t GROUP BY %s ORDER BY 1".formatted(column));
    // Which of several equal texts stands for them all is left open.
    String distinct = "SELECT DISTINCT %s FROM t".formatted(column);
    for (String rest : List.of("", " WHERE id BETWEEN 0 AND 60", " ORDER BY 1 LIMIT 2, 4")) {
      assertThat(twin.gateway().rows(distinct + rest))
          .hasSameSizeAs(twin.oracle().rows(distinct + rest));
    }
  }

  @Test
  void onlyAKeyThatIsNotFoundIsLookedUpAgainInASnapshot() {
    for (int id = 1; id < 20; id++) {
      twin.agree("SELECT * FROM u WHERE id = " + id);
    }
    assertThat(twin.gateway().plan("ANALYZE SELECT * FROM u WHERE id = 5")).contains("(rounds=1 ");
    assertThat(twin.gateway().plan("ANALYZE SELECT * FROM u WHERE id = 99")).contains("(rounds=2 ");
  }

  /** Later runs reuse the statements and the columns of earlier ones. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM u WHERE id = #",
        "SELECT `x`.`v` AS `w`, x.id FROM u x WHERE x.id = '#' LIMIT 21",
        "SELECT 1 FROM u WHERE v = '#x' LIMIT 1",
        "SELECT * FROM u WHERE k IN (#, 14, 21, 2#) AND id <> # ORDER BY id",
        "SELECT * FROM u WHERE k IN ('#', '14', '#x') ORDER BY id",
        "SELECT * FROM u WHERE id > # ORDER BY id LIMIT 5",
        "SELECT DISTINCT v FROM u WHERE id BETWEEN # AND 30 ORDER BY v",
        "SELECT SUM(k), MAX(v), AVG(id) FROM u WHERE id BETWEEN 1 AND #",
        "SELECT v, SUM(k) FROM u WHERE id < # GROUP BY v HAVING COUNT(*) = 1 ORDER BY v",
        "SELECT COUNT(*) FROM u WHERE k IN (#, 14, 21)"
      })
  void aKeptBatchFollowsItsValuesAndItsSession(String query) {
    for (String change :
        List.of(
            "DO 0", "SET character_set_results = latin1", "BEGIN", "DELETE FROM u WHERE id = 2")) {
      twin.agree(change);
      for (int value : List.of(7, 3, 28, 0, 5000)) {
        twin.agree(query.replace("#", Integer.toString(value)));
      }
    }
    twin.agree("ROLLBACK");
  }

  @ParameterizedTest
  @ValueSource(strings = {"REPEATABLE READ", "READ COMMITTED"})
  void aRowThatIsLockedByItsKeyLeavesOtherTablesAlone(String isolation) {
    twin.agree("SET SESSION TRANSACTION ISOLATION LEVEL " + isolation, "BEGIN");
    twin.agree(
        "SELECT * FROM u WHERE id = 39 FOR UPDATE",
        "SELECT id FROM t WHERE id IN (1, 2, 3, 119) ORDER BY id FOR UPDATE");
    try (Twin other = deployment.twin()) {
      other.agree("SET innodb_lock_wait_timeout = 1", "BEGIN");
      for (int id = 41; id < 50; id++) {
        other.agree("INSERT INTO u VALUES (%1$d, %1$d, '')".formatted(id));
        other.agree("INSERT INTO t (id) VALUES (%d)".formatted(id + 100));
      }
      other.agree("ROLLBACK");
    }
    twin.agree(
        "INSERT INTO u VALUES (60, 1, 'new')",
        "SELECT * FROM u WHERE id = 60",
        "DELETE FROM u WHERE id = 5",
        "UPDATE u SET k = 3 WHERE id = 6");
    for (String lock : List.of("", " FOR SHARE", " ORDER BY id LIMIT 1 FOR UPDATE")) {
      for (String key : List.of("4", "5", "6", "60", "99", "'7' AND v = 7", "7 AND k = 0")) {
        twin.agree("SELECT * FROM u WHERE id = " + key + lock);
      }
    }
    twin.agree("ROLLBACK");
  }

  @Test
  void totalsThatWereGatheredAfterAllAreNextGatheredAtOnce() {
    String warning = "SELECT SUM(k) FROM u WHERE v < ";
    assertThat(twin.gateway().plan(warning + 9)).startsWith("ScanTotals");
    twin.agree(warning + 9, "SHOW COUNT(*) WARNINGS");
    assertThat(twin.gateway().plan(warning + 8)).startsWith("Gather");
  }

  @Test
  void aShortReadIsOneRound() {
    for (String query :
        List.of(
            "SELECT c20 FROM t WHERE id BETWEEN 1 AND 100",
            "SELECT SUM(c0) FROM t WHERE id BETWEEN 1 AND 100",
            "SELECT DISTINCT c0 FROM t WHERE id BETWEEN 1 AND 100 ORDER BY c0")) {
      assertThat(twin.gateway().plan("ANALYZE " + query)).contains("(rounds=1 ");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM t",
        "SELECT * FROM t ORDER BY c0 DESC, c20, c13 DESC, id",
        "SELECT t.*, c0 + 1 FROM t ORDER BY 22, 1",
        "SELECT id, c0 AS c20 FROM t ORDER BY c20, id",
        "SELECT id, c0 AS c20 FROM t ORDER BY t.c20, id",
        "SELECT id, CONCAT(c20, 'x'), c4 / 3, NULL, 'text', t.c0  +  1 FROM t ORDER BY id DESC",
        "SELECT 1 FROM t LIMIT 100, 50",
        "SELECT id FROM t WHERE id < 0 ORDER BY c20"
      })
  void mergesWhateverIsSelected(String query) {
    twin.agree(query);
  }

  @ParameterizedTest
  @ValueSource(strings = {"latin1", "utf8mb4", "binary"})
  void theOrderDoesNotDependOnTheCharacterSetOfResults(String characterSet) {
    twin.agree(
        "SET character_set_results = " + characterSet,
        "SELECT id, c20, c23 FROM t ORDER BY c20, c23 DESC, id");
  }
}
