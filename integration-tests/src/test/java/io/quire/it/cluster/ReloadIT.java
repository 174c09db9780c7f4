package io.quire.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Writers;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A new map takes over from the old one under the clients' feet, unless it is wrong. */
class ReloadIT {
  private static final String RELOAD = "RELOAD QUIRE MAP";
  private static final String TABLES =
      """
      t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }
      h: { method: hash, shard_key: id, physical: [s0.h_0, s1.h_1, s1.h_2] }
      r: { method: range, shard_key: id, bounds: [10000], physical: [s0.r_0, s1.r_1] }
      """;

  @AutoClose private static final Deployment deployment = new Deployment("reload", TABLES).serve();
  private static final String MAP = deployment.map();

  @AutoClose private final Client client = deployment.connect();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void createTheTables() {
    try (Client client = deployment.connect()) {
      client.run(
          "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY)",
          "CREATE TABLE h (id INT PRIMARY KEY)",
          "CREATE TABLE r (id INT PRIMARY KEY)");
      client.fill("h", 30, Integer::toString);
      client.run("INSERT INTO r VALUES (1), (10000)");
    }
  }

  @AfterEach
  void putTheMapBack() {
    reload(MAP);
    Await.until(
        "the old maps are closed",
        () -> shards.home().number("SELECT COUNT(*) FROM _quire_gateways") == 1);
  }

  @Test
  void clientsKeepTheirTransactionsLocksAndSettingsWhenAccountsAndHostsChange() {
    List<Client> servers = List.of(shards.s0(), shards.s1());
    servers.forEach(
        server ->
            server.run(
                "CREATE USER IF NOT EXISTS reloaded IDENTIFIED BY 'new'",
                "GRANT ALL ON *.* TO reloaded"));
    try (Client inTransaction = deployment.connect();
        Client locking = deployment.connect(Client.BINARY);
        Writers writers =
            new Writers(
                2,
                i -> deployment.connect(),
                (each, round) -> each.run("INSERT INTO t VALUES (NULL)"))) {
      writers.awaitRounds(5);
      inTransaction.run("BEGIN", "INSERT INTO h VALUES (101), (102), (103), (104)");
      locking.run("SET @a = 5, time_zone = '+03:00'", "DO GET_LOCK('reload', 0)");

      reload(MAP.replaceAll("mysql://.*@127.0.0.1", "mysql://reloaded:new@localhost"));
      writers.awaitRounds(20);
      assertThat(client.number("SELECT COUNT(*) FROM h")).isEqualTo(30);
      assertThat(shards.s1().rows("SHOW PROCESSLIST").toString()).contains("reloaded");
      assertThat(inTransaction.number("SELECT COUNT(*) FROM h")).isEqualTo(34);
      inTransaction.run("COMMIT");
      assertThat(client.answer("DELETE FROM h WHERE id > 100")).isEqualTo(new Answer.Affected(4));

      client.run("ALTER TABLE r ADD v INT DEFAULT 7");
      assertThat(locking.rows("SELECT * FROM r WHERE id = 1")).containsExactly(List.of("1", "7"));
      client.run("ALTER TABLE r DROP v");
      assertThat(locking.number("SELECT RELEASE_LOCK('reload')")).isOne();
      assertThat(locking.column("SELECT CONCAT(@a, @@time_zone)")).containsExactly("5+03:00");
      writers.finish();
      assertThat(client.number("SELECT COUNT(DISTINCT id) FROM t")).isEqualTo(writers.rounds());
      client.run("SHOW TABLES", "SELECT * FROM information_schema.views");
      shards.awaitFolding();
    }
    reload(MAP);
    Await.until(
        "the account's connections close",
        () ->
            servers.stream()
                .noneMatch(
                    server -> server.rows("SHOW PROCESSLIST").toString().contains("reloaded")));
  }

  @Test
  void theNewMapGoesOnRecoveringTheCommitsOfOthers() throws IOException {
    putTheMapBack();
    MySql second = Servers.shared().second();
    try (Relay relay = new Relay(second);
        Deployment dying = deployment.sibling()) {
      dying.setMap(dying.map().replace(second.url(""), relay.server().url("")));
      try (Client doomed = dying.serve().connect()) {
        doomed.run("BEGIN", "INSERT INTO r VALUES (2)", "INSERT INTO r VALUES (20000)");
        relay.before(
            "XA COMMIT",
            () -> {
              dying.kill();
              relay.cut();
            });
        doomed.failure("COMMIT");
      }
    }
    Await.until(
        "the branch is committed, with no client asking",
        () -> shards.s1().column("SELECT id FROM r_1").contains("20000"));
    client.run("DELETE FROM r WHERE id IN (2, 20000)");
  }

  @Test
  void aHangUpBringsNewUsersAndLimits() {
    deployment.setMap(
        MAP.replace(
                "report: { password: secret, read_only: true }", "newcomer: { password: hello }")
            + "limits: { nesting: 20 }\n");
    try (Client report = login("report", "secret")) {
      assertThat(report.failure(RELOAD).code()).isEqualTo(1142);
      long before = reloads();
      deployment.process().signal("HUP");
      Await.until("the map is reloaded", () -> reloads() > before);

      login("newcomer", "hello").close();
      assertThatThrownBy(() -> login("report", "secret")).hasStackTraceContaining("Access denied");
      assertThat(report.number("SELECT COUNT(*) FROM h")).isEqualTo(30);
      assertThat(client.failure("SELECT " + "(".repeat(30) + 1 + ")".repeat(30)).message())
          .contains("nesting");
    }
    try (Client newcomer = login("newcomer", "hello")) {
      reload(deployment.map().replace("password: hello", "password: hello, read_only: true"));
      assertThat(newcomer.failure("DELETE FROM h").code()).isEqualTo(1142);
    }
  }

