package io.quire.it.adoption;

import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Init;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Program;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Workspace;
import io.quire.router.config.MapReader;
import io.quire.router.config.ShardMap;
import io.quire.router.config.TableRule;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/**
 * What {@code init} makes of tables that were sharded by hand, and that the gateway takes its map.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class InitIT {
  private static final String PASSWORD = "n0t-to-be-shown";
  private static final int ROWS = 400;
  private static final String BY_USER =
      "id INT AUTO_INCREMENT PRIMARY KEY, user_id BIGINT, note VARCHAR(20)";
  private static final String DATED = "id INT PRIMARY KEY, created_at DATETIME, KEY (created_at)";

  @AutoClose private static Deployment deployment;
  @AutoClose private static Shards shards;
  private static Init init;
  private static ShardMap map;
  private static List<String> before;

  @BeforeAll
  static void shardByHandAndRunInit() throws IOException {
    deployment =
        new Deployment(
            "init_shop",
            "hashed: { method: hash, shard_key: note, physical: [s0.hashed_0, s0.hashed_1, s1.hashed_2], counter: false }");
    shards = deployment.shards();
    try (Client client = deployment.serve().connect()) {
      client.run("CREATE TABLE hashed (" + BY_USER + ")");
      client.fill("hashed", ROWS, i -> "NULL, 1, 'nöte " + i + "'");
    }
    deployment.stop();
    spreadByKeys();
    spreadByRanges();
    addOddOnes();
    for (Client server : List.of(shards.s0(), shards.s1())) {
      server.run(
          "DROP USER IF EXISTS scout",
          "CREATE USER scout IDENTIFIED BY '" + PASSWORD + "'",
          "GRANT SELECT ON `init\\_shop\\_%`.* TO scout");
    }
    shards.home().run("GRANT ALL ON `init\\_shop`.* TO scout");
    before = shards.objects();
    // The first server also stands under a second name.
    init =
        Init.run(
            Map.of(),
            url(Servers.shared().first(), ""),
            url(Servers.shared().second(), "/"),
            url(Servers.shared().first(), "/init_shop_0").replace("127.0.0.1", "localhost"));
    map = read(init, Map.of("DB_PASSWORD", PASSWORD));
  }

  private static void spreadByKeys() {
    for (int n = 0; n < 4; n++) {
      int number = n;
      Client half = n < 2 ? shards.s0() : shards.s1();
      Client alternate = n % 2 == 0 ? shards.s0() : shards.s1();
      table(
          half,
          "orders_0" + n,
          BY_USER + ", shard_no INT",
          ROWS,
          i -> "NULL, " + (4 * scatter(i, 999) + number - 2000) + ", '', " + number);
      // The database is the key mod 2, and the table is half the key mod 2.
      table(alternate, "carts_" + n / 2, BY_USER, ROWS, i -> "NULL, " + (4 * i + number) + ", ''");
      table(half, "halved_" + n, BY_USER, ROWS, i -> "NULL, " + (8 * i + number) + ", ''");
      table(half, "few_" + n, BY_USER, 3, i -> "NULL, " + (4 * i + number) + ", ''");
      table(
          half,
          "genes_" + (n + 1),
          BY_USER,
          ROWS,
          i -> (4 * i + number + 4) + ", " + (4 * (i / 5) + number) + ", ''");
      table(
          half,
          "random_" + n,
          BY_USER,
          ROWS,
          i -> "NULL, " + scatter(4 * i + number, 9999) + ", ''");
      // One row is misplaced in the middle of the primary key, and at the end of the key's index.
      table(
          half,
          "spoilt_" + n,
          BY_USER + ", KEY (user_id)",
          2 * ROWS,
          i -> "NULL, " + (i == ROWS && number == 0 ? 99_999 : 4 * i + number) + ", ''");
    }
    table(shards.s0(), "accounts", BY_USER, ROWS, i -> "NULL, " + 2 * i + ", ''");
    table(shards.s1(), "accounts", BY_USER, ROWS, i -> "NULL, " + (2 * i + 1) + ", ''");
  }

  private static void spreadByRanges() {
    for (int n = 0; n < 3; n++) {
      int number = n;
      Client shard = n == 1 ? shards.s1() : shards.s0();
      table(
          shard,
          "logs_2024_0" + (n + 1),
          DATED,
          100,
          i ->
              (100 * number + i)
                  + ", "
                  + time(6 * 3600L * i + 3600)
                  + " + INTERVAL "
                  + number
                  + " MONTH");
      table(
          shard, "blocks_" + n, "id INT PRIMARY KEY", 100, i -> "" + (1000 * number + 10 * i + 10));
      table(shard, "vague_" + n, "id INT PRIMARY KEY", 100, i -> "" + (1000 * number + 9 * i + 20));
    }
  }

  private static void addOddOnes() {
    for (Client shard : List.of(shards.s0(), shards.s1())) {
      table(shard, "countries", "code CHAR(2) PRIMARY KEY", 2, i -> i == 0 ? "'DE'" : "'FR'");
    }
    table(shards.s0(), "orders_20240131", BY_USER, 1, i -> "1, 1, ''");
    table(shards.s0(), "_orders_00_old", BY_USER, 1, i -> "1, 1, ''");
    table(shards.s0(), "drifted_0", "id INT, old INT", ROWS, i -> 2 * i + ", 0");
    table(shards.s1(), "drifted_1", "id BIGINT", ROWS, i -> "" + (2 * i + 1));
    table(shards.s0(), "apart_0", "a INT", 1, i -> "1");
    table(shards.s1(), "apart_1", "b INT", 1, i -> "2");
    table(shards.s0(), "`it's: ö #_0`", "`the key` INT", ROWS, i -> "" + 2 * i);
    table(shards.s0(), "`it's: ö #_1`", "`the key` INT", ROWS, i -> "" + (2 * i + 1));
    table(shards.home(), "accounts", "id INT", 1, i -> "1");
  }

  @Test
  void findsModInAnyOrderOfTables() {
    assertThat(rule("orders"))
        .isEqualTo("MOD user_id [s0.orders_00, s0.orders_01, s1.orders_02, s1.orders_03]");
    assertThat(rule("carts"))
        .isEqualTo("MOD user_id [s0.carts_0, s1.carts_0, s0.carts_1, s1.carts_1]");
    assertThat(rule("it's: ö #")).startsWith("MOD the key");
    assertThat(init.map()).contains("s0.orders_{00..01}");
    assertThat(comments("orders"))
        .contains("user_id mod 4", "orders_20240131 is not among them")
        .doesNotContain("shard_no");
  }

  @Test
  void prefersTheKeyFromWhichTheIdFollows() {
    assertThat(rule("genes")).startsWith("MOD user_id [s0.genes_1,");
    assertThat(comments("genes")).contains("also fit mod on id");
  }

  @Test
  void findsOneNameInManyDatabasesAndKeepsClearOfHomesTable() {
    assertThat(map.home().name()).isEqualTo("init_shop");
    assertThat(rule("accounts_all")).isEqualTo("MOD user_id [s0.accounts, s1.accounts]");
  }

  @Test
  void knowsItsOwnHash() {
    assertThat(rule("hashed")).isEqualTo("HASH note [s0.hashed_0, s0.hashed_1, s1.hashed_2]");
  }

  @Test
  void findsRangesWhoseBoundsTheRowsShow() {
    assertThat(rule("logs"))
        .isEqualTo("RANGE created_at [s0.logs_2024_01, s1.logs_2024_02, s0.logs_2024_03]");
    assertThat(map.tables().get("logs").bounds()).containsExactly("2024-02-01", "2024-03-01");
    assertThat(map.tables().get("logs").pageKey()).containsExactly("created_at", "id");
    assertThat(map.tables().get("blocks").bounds()).containsExactly("1001", "2001");
  }

  @Test
  void claimsNothingThatTheRowsDoNotProve() {
    Map.of(
            "halved", "user_id mod 8, but there are 4 tables",
            "few", "too few to prove",
            "random", "prove no key",
            "spoilt", "misplaced row",
            "vague", "from 911 to 1020",
            "drifted", "other columns")
        .forEach(
            (table, reason) -> {
              assertThat(rule(table)).startsWith("UNION");
              assertThat(comments(table)).contains(reason);
            });
  }

  @Test
  void leavesOutCopiesAndWhatCannotBeServed() {
    assertThat(map.tables()).doesNotContainKeys("countries", "apart");
    assertThat(comments("# countries")).contains("very same rows");
    assertThat(comments("# apart")).contains("no column in common");
  }

  /** Last, since serving records the layouts in home, which init then holds a map against. */
  @Test
  @Order(Integer.MAX_VALUE)
  void checkAndServeTakeTheMap() {
    assertThat(shards.objects()).as("after init").isEqualTo(before);
    init.applyTo(deployment, PASSWORD);
    assertThat(deployment.command("check", "--read-only")).contains("The map is sound.");
    try (Client client = deployment.serve("--read-only").connect()) {
      for (String table : List.of("orders", "carts", "random", "halved")) {
        assertThat(client.number("SELECT COUNT(*) FROM " + table)).isEqualTo(4 * ROWS);
      }
      assertThat(client.number("SELECT COUNT(*) FROM carts WHERE user_id IN (1, 2, 3, 4)"))
          .isEqualTo(4);
      assertThat(client.number("SELECT COUNT(*) FROM spoilt WHERE user_id = 99999")).isEqualTo(1);
    } finally {
      deployment.stop();
    }
  }

  @Test
  void takesSingleDatabasesAHomeAndPasswordsFromTheEnvironment() throws IOException {
    Map<String, String> environment = Map.of("SECRET", PASSWORD);
    String url = url(Servers.shared().first(), "/init_shop").replace(PASSWORD, "${SECRET}");
    Init one = Init.run(environment, url + "_0?ssl-mode=required", "--home", url);
    assertThat(one.map())
        .contains(":${SECRET}@", "/init_shop_0?ssl-mode=required")
        .doesNotContain("DB_PASSWORD");
    // With one server of two, half of the tables fit mod 2.
    assertThat(read(one, environment).tables().get("orders").method())
        .isEqualTo(TableRule.Method.UNION);
  }

  @Test
  void explainsMistakesAndNeverShowsAPassword() {
    assertThat(init.outcome().toString()).doesNotContain(PASSWORD);
    String server = url(Servers.shared().first(), "");
    Map.of(
            server.replace("mysql:", "http:"),
            "URL 1: The URL does not start with mysql://",
            server.replace(PASSWORD, PASSWORD + "x"),
            "Access denied",
            server + "/init_shop",
            "No tables there are numbered")
        .forEach(
            (url, message) -> {
              Program.Outcome outcome = Init.run(Map.of(), url).outcome();
              assertThat(outcome.status()).isNotZero();
              assertThat(outcome.out()).isEmpty();
              assertThat(outcome.err()).contains(message).doesNotContain(PASSWORD, "\tat ");
            });
  }

  private static void table(
      Client shard, String name, String columns, int rows, IntFunction<String> row) {
    shard.run("CREATE TABLE " + name + " (" + columns + ")");
    shard.fill(name, rows, row);
  }

  private static String url(MySql server, String path) {
    return "mysql://scout:" + PASSWORD + "@127.0.0.1:" + server.port() + path;
  }

  private static ShardMap read(Init run, Map<String, String> passwords) throws IOException {
    Map<String, String> environment = new HashMap<>(passwords);
    environment.put("APP_PASSWORD", "any");
    return MapReader.read(
        Files.writeString(Files.createTempFile(Workspace.path(""), "init-", ".yaml"), run.map()),
        environment);
  }

  private static String rule(String table) {
    assertThat(map.tables()).as(init.map()).containsKey(table);
    TableRule rule = map.tables().get(table);
    return rule.method() + " " + rule.shardKey() + " " + rule.physical();
  }

  /** What stands above an entry, as one line. */
  private static String comments(String table) {
    String text = init.map().substring(0, init.map().indexOf("\n  " + table + ":\n"));
    return text.substring(Math.max(0, text.lastIndexOf("\n\n"))).replace("\n  # ", " ");
  }
}
