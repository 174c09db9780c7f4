package io.quire.it.page;

import static io.quire.it.rig.AutumnZone.CLOCKS_GO_BACK;
import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AutumnZone;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Pages;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Page keys whose values are hard to put in buckets, or to write back into a query. */
class PageKeyIT {
  private static final int ROWS = 8000;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    Servers.shared().all().forEach(AutumnZone::addTo);
    deployment =
        new Deployment(
                "page_key",
                eightTables("t", "hash", "k")
                    + eightTables("scored", "hash", "k", "page_key: [score, id]"))
            .withoutTls();
    deployment.serve();
  }

  private void load(String timeType, IntFunction<String> time) {
    twin.create(
        "t",
        "id BIGINT PRIMARY KEY, k INT, create_time %s NULL, KEY (create_time, id)"
            .formatted(timeType));
    twin.fill("t", ROWS, i -> i + ", " + scatter(i, 9) * scatter(i, 4) + ", " + time.apply(i));
  }

  private void pagesAgree() {
    Pages.agree(twin, "SELECT * FROM t", "create_time", "id");
    twin.agree("SELECT COUNT(*), COUNT(create_time) FROM t");
  }

  @ParameterizedTest
  @ValueSource(strings = {"DATE", "DATETIME", "TIMESTAMP"})
  void timesOfEachTypeWithNulls(String type) {
    load(type, i -> i % 5 == 0 ? "NULL" : time(3600L * scatter(i, 20_000)));
    pagesAgree();
  }

  @ParameterizedTest
  @ValueSource(strings = {"DATETIME(6)", "TIMESTAMP(3)"})
  void fractionsOnBothSidesOfAnHour(String type) {
    load(type, i -> time(3599) + " + INTERVAL " + 999 * scatter(i, 2000) + " MICROSECOND");
    pagesAgree();
  }

  @ParameterizedTest
  @ValueSource(strings = {"DATE", "DATETIME"})
  void zeroAndImpossibleDatesSortAmongRealOnes(String type) {
    List<String> dates =
        List.of(
            "0000-00-00",
            "0000-01-01",
            "0001-01-01",
            "2019-12-31",
            "2020-00-00",
            "2020-00-15",
            "2020-01-00",
            "2020-01-01",
            "2020-02-29",
            "2020-02-31",
            "2020-03-01",
            "9999-12-31");
    twin.agree("SET sql_mode = 'ALLOW_INVALID_DATES'");
    load(
        type,
        i ->
            i % 13 == 0
                ? "NULL"
                : "'%s %02d:00:00'".formatted(dates.get(scatter(i, dates.size())), i % 3 * 11));
    pagesAgree();
    // A strict reader may not write such dates, yet must be able to page past them.
    twin.agree("SET sql_mode = DEFAULT");
    pagesAgree();
    for (String filter : List.of("", " WHERE k + 1 > 0")) {
      twin.agree(
          "SELECT YEAR(create_time) AS y, MONTH(create_time) AS m, COUNT(*) FROM t%s GROUP BY y, m"
              .formatted(filter));
    }
  }

  @Test
  void zeroTimestampsComeBetweenNullAndTheEpoch() {
    List<String> times =
        List.of("NULL", "'0000-00-00 00:00:00'", "'1970-01-01 00:00:01'", "'2038-01-19 03:14:07'");
    twin.agree("SET sql_mode = ''");
    load("TIMESTAMP", i -> times.get(scatter(i, times.size())));
    twin.agree("SET sql_mode = DEFAULT");
    pagesAgree();
    twin.agree("SET time_zone = '-08:00'");
    pagesAgree();
  }

  @Test
  void timestampsWrittenAndReadInDifferentZones() {
    twin.agree("SET time_zone = '+05:45'");
    load("TIMESTAMP", i -> time(60L * scatter(i, 3000)));
    twin.agree("SET time_zone = '-03:30'", "DELETE FROM t WHERE id % 4 = 0");
    twin.agree("UPDATE t SET create_time = '2024-01-01 12:10:00' WHERE id % 4 = 1");
    for (String zone : List.of("+00:00", "+13:00", "-03:30")) {
      twin.agree("SET time_zone = '" + zone + "'");
      pagesAgree();
      Pages.agree(
          twin, "SELECT * FROM t WHERE create_time > '2024-01-01 09:20'", "create_time", "id");
    }
  }

  @Test
  void timestampsInTheHourThatHappensTwice() {
    load("TIMESTAMP", i -> "FROM_UNIXTIME(" + (CLOCKS_GO_BACK - 4000 + scatter(i, 8000)) + ")");
    twin.agree("SET time_zone = 'Test/Autumn'");
    pagesAgree();
    Pages.agree(twin, "SELECT * FROM t WHERE id % 3 > 0", "create_time", "id");
    twin.agree(
        "SELECT * FROM t WHERE (create_time, id) < ('2024-10-27 02:30:00', 0) ORDER BY create_time DESC, id DESC LIMIT 9",
        "SELECT * FROM t WHERE (create_time, id) > ('2024-10-27 02:30:00', 0) ORDER BY create_time, id LIMIT 9");
    String since = "SELECT COUNT(*) FROM t WHERE create_time >= ";
    twin.agree(since + "'2024-10-26 20:00:00'", since + "'2024-10-27 09:00:00'");
    assertThat(twin.gateway().plan(since + "'2024-10-26 20:00:00'")).contains("CounterCount");
    assertThat(twin.gateway().plan(since + "'2024-10-27 02:30:00'")).doesNotContain("CounterCount");
    twin.agree("SELECT * FROM t ORDER BY create_time, k, id", "DELETE FROM t WHERE id % 2 = 0");
    pagesAgree();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "VARCHAR(20)",
        "VARCHAR(20) COLLATE utf8mb4_bin",
        "VARCHAR(20) CHARACTER SET latin1",
        "VARBINARY(20)"
      })
  void stringIdsBreakTiesByTheirCollation(String type) {
    List<String> starts = List.of("a", "B", "é", "Z", "o''", "\\\\", "_", "Å", " ");
    twin.create(
        "t", "id " + type + " PRIMARY KEY, k INT, create_time DATETIME, KEY (create_time, id)");
    twin.fill(
        "t",
        ROWS,
        i -> "'%s%d', %d, %s".formatted(starts.get(scatter(i, 9)), i, scatter(i, 5), time(i % 2)));
    pagesAgree();
    twin.agree("SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'");
    pagesAgree();
  }

  @Test
  void idsBeyondTheRangeOfALong() {
    twin.create(
        "t", "id BIGINT UNSIGNED PRIMARY KEY, k INT, create_time DATETIME, KEY (create_time, id)");
    twin.fill(
        "t",
        ROWS,
        i ->
            Long.toUnsignedString(Long.MAX_VALUE - ROWS / 2 + i)
                + ", "
                + scatter(i, 5)
                + ", "
                + time(0));
    pagesAgree();
  }

  @ParameterizedTest
  @ValueSource(strings = {"BIGINT", "DECIMAL(12,3)", "DOUBLE", "FLOAT", "VARCHAR(20)"})
  void pageKeysThatAreNotTimes(String type) {
    twin.create("scored", "id INT PRIMARY KEY, k INT, score " + type + ", KEY (score, id)");
    twin.fill(
        "scored",
        ROWS,
        i ->
            i
                + ", "
                + scatter(i, 20)
                + ", "
                + (i % 9 == 0 ? "NULL" : (scatter(i, 999) - 500) * 3701 + " / 7"));
    Pages.agree(twin, "SELECT * FROM scored", "score", "id");
    twin.agree("SELECT COUNT(*) FROM scored");
  }
}