  @Test
  void aNewShardAndTableAreServedAndAnOlderMapDoesNotTakeTheStubForThem() {
    shards.s1().run("DROP DATABASE IF EXISTS reload_2", "CREATE DATABASE reload_2");
    String wider =
        MAP.replace("tables:", "  s2: " + Servers.shared().second().url("reload_2") + "\ntables:")
            + "  n: { method: mod, shard_key: id, physical: [s0.n_0, s2.n_1] }\n";
    try (Client behind = deployment.connect()) {
      behind.run("BEGIN");
      reload(wider);
      client.run("CREATE TABLE n (id INT PRIMARY KEY)", "INSERT INTO n VALUES (1), (2)");
      assertThat(shards.s1().column("SELECT id FROM reload_2.n_1")).containsExactly("1");
      assertThat(behind.failure("SELECT * FROM n").message()).contains("does not list it");
      behind.run("SELECT id AS n FROM t", "COMMIT");
      assertThat(behind.number("SELECT COUNT(*) FROM n")).isEqualTo(2);
    }
    client.run("DROP TABLE n");
  }

  @Test
  void aBadMapLeavesTheOldOneInForceAndKeysThatNeedARestartAreNamed() {
    assertThat(refusal(MAP.replace("method: mod", "method: modulo")))
        .contains("old map stays", "line ", "method");
    assertThat(refusal(MAP.replace("/reload_1", "/reload_missing")))
        .contains("s1", "reload_missing");
    assertThat(refusal(MAP.replace("/reload\n", "/reload_0\n"))).contains("home", "Restart");
    reload(
        MAP.replaceFirst("listen: .*", "listen: 127.0.0.1:0")
            + "cluster: { bind: \"127.0.0.1:5701\", members: [] }\n");
    assertThat(client.rows("SHOW WARNINGS").stream().map(row -> row.get(2)))
        .containsExactly(
            "The change of listen needs a restart.", "The change of cluster needs a restart.");
  }

  @Test
  void aMapThatWouldMissRowsIsRefusedThoughEveryRowThatItSeesIsWellPlaced() {
    String shorter = MAP.replace(", s1.h_2]", "]");
    assertThat(refusal(shorter)).contains("s1.h_2", "holds rows", "uninstall");
    try (Deployment starting = deployment.sibling()) {
      starting.setMap(starting.map().replace(", s1.h_2]", "]"));
      assertThat(starting.refusalToServe()).contains("s1.h_2", "holds rows");
    }
    assertThat(refusal(MAP.replace("[s0.h_0, s1.h_1,", "[s1.h_1, s0.h_0,"))).contains("misplaced");
    assertThat(refusal(MAP.replace("[10000]", "[10001]"))).contains("misplaced");
    reload(MAP.replace("s1:", "far:").replace("s1.", "far."));
    assertThat(client.number("SELECT COUNT(*) FROM h")).isEqualTo(30);
  }

  @Test
  void aLayoutMayChangeWhereNoRowMovesAndThenTheOldOneIsNotServed() {
    try (Client behind = deployment.connect()) {
      behind.run("BEGIN");
      reload(MAP.replace("[10000]", "[5000]"));
      assertThat(behind.failure("INSERT INTO r VALUES (7000)").message())
          .contains("another layout");
      behind.run("ROLLBACK", "INSERT INTO r VALUES (7000)");
      assertThat(shards.s1().column("SELECT id FROM r_1")).contains("7000");
      behind.run("DELETE FROM r WHERE id = 7000");
    }
  }

  @Test
  void aUnionMayLoseATableButNotAsItGainsAShardKey() {
    shards.s0().run("CREATE TABLE w_0 (id INT PRIMARY KEY)", "INSERT INTO w_0 VALUES (2)");
    shards.s1().run("CREATE TABLE w_1 (id INT PRIMARY KEY)", "INSERT INTO w_1 VALUES (1)");
    reload(MAP + "  w: { method: union, physical: [s0.w_0, s1.w_1] }\n");
    assertThat(refusal(MAP + "  w: { method: mod, shard_key: id, physical: [s0.w_0] }\n"))
        .contains("s1.w_1", "holds rows");
    reload(MAP + "  w: { method: union, physical: [s0.w_0] }\n");
    assertThat(client.column("SELECT id FROM w")).containsExactly("2");
  }

  @Test
  void uninstallClearsTheRecord() {
    String pair =
        MAP + "  m: { method: hash, shard_key: id, physical: [s0.m_0, s0.m_1], counter: false }\n";
    reload(pair);
    client.run(
        "CREATE TABLE m (id INT PRIMARY KEY)", "INSERT INTO m VALUES (1), (2), (3), (4), (5), (6)");
    String single = pair.replace(", s0.m_1]", "]");
    assertThat(refusal(single)).contains("s0.m_1");
    deployment.command("uninstall", "m");
    reload(single);
    assertThat(client.column("SELECT id FROM m"))
        .isEqualTo(shards.s0().column("SELECT id FROM m_0"));
    client.run("DROP TABLE m");
  }

  private void reload(String map) {
    deployment.setMap(map);
    client.run(RELOAD);
  }

  private String refusal(String map) {
    deployment.setMap(map);
    String message = client.failure(RELOAD).message();
    assertThat(client.number("SELECT COUNT(*) FROM h")).isEqualTo(30);
    return message;
  }

  /** The driver would otherwise ask whether it may write, and refuse in the gateway's place. */
  private static Client login(String user, String password) {
    return new MySql(deployment.gateway().port(), user, password)
        .connect("reload", "useLocalSessionState=true");
  }

  private static long reloads() {
    return deployment
        .process()
        .log()
        .lines()
        .filter(line -> line.contains("Reloaded the map"))
        .count();
  }
}
