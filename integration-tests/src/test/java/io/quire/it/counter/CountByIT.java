package io.quire.it.counter;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Counters answer a filter only where that gives what MySQL would find in the rows. */
class CountByIT {
  private static final int ROWS = 2400;
  private static final String COUNT = "SELECT COUNT(*) FROM t WHERE ";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment("count_by", eightTables("t", "mod", "id", "count_by: [c, deleted]")).serve();
  }

  /** A type, its values, the filters that counters answer, and those that must be scanned. */
  static Stream<Arguments> types() {
    return Stream.of(
        Arguments.of(
            "VARCHAR(300) COLLATE " + noPadCollation(),
            "'paid' | 'PAID' | 'paid ' | 'päid' | '' | '7' | '7.0' | 'N' | 'a,b' | '😀'",
            "c = 'Paid' | 'paid ' = c | c IN ('', 'n', 'a,b') | c = '7' | c <=> '😀' | c = 'none'"
                + " | c = 'paid' AND c = 'PAID' | t.c = 'n' OR c IS NULL AND deleted = TRUE",
            "c = 7 | c IN ('paid', 7) | c = BINARY 'paid' | c = 'paid' COLLATE utf8mb4_bin"
                + " | c = NULL | c <=> NULL | NOT c = 'paid' | c > 'p' | c = X'37' | c = 'n' OR id = 3"),
        Arguments.of(
            "CHAR(5) COLLATE latin1_swedish_ci",
            "'a' | 'A ' | 'ä' | 'ü' | 'y' | ''",
            "c = 'a  ' | c = 'Y' | c = 'Ä' | c = ' '",
            "c = 0"),
        Arguments.of(
            "CHAR(5) COLLATE utf16_bin",
            "'a' | 'A' | 'é'",
            "c = 'a ' | c IN ('é', 'A')",
            "c LIKE 'a'"),
        Arguments.of(
            "ENUM('new', '2', 'Paid', 'it''s')",
            "'new' | '2' | 'paid' | 4 | 'no member'",
            "c = 'PAID' | c = 2 | c IN (0, 1) | c = '' | c IN ('it''s', 'other')",
            "c = '2' | c = '1' | c IN (1, 'paid') | c > 1"),
        Arguments.of("SET('a', 'b')", "'' | 'a' | 'b,a'", "c = 3 | c IN (0, 1)", "c = 'b,a'"),
        Arguments.of(
            "BIGINT UNSIGNED ZEROFILL",
            "0 | 7 | 18446744073709551615 | 18446744073709551614",
            "c = 7 | c = '7' | c IN (0, 8) | c BETWEEN 1 AND 9 | c > 0",
            "c = '18446744073709551615' | c = '7x' | c = 7e0 | c IN (-1, 0) | c IN (0, 7.5)"),
        Arguments.of(
            "DECIMAL(5, 2)", "-1.5 | 0 | 1.25", "c = -1.5 | c IN (0, 1.251)", "c = '1.25'"),
        Arguments.of(
            "BINARY(2)", "'a' | 'ab' | X'FF00'", "c = 'a' | c = 'ab' | c = X'FF00'", "c = 0"),
        Arguments.of("BIT(9)", "0 | 1 | 300", "c = 300 | c = FALSE", "c = '1'"),
        Arguments.of("YEAR", "0 | 2024 | 1970", "c = 2024", "c = 24 | c = 0 | c = '0'"),
        Arguments.of(
            "DATE",
            "'2024-01-31' | '0000-00-00' | '2024-00-15'",
            "c = '2024-01-31' | c IN (DATE '2024-01-31', DATE '2020-01-01')",
            "c = 20240131 | c = '2024-1-31' | c = '0000-00-00'"));
  }

  private static String noPadCollation() {
    try (Client server = Servers.shared().oracle().connect("")) {
      return server.column("SELECT VERSION()").get(0).contains("MariaDB")
          ? "utf8mb4_unicode_nopad_ci"
          : "utf8mb4_0900_ai_ci";
    }
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("types")
  void mySqlJudgesEquality(String type, String values, String counted, String scanned) {
    List<String> all = split(values + " | NULL");
    twin.agree("SET sql_mode = ''");
    create("DATETIME", type);
    twin.fill("t", ROWS, i -> row(i, time(4000L * i), all.get(scatter(i, all.size()))));
    shards.awaitFolding();
    // These leave deltas, which are read beside the folded counts.
    twin.agree(
        "UPDATE t SET c = " + all.get(0) + " WHERE id % 13 = 0", "DELETE FROM t WHERE id % 11 = 0");
    for (String filter : split(counted + " | deleted = 0 AND c IS NULL")) {
      agree(filter, !filter.endsWith("AND c IS NULL") || !type.equals("DATE"));
    }
    split(scanned).forEach(filter -> agree(filter, false));
    // Which of several equal spellings stands for a group is MySQL's choice.
    String shown = type.endsWith("_ci") ? "c IS NULL" : "c";
    groupsAgree("SELECT " + shown + ", COUNT(*) FROM t GROUP BY c", true);
    groupsAgree(
        "SELECT deleted, "
            + shown
            + ", COUNT(*) FROM t WHERE create_time > '2024-02-01 10:30:00' GROUP BY c, deleted",
        true);
  }

  @ParameterizedTest
  @ValueSource(strings = {"DATETIME", "DATETIME(3)", "DATE", "TIMESTAMP(3) NULL"})
  void rangesOfTimeAreExactAtTheirEnds(String type) {
    twin.agree("SET sql_mode = '', time_zone = '+05:45'");
    create(type, "INT");
    List<String> odd =
        List.of(
            "NULL", "'0000-00-00'", "'2024-02-00'", "'2024-01-31 23:59:59.999'", "'2024-02-01'");
    twin.fill(
        "t",
        ROWS,
        i -> row(i, i % 6 == 0 ? odd.get(scatter(i, odd.size())) : time(1800L * i), "" + i % 3));
    for (String range :
        List.of(
            "@ >= '2024-02-01'",
            "@ > '2024-02-01'",
            "@ < '2024-02-01'",
            "@ <= DATE '2024-02-01'",
            "@ >= '2024-01-31 23:59:59.4'",
            "@ <= '2024-01-31T23:59:59.9995'",
            "'2024-01-20 10:30' < @",
            "@ BETWEEN '2024-01-03 07:00:00' AND TIMESTAMP '2024-02-15 07:00:00'",
            "@ > '2024-01-02' AND (@ >= '2024-01-09 00:30:00' AND @ < '2024-03-01') AND @ < '2030-01-01'",
            "(@ > '2024-02-01' OR id > 900 AND @ = '2024-02-01')",
            "@ <= '2024-02-01' AND (@ < '2024-02-01' OR id < 900)",
            "(@, id) < ('2024-02-01', 900)")) {
      String filter = range.replace("@", "create_time");
      agree(filter, true);
      agree("c IN (0, 2) AND deleted = 0 AND " + filter, true);
    }
    for (String range :
        List.of(
            "@ BETWEEN '2024-02-01' AND '2024-01-01'",
            "@ > 20240120",
            "@ > '2024-01-20 10:00:07.12345'",
            "@ >= '0000-00-00'",
            "@ < '2024-02-01' OR id < 900",
            "@ < '2024-01-10' OR @ IS NULL",
            "@ < '2024-01-10' OR @ > '2024-02-01'")) {
      agree(range.replace("@", "create_time"), false);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"DATETIME", "TIMESTAMP NULL"})
  void rangesMayBeGivenByTheClock(String type) {
    twin.agree("SET time_zone = '-03:30'");
    create(type, "INT");
    // No row lies within half an hour of an end, so the clock may run on meanwhile.
    long now = twin.oracle().number("SELECT UNIX_TIMESTAMP()");
    twin.fill(
        "t",
        ROWS,
        i -> row(i, "FROM_UNIXTIME(" + (now + 3600L * (50 - i / 2) + 1800) + ")", "" + i % 3));
    agree("create_time > NOW() - INTERVAL 20 DAY", true);
    agree("c = 1 AND NOW() + INTERVAL 1 DAY - INTERVAL 70 HOUR > create_time", true);
    agree("create_time BETWEEN DATE_SUB(NOW(), INTERVAL 3 WEEK) AND CURRENT_TIMESTAMP", true);
    agree("create_time >= CURDATE() - INTERVAL 1 YEAR AND create_time >= '2020-01-01'", true);
    agree("create_time > NOW() - INTERVAL id HOUR", false);
    agree("create_time > NOW() - INTERVAL 9 DAY IS FALSE", false);
    agree("create_time < NOW() + INTERVAL 9000 YEAR", false);
  }

  @Test
  void groupsComeFromTheCountersWhereTheyCoverTheQuery() {
    create("DATETIME", "VARCHAR(9)");
    groupsAgree("SELECT c, COUNT(*) FROM t GROUP BY c", true);
    twin.fill("t", ROWS, i -> row(i, time(900L * i), i % 7 == 0 ? "NULL" : "'s" + i % 4 + "'"));
    twin.agree("DELETE FROM t WHERE c = 's3'");
    shards.awaitFolding();
    for (String query :
        List.of(
            "SELECT c, COUNT(*) AS n FROM t GROUP BY c HAVING n > 400 ORDER BY n DESC, c LIMIT 2",
            "SELECT c, COUNT(1) FROM t WHERE deleted = 0 GROUP BY 1",
            "SELECT deleted, COUNT(*) FROM t WHERE c = 'none' GROUP BY deleted",
            "SELECT c, deleted, COUNT(*) FROM t WHERE create_time < '2024-01-20' GROUP BY c, deleted WITH ROLLUP")) {
      assertThat(shards.rowsReadBy(() -> groupsAgree(query, true))).as(query).isLessThan(ROWS);
    }
    groupsAgree("SELECT c, COUNT(*) FROM t WHERE id > 5 GROUP BY c", false);
    groupsAgree("SELECT c, COUNT(*), SUM(id) FROM t GROUP BY c", false);
    groupsAgree("SELECT c, id, COUNT(*) FROM t GROUP BY c, id", false);
    twin.agree("BEGIN", "DELETE FROM t WHERE id < 99");
    groupsAgree("SELECT c, COUNT(*) FROM t GROUP BY c", false);
    twin.agree("ROLLBACK");
    shards.s1().run("DELETE FROM _quire_counters WHERE table_name = 't_6'");
    groupsAgree("SELECT c, COUNT(*) FROM t GROUP BY c", false);
    agree("c = 's1' AND create_time > '2024-01-03'", true);
  }

  @Test
  void aValueTooLongToKeepIsWrittenAndScanned() {
    create("DATETIME", "TEXT");
    twin.fill("t", ROWS, i -> row(i, time(i), "'a'"));
    String tooLong = "'a" + " ".repeat(400) + "'";
    twin.agree("UPDATE t SET c = " + tooLong + " WHERE id < 8");
    agree("c = " + tooLong, false);
    agree("deleted = 1", false);
    twin.agree("DELETE FROM t WHERE id < 8");
    agree("deleted = 1", true);
  }

  @Test
  void aColumnWithManyValuesIsScannedWhereManyMatch() {
    create("DATETIME", "INT");
    twin.fill("t", ROWS, i -> row(i, time(i), "" + i));
    agree("deleted = 0", false);
    agree("c IN (5, 6)", true);
  }

  @Test
  void mistakesGetWhatMySqlGives() {
    create("DATETIME", "CHAR(3) COLLATE ascii_general_ci");
    twin.fill("t", ROWS, i -> row(i, time(i), "'a'"));
    twin.failAlike(COUNT + "c = 'é'");
    twin.failAlike(COUNT + "x.c = 'a'");
    // MySQL refuses this date, and MariaDB does not.
    String impossible = COUNT + "create_time > '2024-02-30'";
    assertThat(twin.gateway().answer(impossible)).isEqualTo(twin.oracle().answer(impossible));
    twin.failAlike("SELECT id FROM t WHERE c = 'é' ORDER BY create_time, id LIMIT 2000, 5");
    twin.agree("ALTER TABLE t MODIFY c CHAR(3) COLLATE " + noPadCollation());
    agree("c = 'a'", true);
  }

  @Test
  void followsAlterationsOfACountedColumn() {
    create("DATETIME", "ENUM('a', 'b')");
    twin.fill("t", ROWS, i -> row(i, time(900L * i), "" + (1 + i % 3 / 2)));
    for (String type :
        List.of("ENUM('b', 'c', 'a')", "VARCHAR(9) COLLATE utf8mb4_bin", "VARCHAR(9) NOT NULL")) {
      twin.agree("UPDATE t SET c = 'b' WHERE id % 7 = 0");
      twin.gateway().run("ALTER TABLE t MODIFY c " + type);
      twin.oracle().run("ALTER TABLE t MODIFY c " + type);
      twin.agree("UPDATE t SET c = 'a' WHERE id % 5 = 0");
      agree("c = 'A'", true);
      agree("c = 'b'", true);
    }
    for (String change : List.of("DROP c", "RENAME COLUMN c TO d", "MODIFY deleted DOUBLE")) {
      assertThat(twin.gateway().failure("ALTER TABLE t " + change).message()).contains("count_by");
    }
    agree("c = 'b'", true);
  }

  @Test
  @LongRun
  void followsTheMapOnceInstallHasRun() {
    try (Deployment own = new Deployment("count_by_map", eightTables("t", "mod", "id"))) {
      try (Twin before = own.serve().twin()) {
        before.create("t", "id INT PRIMARY KEY, create_time DATETIME, c INT, deleted INT");
        before.fill("t", ROWS, i -> row(i, time(900L * i), "" + i % 3));
      }
      own.setTables(eightTables("t", "mod", "id", "count_by: [kind]"));
      assertThat(own.refusalToServe()).contains("count_by", "no column kind");
      own.setTables(eightTables("t", "mod", "id", "count_by: [c]"));
      assertThat(own.command("check")).contains("count_by", "Run install");
      try (Twin after = own.serve().twin();
          Shards direct = own.shards()) {
        agree(after, "c = 1", false);
        agree(after, "create_time > '2024-01-05'", true);
        own.command("install");
        agree(after, "c = 1", true);

        direct.awaitFolding();
        direct
            .s0()
            .run("UPDATE _quire_counts SET row_count = row_count + 5 WHERE combination = '1,'");
        assertThat(own.command("recount")).contains("repaired").doesNotContain("count_by");
        agree(after, "c = 1", true);

        // The format has a place for the number of writes, which folding must not lose.
        direct.s0().run("INSERT INTO _quire_deltas VALUES ('t_0', 1, 1, '', 0, 0, 5)");
        direct.awaitFolding();
        assertThat(direct.sum("SELECT SUM(writes) FROM _quire_counters")).isEqualTo(5);
      }
    }
  }

  private void create(String timeType, String type) {
    twin.create(
        "t",
        "id INT PRIMARY KEY, create_time %s, c %s, deleted TINYINT NOT NULL, KEY (create_time, id)"
            .formatted(timeType, type));
  }

  private static String row(int id, String time, String value) {
    return id + ", " + time + ", " + value + ", " + scatter(id, 17) / 14;
  }

  private void agree(String filter, boolean counted) {
    agree(twin, filter, counted);
  }

  private static void agree(Twin twin, String filter, boolean counted) {
    twin.agree(COUNT + filter);
    assertThat(twin.gateway().plan(COUNT + filter).contains("CounterCount"))
        .as("counters answer %s", filter)
        .isEqualTo(counted);
    long rows = twin.oracle().number(COUNT + filter);
    for (String order : List.of("create_time, id", "create_time DESC, id DESC")) {
      for (long offset : List.of(160L, Math.max(151, rows - 7))) {
        twin.agree(
            "SELECT id FROM t WHERE %s ORDER BY %s LIMIT %d, 20".formatted(filter, order, offset));
      }
    }
  }

  private void groupsAgree(String query, boolean counted) {
    twin.agree(query);
    assertThat(twin.gateway().plan(query).contains("CounterGroups"))
        .as("counters answer %s", query)
        .isEqualTo(counted);
  }

  private static List<String> split(String list) {
    return List.of(list.split(" \\| "));
  }
}
