package io.quire.it.console;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Browser;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.EveryType;
import io.quire.it.rig.Gateways;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.vertx.core.json.JsonObject;
import java.io.IOException;
import java.time.LocalDateTime;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.openqa.selenium.Keys;

/** The console in a real browser. It leaves screenshots among the logs. */
class ConsoleIT {
  private static final int ROWS = 3010;
  private static final String SCRIPT = "<script>window.ran = true</script>";
  private static final String IMAGE = "<img src=x onerror=window.ran=true>";

  private static Deployment deployment;
  private static Gateways gateways;
  private static Twin twin;
  private static AdminClient admin;
  private static String bearer;
  private static Browser browser;

  @BeforeAll
  static void start() {
    deployment =
        new Deployment(
            "console",
            Deployment.eightTables("orders", "mod", "user_id", "page_key: [create_time, id]")
                + Deployment.eightTables("times", "mod", "id", "page_key: [at, id]")
                + Deployment.eightTables("odd", "mod", "id", "counter: false"));
    gateways = new Gateways(deployment, 2, "\nslow_millis: 200\n");
    twin = deployment.serve().twin();
    twin.agree("SET sql_mode = '', time_zone = '+00:00'");
    twin.create(
        "orders",
        "id INT PRIMARY KEY, user_id INT NOT NULL, create_time DATETIME NOT NULL, note VARCHAR(99),"
            + " KEY (create_time, id)");
    List<String> notes = List.of("NULL", "'" + SCRIPT + "'", "'" + IMAGE + "'", "'快递 &amp;  😀'");
    twin.fill(
        "orders",
        ROWS,
        i ->
            "%d, %d, '%s', %s"
                .formatted(
                    i + 1,
                    i % 5 == 0 ? 3 : i,
                    LocalDateTime.of(2025, 1, 1, 0, 0).plusMinutes(i * i / 60),
                    notes.get(i % notes.size())));
    twin.create(
        "odd", EveryType.definition() + ", `" + IMAGE + "` LONGTEXT, `a``b` LONGBLOB, place POINT");
    admin = AdminClient.of(deployment);
    bearer = admin.bearer("report", "secret");
    browser = new Browser();
  }

  @AfterAll
  static void stop() throws IOException {
    twin.close();
    gateways.close();
    if (browser != null) {
      browser.close();
    }
  }

  @AfterEach
  void ranNothingAndLoadedNothingFromElsewhere() {
    assertThat(browser.run("return window.ran")).isNull();
    assertThat(
            browser.strings(
                "return performance.getEntriesByType('resource').map(each => each.name)"))
        .allMatch(address -> address.startsWith(admin.url()));
    assertThat(browser.complaints()).allMatch(line -> line.contains("status of 40"));
  }

  @Test
  void asksForALoginAndForgetsItAtLogout() {
    logIn("#overview", "wrong");
    browser.awaitText("#login-trouble", "Access denied for user 'app'");
    browser.photograph("console-login", 390);
    assertThat(browser.texts("main")).isEmpty();
    browser.type("#password", "s3cret pass", Keys.ENTER);
    browser.awaitText("#database", "console");
    String token = "Bearer " + browser.run("return sessionStorage.getItem('quire-token')");
    assertThat(admin.send("GET", "api/gateway", token).json().getString("user")).isEqualTo("app");
    browser.find("#logout").click();
    browser.awaitText("#login", "Log in");
    assertThat(admin.send("GET", "api/gateway", token).status()).isEqualTo(401);
  }

  @Test
  void jumpsToAnyPageAndShowsMarkupAsText() {
    logIn("#tables?table=orders", "s3cret pass");
    assertPage("create_time, id", 1);
    assertThat(browser.texts("#rows td")).contains(SCRIPT, IMAGE);
    assertThat(browser.texts("#figures").get(0))
        .matches("3,010 rows, counted in .* ms\\. This page took .* ms\\.");
    browser.type("#page", "117", Keys.ENTER);
    assertPage("create_time, id", 117);
    assertThat(browser.texts("#plan").get(0)).startsWith("TwoPhasePage");
    browser.awaitText("#timeline-note", "create_time by day");
    try (Shards shards = deployment.shards()) {
      assertThat(browser.texts("#parts .size"))
          .isEqualTo(shards.sizes("orders", "TRUE").stream().map(String::valueOf).toList());
    }
    assertThat(browser.run("return document.querySelectorAll('#parts .heavy').length"))
        .isEqualTo(1L);
    assertFitsWideAndNarrow("tables");
    browser.find("#previous").click();
    assertPage("create_time, id", 116);
    browser.type("#page", "999,999", Keys.ENTER);
    assertPage("create_time, id", 151);
    browser.find("#descending").click();
    assertPage("create_time DESC, id DESC", 1);
    browser.type("#page", "1 OR 1", Keys.ENTER);
    browser.awaitText("#page-trouble", "A page is a whole number");
    assertThat(browser.texts("#rows td")).isEmpty();
  }

  @Test
  void showsEveryTypeAndCutsLongValues() {
    twin.fill(
        "odd",
        EveryType.ROWS,
        i -> EveryType.row(i) + ", REPEAT('😀', 500000), REPEAT('a', 2000000), NULL");
    logIn("#tables?table=orders", "s3cret pass");
    browser.awaitText("#figures", "3,010 rows");
    browser.find("option[value=odd]").click();
    browser.awaitText("#figures", EveryType.ROWS + " rows");
    assertThat(browser.texts("#rows th")).contains(IMAGE, "a`b");
    assertThat(browser.texts("#rows td"))
        .contains("18446744073709551615", "😀".repeat(200) + "…", "0x" + "61".repeat(99) + "…");
    browser.awaitText("#skew", "InnoDB's estimate");
    browser.awaitText("#timeline-note", "needs counters");
    assertFitsWideAndNarrow("odd");
  }

