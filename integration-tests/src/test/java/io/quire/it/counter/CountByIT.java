package io.quire.it.counter;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.AutumnZone;
import io.quire.it.rig.Await;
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
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Counters answer a filter only where that gives what MySQL would find in the rows. */
class CountByIT {
  private static final int ROWS = 2400;
  private static final int ORDERS = 16_000;

  /** The orders reach over the end of summer time, and into November. */
  private static final long OCTOBER_20 = 1_729_382_400;

  private static final String COUNT = "SELECT COUNT(*) FROM t WHERE ";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    Servers.shared().all().forEach(AutumnZone::addTo);
    deployment =
        new Deployment(
                "count_by",
                eightTables("t", "mod", "id", "count_by: [c, deleted]")
                    + """
                    orders:
                      method: mod
                      shard_key: id
                      physical: [s0.orders_0, s1.orders_1]
                      count_by: [status, merchant]
                      sort_by: [id, amount]
                    """)
            .withoutTls()
            .serve();
  }

  /** A type, its values, the filters that counters answer, and those that must be scanned. */
  static Stream<Arguments> types() {
    return Stream.of(
        Arguments.of(
            "VARCHAR(300) COLLATE " + noPadCollation(),
            "'paid' | 'PAID' | 'paid ' | 'päid' | '' | '7' | '7.0' | 'N' | 'a,b' | '😀'",
            "c = 'Paid' | 'paid ' = c | c IN ('', 'n', 'a,b') | c = '7' | c <=> '😀' | c = 'none'"
                + " | c = 'paid' AND c = 'PAID' | t.c = 'n' OR c IS NULL AND deleted = TRUE"
                + " | NOT c = 'paid' | c <> 'Paid' | c NOT IN ('', 'n') | c IS NOT NULL"
                + " | NOT (c <=> 'paid' AND deleted != 1)",
            "c = 7 | c IN ('paid', 7) | c = BINARY 'paid' | c = 'paid' COLLATE utf8mb4_bin"
                + " | c = NULL | c <=> NULL | c NOT IN ('n', NULL) | c > 'p'  | c = X'37' | c = 'n' OR id = 3"),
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
            "c = 'PAID' | c = 2 | c IN (0, 1) | c = '' | c IN ('it''s', 'other') | c <> 'new'",
            "c = '2' | c = '1' | c IN (1, 'paid') | c > 1"),
        Arguments.of("SET('a', 'b')", "'' | 'a' | 'b,a'", "c = 3 | c IN (0, 1)", "c = 'b,a'"),
        Arguments.of(
            "BIGINT UNSIGNED ZEROFILL",
            "0 | 7 | 18446744073709551615 | 18446744073709551614",
            "c = 7 | c = '7' | c IN (0, 8) | c BETWEEN 1 AND 9 | c > 0 | c NOT BETWEEN 1 AND 9",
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
    return isMariaDb() ? "utf8mb4_unicode_nopad_ci" : "utf8mb4_0900_ai_ci";
  }

  private static boolean isMariaDb() {
    try (Client server = Servers.shared().oracle().connect("")) {
      return server.column("SELECT VERSION()").get(0).contains("MariaDB");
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
            "(@, id) < ('2024-02-01', 900)",
            "NOT (@ < '2024-02-01')",
            "@ IS NOT NULL",
            "YEAR(@) = 2024",
            "EXTRACT(YEAR FROM @) BETWEEN 2023 AND '2024'")) {
      String filter = range.replace("@", "create_time");
      agree(filter, true);
      agree("c IN (0, 2) AND deleted = 0 AND " + filter, true);
    }
    for (String range :
        List.of(
            "DATE(@) >= '2024-02-01'",
            "DATE(@) > '2024-01-31'",
            "DATE(@) <= '2024-01-31'",
            "'2024-02-01 00:00:00' > CAST(@ AS DATE)",
            "DATE(@) = '2024-01-20'",
            "c <> 1 AND DATE(@) BETWEEN '2024-01-10' AND DATE '2024-02-10'")) {
      agree(range.replace("@", "create_time"), type.startsWith("TIMESTAMP") || !isMariaDb());
    }
    for (String unit :
        List.of("DATE(@)", "YEAR(@), MONTH(@)", "DATE_FORMAT(@, '%Y-%m-%d %H'), c", "WEEKDAY(@)")) {
      groupsAgree(
          "SELECT #, COUNT(*) FROM t GROUP BY #".replace("#", unit).replace("@", "create_time"),
          true);
    }
    for (String range :
        List.of(
            "@ BETWEEN '2024-02-01' AND '2024-01-01'",
            "@ > 20240120",
            "@ > '2024-01-20 10:00:07.12345'",
            "@ >= '0000-00-00'",
            "DATE(@) >= '2024-01-20 10:00:00'",
            "DATE(@) <> '2024-01-20'",
            "YEAR(@) = 24",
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
    agree(
        "DATE(create_time) >= CURDATE() - INTERVAL 1 YEAR",
        !isMariaDb() || !type.equals("DATETIME"));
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
  void longValuesAreKeptWhole() {
    create("DATETIME", "TEXT");
    twin.fill("t", ROWS, i -> row(i, time(i), "'a'"));
    String start = "'a" + " ".repeat(1400);
    twin.agree("UPDATE t SET c = CONCAT(" + start + "', id % 2) WHERE id < 32");
    agree("c = " + start + "1'", true);
    shards.awaitFolding();
    agree("c = " + start + "1'", true);
    agree("deleted = 1", true);
    groupsAgree("SELECT c, COUNT(*) FROM t GROUP BY c", true);
    twin.agree("DELETE FROM t WHERE id < 32");
    agree("deleted = 1", true);
  }

  @Test
  void hugeValuesGetNoGroupsAndAreCountedFromTheRows() {
    create("DATETIME", "MEDIUMTEXT COLLATE utf8mb4_general_ci");
    twin.fill("t", 8 * 520, i -> row(8 * i, time(900L * i), i % 4 == 0 ? "'b'" : "'a'"));
    for (String write :
        List.of(
            "UPDATE t SET c = REPEAT('x', 1000000) WHERE id = 80",
            "UPDATE t SET c = CONCAT('A', SPACE(1000000)) WHERE id = 160",
            "recount",
            "UPDATE t SET c = 'a' WHERE id IN (80, 160)")) {
      if (write.equals("recount")) {
        assertThat(deployment.command("recount", "t", "--rest", "0")).doesNotContain("repaired");
      } else {
        twin.agree(write);
      }
      shards.awaitFolding();
      for (String filter : List.of("c = 'a'", "c = 'b'", "c <> 'b'", "deleted = 0")) {
        twin.agree(COUNT + filter, COUNT + filter + " AND create_time > '2024-01-01 01:00:00'");
      }
      assertThat(shards.s0().number("SELECT COUNT(*) FROM _quire_groups_t_0 WHERE LENGTH(c) > 1"))
          .isZero();
    }
  }

  @Test
  void aSpellingThatNoRowHasAnyMoreDoesNotStandForItsGroup() {
    create("DATETIME", "VARCHAR(9) COLLATE " + noPadCollation());
    twin.fill("t", 48, i -> row(i, time(i), List.of("'PAID'", "'paid'", "'Paid'").get(i % 3)));
    shards.awaitFolding();
    twin.agree("DELETE FROM t WHERE id % 3 < 2");
    groupsAgree("SELECT c, COUNT(*) FROM t GROUP BY c", true);
    shards.awaitFolding();
    groupsAgree("SELECT c, COUNT(*) FROM t GROUP BY c", true);
    groupsAgree("SELECT c, COUNT(*) FROM t WHERE create_time >= '2023-01-01' GROUP BY c", true);
  }

  @Test
  void aColumnWithManyValuesSlowsNoOtherCount() {
    create("DATETIME", "INT");
    twin.fill("t", ROWS, i -> row(i, time(i), "" + i));
    shards.awaitFolding();
    agree("deleted = 0", true);
    agree("c IN (5, 6)", true);
    readsFewerThan(400, COUNT + "deleted = 0");
  }

  /** One merchant has half of the orders, and 3,000 share the rest. */
  private void createOrders(String timeType) {
    twin.create(
        "orders",
        "id BIGINT AUTO_INCREMENT PRIMARY KEY, create_time %s, status TINYINT NOT NULL, merchant INT NOT NULL,"
                .formatted(timeType)
            + " amount DECIMAL(8, 2), KEY (create_time, id), KEY (amount, id), KEY (merchant, create_time, id)");
    twin.fill(
        "orders",
        ORDERS,
        i ->
            "%d, FROM_UNIXTIME(%d), %d, %d, %s"
                .formatted(
                    i + 1,
                    OCTOBER_20 + 75L * i,
                    scatter(i, 5),
                    i % 4 < 2 ? 7 : 10 + scatter(i, 3000),
                    i % 5 == 0 ? "NULL" : i % 5 < 3 ? "9.99" : scatter(i, 5000) + ".25"));
    shards.awaitFolding();
    // These may leave deltas.
    twin.agree(
        "DELETE FROM orders WHERE id % 400 = 0",
        "UPDATE orders SET status = 4, create_time = create_time - INTERVAL 3 DAY WHERE id % 401 = 0");
  }

  @Test
  void countsReadFewRowsWhateverTheTenantOrRange() {
    createOrders("DATETIME NOT NULL");
    for (String filter :
        List.of(
            "status <> 4",
            "status NOT IN (1, 2)",
            "merchant = 7",
            "merchant = 7 AND status != 0",
            "merchant = 71",
            "merchant IN (71, 72) AND status < 3",
            "merchant = 71 AND create_time > '2024-10-22'",
            "merchant = 7 AND status = 1 AND create_time > '2024-10-22 10:11:12'",
            "YEAR(create_time) = 2024",
            "id > 3000",
            "id BETWEEN 10 AND 20",
            "status = 2 AND id BETWEEN '1000' AND 15000",
            "amount >= 9.99",
            "amount < 4000",
            "amount > 9.99 OR amount = 9.99 AND id > 8000",
            "amount <= 9.99 AND (amount < 9.99 OR id < 8000)",
            "(amount, id) <= (9.99, 8001)")) {
      readsFewerThan(1_000, "SELECT COUNT(*) FROM orders WHERE " + filter);
    }
    readsFewerThan(
        isMariaDb() ? 2 * ORDERS : 1_000,
        "SELECT COUNT(*) FROM orders WHERE DATE(create_time) >= '2024-10-24'");
    for (String filter :
        List.of(
            "merchant <> 7",
            "merchant IN (7, 71)",
            "merchant = 7 OR status = 1",
            "amount > 9.995")) {
      twin.agree("SELECT COUNT(*) FROM orders WHERE " + filter);
    }
    twin.agree("SELECT merchant, COUNT(*) FROM orders GROUP BY merchant");
    readsFewerThan(1_000, "SELECT status, COUNT(*) FROM orders WHERE merchant = 7 GROUP BY status");
    readsFewerThan(1_000, "SELECT status, COUNT(*) FROM orders WHERE amount > 10 GROUP BY status");
  }

  @Test
  void rowsOfATenantThatCancelOutStillMoveInItsTrees() {
    createOrders("DATETIME NOT NULL");
    String insert = "INSERT INTO %s VALUES (20000, '2024-10-30', 9, 7, 1)";
    twin.oracle().run(insert.formatted("orders"));
    // As the trigger writes it for a writer who has turned the log off. It is never folded.
    shards
        .s0()
        .run(
            "BEGIN",
            insert.formatted("orders_0"),
            "UPDATE _quire_counter_orders_0 SET _quire_kind = 127 WHERE id = 20000",
            "COMMIT");
    twin.agree("UPDATE orders SET create_time = '2024-10-22' WHERE id = 20000");
    Await.until(
        "the update is folded",
        () ->
            shards.s0().number("SELECT COUNT(*) FROM _quire_counter_orders_0 WHERE id = 20000")
                == 1);
    String filter = " FROM orders WHERE merchant = 7 AND status = 9";
    String[] queries = {
      "SELECT COUNT(*)" + filter + " AND create_time > '2024-10-26'",
      "SELECT COUNT(*)" + filter + " AND create_time < '2024-10-26'",
      "SELECT MONTH(create_time), COUNT(*)" + filter + " AND create_time < '2024-10-26' GROUP BY 1"
    };
    twin.agree(queries);
    assertThat(deployment.command("recount", "orders", "--rest", "0")).doesNotContain("repaired");
    twin.agree(queries);
  }

  @ParameterizedTest
  @CsvSource({"DATETIME(6), +00:00", "TIMESTAMP NULL, " + AutumnZone.NAME})
  void countsByTheCalendarReadOnlyTheEndsOfPeriods(String type, String zone) {
    createOrders(type);
    twin.agree("SET time_zone = '" + zone + "'");
    for (String query :
        List.of(
            "SELECT DATE(@) AS d, COUNT(*) FROM orders GROUP BY d ORDER BY d",
            "SELECT YEAR(@), MONTH(@), COUNT(*) FROM orders WHERE status <> 4 GROUP BY 1, 2",
            "SELECT EXTRACT(YEAR_MONTH FROM @) m, status, COUNT(*) FROM orders GROUP BY m, status WITH ROLLUP",
            "SELECT DATE_FORMAT(@, '%d.%m.') d, COUNT(*) n FROM orders WHERE merchant = 7 AND @ >= '2024-10-22 10:11:12'"
                + " GROUP BY d HAVING n > 100 ORDER BY n DESC, d LIMIT 1, 5",
            "SELECT DATE(@), COUNT(*) FROM orders WHERE merchant = 71 GROUP BY 1",
            "SELECT CAST(DATE_FORMAT(orders.@, '%Y-%m-01 00:00:00') AS DATETIME), COUNT(1) FROM orders GROUP BY 1",
            "SELECT CAST(DATE_FORMAT(DATE_SUB(@, INTERVAL WEEKDAY(@) DAY), '%Y-%m-%d 00:00:00') AS DATETIME),"
                + " COUNT(*) FROM orders GROUP BY 1")) {
      readsFewerThan(ORDERS / 4, query.replace("@", "create_time"));
    }
    String hours = "SELECT DATE(@), HOUR(@), COUNT(*) FROM orders GROUP BY 1, 2";
    readsFewerThan(ORDERS / 2, hours.replace("@", "create_time"));
    String converted =
        "SELECT DATE(CONVERT_TZ(@, '+00:00', '"
            + AutumnZone.NAME
            + "')), COUNT(*) FROM orders GROUP BY 1";
    groupsAgree(converted.replace("@", "create_time"), type.startsWith("DATETIME"));
    twin.agree("SET time_zone = '+05:45'");
    groupsAgree(hours.replace("@", "create_time"), true);
    for (String query :
        List.of(
            "SELECT DATE_FORMAT(@, '%d %H:%i'), COUNT(*) FROM orders WHERE @ < '2024-10-21' GROUP BY 1",
            "SELECT DATE(@ + INTERVAL 1 MINUTE), COUNT(*) FROM orders GROUP BY 1",
            "SELECT DATE(@), COUNT(*), MIN(@) FROM orders GROUP BY 1",
            "SELECT DATE(@), COUNT(*) FROM orders WHERE amount > 10 GROUP BY 1")) {
      groupsAgree(query.replace("@", "create_time"), false);
    }
  }

  @Test
  void aTransactionThatHasOnlyInsertedUsesTheCounters() {
    twin.create(
        "t",
        "id INT AUTO_INCREMENT PRIMARY KEY, create_time DATETIME, c INT, deleted INT, KEY (create_time, id)");
    twin.fill("t", ROWS, i -> row(i + 1, time(900L * i), "" + i % 3));
    String insert = "INSERT INTO t VALUES (%s, '2024-01-09', 1, 0)";
    twin.agree(
        "BEGIN",
        insert.formatted(9001),
        "INSERT IGNORE INTO t VALUES (1, NULL, 1, 0), (9002, NULL, 1, 0)");
    agree("c = 1", true);
    twin.agree("SAVEPOINT s");
    twin.gateway().run(insert.formatted("NULL"));
    twin.oracle().run(insert.formatted("NULL"));
    countAgrees("c = 1 AND create_time > '2024-01-05'", true);
    twin.agree("ROLLBACK TO s");
    agree("c = 1 AND create_time > '2024-01-05'", true);
    twin.agree("ROLLBACK");

    // Each of these takes the place of a row that only the snapshot still has.
    int id = 10;
    for (String write :
        List.of(
            insert,
            insert.replace("INSERT", "REPLACE"),
            insert + " ON DUPLICATE KEY UPDATE deleted = 1")) {
      twin.agree("BEGIN", COUNT + "c = 1");
      try (Twin other = deployment.twin()) {
        other.agree("DELETE FROM t WHERE id = " + ++id);
      }
      twin.agree(write.formatted(id), "SELECT COUNT(*) FROM t");
      agree("c = 1", false);
      twin.agree("ROLLBACK");
    }
  }

  @Test
  void maxJoinSizeRefusesNoCountForWhatItsCountersHold() {
    create("DATETIME", "INT");
    twin.fill("t", 80, i -> row(i, time(900L * i), "" + i % 3));
    twin.agree("SET max_join_size = 10");
    twin.agree(
        COUNT + "create_time > '2030-01-01'",
        COUNT + "create_time > '2030-01-01' AND c = 1",
        "SELECT c, COUNT(*) FROM t WHERE create_time > '2030-01-01' GROUP BY c");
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
        direct.s0().run("UPDATE _quire_groups_t_0 SET _quire_rows = _quire_rows + 5 WHERE c = 1");
        assertThat(own.command("recount")).contains("repaired").doesNotContain("count_by");
        agree(after, "c = 1", true);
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

  /** Folding reads rows too, so the least of a few runs counts. */
  private void readsFewerThan(int rows, String query) {
    Answer expected = twin.oracle().answer(query);
    assertThat(expected).as(query).isInstanceOf(Answer.Rows.class);
    Runnable run = () -> Twin.assertSame(query, twin.gateway().answer(query), expected);
    long least = shards.rowsReadBy(run);
    for (int again = 0; again < 5 && least >= rows; again++) {
      shards.awaitFolding();
      least = Math.min(least, shards.rowsReadBy(run));
    }
    assertThat(least).as(query).isLessThan(rows);
  }

  private void countAgrees(String filter, boolean counted) {
    countAgrees(twin, filter, counted);
  }

  private static void countAgrees(Twin twin, String filter, boolean counted) {
    twin.agree(COUNT + filter);
    assertThat(twin.gateway().plan(COUNT + filter).contains("CounterCount"))
        .as("counters answer %s", filter)
        .isEqualTo(counted);
  }

  private static void agree(Twin twin, String filter, boolean counted) {
    countAgrees(twin, filter, counted);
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
