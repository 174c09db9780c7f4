package io.quire.it.console;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AdminClient;
import io.quire.it.rig.AdminClient.Reply;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.router.metadata.NamedLock;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** The health check, the metrics, the log and the console's logins. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class AdminPortIT {
  private static final Reply SERVING = new Reply(200, "serving");

  private static Relay first;
  private static Relay second;
  private static Deployment deployment;
  private static AdminClient admin;
  private static Client client;

  @BeforeAll
  static void start() {
    first = new Relay(Servers.shared().first());
    second = new Relay(Servers.shared().second());
    deployment =
        new Deployment(
            "watched", Deployment.eightTables("t", "mod", "id"), first.server(), second.server());
    deployment.setMap(deployment.map() + "\nslow_millis: 200\nlimits: { login_failures: 3 }\n");
    client = deployment.serve().connect();
    admin = AdminClient.of(deployment);
    client.run("CREATE TABLE t (id INT PRIMARY KEY, n INT)");
    client.fill("t", 100, i -> i + ", 0");
  }

  @AfterAll
  static void stop() throws IOException {
    client.close();
    deployment.close();
    first.close();
    second.close();
  }

  @Test
  @Order(1)
  void aGatewayAtEaseLogsItsStartAndSlowStatementsWithoutValues() {
    client.failure("SELECT nothing FROM t");
    client.run("SELECT SLEEP(0.25), 'private' /* hidden */");
    assertThat(client.rows("SHOW QUIRE SLOW").get(0)).contains("app", "Home", "SELECT SLEEP(?), ?");
    assertThat(deployment.process().log().lines())
        .anyMatch(line -> line.endsWith("user app, Home, 1 rows: SELECT SLEEP(?), ?"))
        .filteredOn(line -> !line.contains("INFO Slow statement"))
        .singleElement()
        .asString()
        .contains("INFO Serving watched on 127.0.0.1:" + deployment.gateway().port());
  }

  @Test
  void countsStatementsAndRows() {
    String[] merged = {"kind=\"select\"", "strategy=\"Merge\""};
    List<Double> before;
    // Otherwise the driver asks for a row of its own before each write.
    try (Client quiet = deployment.connect("useLocalSessionState=true")) {
      before = figures(merged);
      quiet.run("SELECT * FROM t ORDER BY n, id LIMIT 5", "UPDATE t SET n = n + 1 WHERE id < 3");
      quiet.failure("INSERT INTO t VALUES (1, 0)");
    }
    List<Double> after = figures(merged);
    assertThat(IntStream.range(0, 4).mapToObj(i -> after.get(i) - before.get(i)))
        .containsExactly(1.0, 5.0, 3.0, 1.0);
    assertThat(after.get(4) - before.get(4)).as("rows read").isGreaterThanOrEqualTo(40);
    assertThat(admin.metric("quire_pool_open", "server=\"127.0.0.1:" + second.server().port()))
        .isPositive();
    assertThat(admin.metric("quire_transactions_cross_server_total")).isPositive();
    assertThat(admin.metric("quire_clients")).isPositive();
    assertThat(admin.metric("jvm_memory_used_bytes")).isPositive();
  }

  private static List<Double> figures(String[] labels) {
    return List.of(
        admin.metric("quire_statement_seconds_count", labels),
        admin.metric("quire_rows_returned_total"),
        admin.metric("quire_rows_changed_total"),
        admin.metric("quire_statement_errors_total", "kind=\"insert\""),
        admin.metric("quire_rows_read_total"));
  }

  @Test
  void noStatementAddsALabelOfItsOwn() {
    client.failure("zebra");
    client.failure("SELECT * FROM zebra");
    client.run("SELECT id AS zebra FROM t");
    assertThat(admin.get("metrics").body())
        .contains("quire_statement_seconds_bucket")
        .doesNotContainIgnoringCase("zebra");
  }

  @Test
  void everyMetricThatIsExportedIsDocumented() {
    assertThat(
            admin
                .get("metrics")
                .body()
                .lines()
                .filter(line -> line.startsWith("# TYPE quire_"))
                .map(line -> line.split(" ", -1)[2].replaceFirst("_seconds_max$", "_seconds")))
        .hasSizeGreaterThan(10)
        .isSubsetOf(MetricDocsTest.documented());
  }

  @Test
  void showsTheBacklogThatAShardCannotFold() {
    try (Shards shards = deployment.shards()) {
      shards.awaitFolding();
      for (String table : List.of("t_4", "t_5")) {
        String lock = NamedLock.inDatabase("counts of " + table).nameSql();
        assertThat(shards.s1().number("SELECT GET_LOCK(" + lock + ", 60)")).isOne();
      }
      client.run("INSERT INTO t VALUES (1004, 0), (1005, 0)");
      Await.until("the backlog shows", () -> admin.metric("quire_counter_backlog", "\"s1\"") == 2);
    }
  }

  @Test
  void healthFollowsHomeAndNotTheShards() {
    assertThat(admin.get("health")).isEqualTo(SERVING);
    assertThat(admin.send("OPTIONS", "health", "")).isEqualTo(SERVING);
    second.cut();
    try {
      Await.until("one server is down", () -> admin.metric("quire_server_up") == 1);
      assertThat(admin.get("health")).isEqualTo(SERVING);
      String bearer = admin.bearer("app", "s3cret pass");
      assertThat(
              admin
                  .send("GET", "api/servers", bearer)
                  .json()
                  .getJsonArray("servers")
                  .getJsonObject(1)
                  .getString("trouble"))
          .contains("s1");
      Reply page = admin.send("GET", "api/page?table=t&page=1", bearer);
      assertThat(page.status()).isEqualTo(502);
      assertThat(page.body()).contains("s1");
      first.freeze();
      Await.until(
          "home is missed",
          () -> admin.get("health").equals(new Reply(503, "home is out of reach")));
    } finally {
      first.cut();
      first.restore();
      second.restore();
    }
    Await.until(
        "both are back",
        () -> admin.get("health").equals(SERVING) && admin.metric("quire_server_up") == 2);
    Await.until(
        "queries work", () -> !(client.answer("SELECT COUNT(*) FROM t") instanceof Answer.Failure));
  }

  @Test
  void givesNoDataWithoutALoginAndTakesNoWrites() {
    String bearer = admin.bearer("app", "s3cret pass");
    for (String path :
        List.of("gateway", "servers", "slow", "census?table=t", "page?table=t&page=1")) {
      assertThat(admin.get("api/" + path).status()).isEqualTo(401);
      assertThat(admin.send("GET", "api/" + path, "Bearer made-up").status()).isEqualTo(401);
      assertThat(admin.send("POST", "api/" + path, bearer).status()).isEqualTo(405);
    }
    assertThat(admin.send("GET", "api/page?table=_quire_tables&page=1", bearer).status())
        .isEqualTo(404);
    assertThat(admin.send("GET", "api/page?table=t&page=0", bearer).status()).isEqualTo(400);
    assertThat(admin.send("POST", "api/login", "Password %:%").status()).isEqualTo(400);
    assertThat(admin.get("simplelogger.properties").status()).isEqualTo(404);
  }

  @Test
  void wrongPasswordsAreLimitedAndANewOneEndsALogin() {
    String bearer = admin.bearer("report", "secret");
    deployment.setMap(deployment.map().replace("password: secret", "password: \"a:ü +%\""));
    client.run("RELOAD QUIRE MAP");
    assertThat(admin.send("GET", "api/gateway", bearer).status()).isEqualTo(401);
    assertThat(admin.logIn("report", "a:ü +%").status()).isEqualTo(200);
    for (int i = 0; i < 3; i++) {
      assertThat(admin.logIn("report", "secret").body()).startsWith("Access denied");
    }
    assertThat(admin.logIn("report", "a:ü +%").body()).contains("blocked");
  }

  @Test
  void refusesToStartWithoutTheAdminPortThatTheMapNames() {
    String taken = "127.0.0.1:" + URI.create(admin.url()).getPort();
    try (Deployment other = deployment.sibling()) {
      other.setMap(other.map().replace("admin: 127.0.0.1:0", "admin: " + taken));
      assertThat(other.refusalToServe()).contains("Cannot listen on " + taken, "change admin");
    }
  }

  @Test
  @Order(Integer.MAX_VALUE - 1)
  void logsOnceThatAServerRefusesConnections() throws IOException {
    String news = "WARN s1 (127.0.0.1:" + second.server().port() + ") is out of reach: ";
    second.close();
    Await.until("it is logged", () -> deployment.process().log().contains(news));
    Await.until("it is down", () -> admin.metric("quire_server_up") == 1);
    assertThat(deployment.process().log()).containsOnlyOnce(news);
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void saysThatItIsStoppingWhileATransactionFinishes() {
    client.run("BEGIN", "UPDATE t SET n = 7 WHERE id = 1");
    deployment.process().signal("TERM");
    Await.until("it says so", () -> admin.get("health").equals(new Reply(503, "stopping")));
    client.run("COMMIT");
    assertThat(deployment.process().outcome().status()).isEqualTo(143);
    assertThat(deployment.process().log()).contains("INFO Stopping").endsWith("INFO Stopped\n");
  }
}