  @Test
  void showsMembersServersTrafficAndSlowStatements() {
    logIn("#overview", "s3cret pass");
    browser.awaitText("#members td", "127.0.0.1:" + deployment.gateway().port() + " (this one)");
    twin.gateway().run("SELECT SLEEP(0.25) AS `" + SCRIPT + "`, 'private'");
    browser.awaitText("#slow code", "SELECT SLEEP(?) AS `" + SCRIPT + "`, ?");
    assertThat(browser.texts("#members .good")).containsExactly("serving");
    Await.until("both servers are up", () -> browser.texts("#servers .good").size() == 2);
    assertThat(browser.texts("#servers td")).contains("home, s0", "s1");
    Await.until(
        "the charts show a rate and a latency",
        () -> {
          twin.gateway().run("SELECT COUNT(*) FROM orders");
          return List.of("#rate", "#latency").stream()
              .allMatch(chart -> browser.texts(chart + " .u-value").get(1).matches(".*[1-9].*"));
        });
    assertFitsWideAndNarrow("overview");
  }

  @Test
  @LongRun
  void followsAMemberAsItJoinsAndLeaves() {
    logIn("#overview", "s3cret pass");
    browser.awaitText("#members .bad", "absent");
    Deployment other = gateways.get(1).serve();
    try (Client client = other.connect()) {
      client.run("DO 1");
      Await.until(
          "the other gateway shows with its client",
          () ->
              browser.texts("#members tbody tr").stream()
                  .anyMatch(
                      row ->
                          row.matches(
                              "serving127.0.0.1:" + other.gateway().port() + "127.0.0.1:\\d+1")));
      assertThat(browser.texts("#members .good")).hasSize(2);
      assertThat(admin.metric("quire_cluster_members")).isEqualTo(2);
    } finally {
      other.stop();
    }
    browser.awaitText("#members .bad", "absent");
    assertThat(browser.texts("#members .good")).hasSize(1);
  }

  @Test
  void rowsOverTimeAreThoseThatOneMySqlCounts() {
    assertTimeline("DATETIME", 20, "hour", "%Y-%m-%d %H:00");
    assertTimeline("TIMESTAMP NULL", 500, "day", "%Y-%m-%d");
    assertTimeline("DATE", 3000, "month", "%Y-%m-01");
  }

  private static void assertTimeline(String type, int minutesApart, String unit, String format) {
    twin.create("times", "id INT PRIMARY KEY, at " + type + ", KEY (at, id)");
    twin.fill(
        "times", 500, i -> "%d, '2024-02-25' + INTERVAL %d MINUTE".formatted(i, i * minutesApart));
    try (Shards shards = deployment.shards()) {
      shards.awaitFolding();
    }
    twin.agree(
        "DELETE FROM times WHERE id BETWEEN 100 AND 120", "INSERT INTO times VALUES (900, NULL)");
    if (!type.startsWith("TIMESTAMP")) {
      twin.agree("INSERT INTO times VALUES (901, '0000-00-00'), (902, '2024-00-15')");
    }
    JsonObject timeline =
        admin.send("GET", "api/census?table=times", bearer).json().getJsonObject("timeline");
    assertThat(timeline.getString("unit")).isEqualTo(unit);
    assertThat(timeline.getLong("undated"))
        .isEqualTo(twin.oracle().number("SELECT COUNT(*) FROM times WHERE id >= 900"));
    assertThat(
            IntStream.range(0, timeline.getJsonArray("rows").size())
                .mapToObj(
                    i ->
                        timeline.getJsonArray("starts").getLong(i)
                            + " "
                            + timeline.getJsonArray("rows").getLong(i)))
        .isEqualTo(
            twin.oracle()
                .column(
                    "SELECT CONCAT(start, ' ', COUNT(*)) FROM (SELECT FLOOR(UNIX_TIMESTAMP(DATE_FORMAT(at, '"
                        + format
                        + "'))) AS start FROM times WHERE id < 900) AS t GROUP BY start ORDER BY start"));
  }

  private static void logIn(String view, String password) {
    browser.open(admin.url() + "icon.svg");
    browser.run("sessionStorage.clear()");
    browser.open(admin.url() + view);
    browser.type("#user", "app");
    browser.type("#password", password, Keys.ENTER);
  }

  private static void assertPage(String order, int page) {
    int offset = (page - 1) * 20;
    browser.awaitText("#sql", "LIMIT " + offset + ", 20");
    assertThat(browser.texts("#rows td"))
        .isEqualTo(
            twin
                .oracle()
                .rows("SELECT * FROM orders ORDER BY " + order + " LIMIT " + offset + ", 20")
                .stream()
                .flatMap(List::stream)
                .map(value -> value.equals(Answer.NULL) ? "NULL" : value)
                .toList());
  }

  private static void assertFitsWideAndNarrow(String name) {
    for (int width : List.of(390, 1280)) {
      browser.photograph("console-" + name + "-" + width, width);
      assertThat((Long) browser.run("return document.documentElement.scrollWidth"))
          .isLessThanOrEqualTo(width);
    }
  }
}
