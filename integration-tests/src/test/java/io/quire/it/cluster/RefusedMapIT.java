package io.quire.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A start or a reload that is refused, however late, leaves home and all gateways as they were. */
class RefusedMapIT {
  private static final String RELOAD = "RELOAD QUIRE MAP";

  @AutoClose
  private static final Deployment deployment =
      new Deployment(
              "refused",
              "r: { method: range, shard_key: id, bounds: [10000], physical: [s0.r_0, s1.r_1] }")
          .serve();

  private static final String MAP = deployment.map();

  @AutoClose private final Client client = deployment.connect();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void createTheTables() {
    try (Client client = deployment.connect();
        Shards shards = deployment.shards()) {
      client.run(
          "CREATE TABLE r (id INT PRIMARY KEY)",
          "INSERT INTO r VALUES (1), (10000)",
          "CREATE TABLE plain (id INT PRIMARY KEY)");
      shards.s0().run("CREATE TABLE w_0 (id INT PRIMARY KEY)");
      shards.s1().run("CREATE TABLE w_1 (id INT PRIMARY KEY)");
    }
  }

  @AfterEach
  void putTheMapBack() {
    deployment.setMap(MAP);
    client.run(RELOAD);
  }

  @Test
  void aReloadWithAListingNamedLikeATable() {
    try (Deployment other = deployment.sibling().serve();
        Client elsewhere = other.connect()) {
      List<Object> before = home();
      deployment.setMap(
          changed(MAP)
              + "listings:\n  plain: { query: SELECT id FROM r ORDER BY id, refresh: 1h }\n");
      assertThat(client.failure(RELOAD).message()).contains("that is no listing");
      assertAsBefore(elsewhere, before);
      assertAsBefore(client, before);
    }
  }

  @Test
  void aStartOnAPortThatIsTaken() throws IOException {
    List<Object> before = home();
    try (Deployment starting = deployment.sibling();
        ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      String map = changed(starting.map());
      for (String key : List.of("listen", "admin")) {
        starting.setMap(
            map.replaceFirst(key + ": .*", key + ": 127.0.0.1:" + taken.getLocalPort()));
        assertThat(starting.refusalToServe()).contains("Cannot listen", "change " + key);
        assertAsBefore(client, before);
      }
    }
  }

  /** The account passes every check, and then cannot make the second of two stub tables. */
  @Test
  void aReloadThatFailsWhileItPublishes() {
    shards.s0().run("CREATE TABLE x_0 (id INT PRIMARY KEY)");
    shards
        .home()
        .run(
            "CREATE USER IF NOT EXISTS limited IDENTIFIED BY 'new'",
            "GRANT SELECT, INSERT, UPDATE, DELETE, DROP, TRIGGER, CREATE TEMPORARY TABLES ON refused.* TO limited",
            "GRANT CREATE ON refused.w TO limited");
    List<Object> before = home();
    deployment.setMap(
        changed(MAP).replaceFirst("home: mysql://.*@", "home: mysql://limited:new@")
            + "  x: { method: mod, shard_key: id, physical: [s0.x_0] }\n");
    assertThat(client.failure(RELOAD).message())
        .containsPattern("CREATE command denied.*['`]x['`]");
    assertAsBefore(client, before);
    assertThat(client.failure("SELECT * FROM w").code()).isEqualTo(1146);
  }

  @Test
  void aStartThatFindsARowWrittenSinceItsFirstCheck() throws IOException {
    List<Object> before = home();
    MySql first = Servers.shared().first();
    try (Relay relay = new Relay(first);
        Deployment starting = deployment.sibling()) {
      starting.setMap(changed(starting.map()).replace(first.url(""), relay.server().url("")));
      relay.before("'WITHHELD'", () -> client.run("INSERT INTO r VALUES (6000)"));
      assertThat(starting.refusalToServe()).contains("misplaced", "6000");
    }
    assertThat(client.answer("DELETE FROM r WHERE id = 6000")).isEqualTo(new Answer.Affected(1));
    assertAsBefore(client, before);
  }

  @Test
  void aMapThatIsAcceptedGivesTheLayoutItsNextVersion() {
    String version =
        "SELECT JSON_EXTRACT(layout, '$.version') FROM _quire_layouts WHERE table_name = 'r'";
    // As the first release recorded it.
    shards.home().run("UPDATE _quire_layouts SET layout = JSON_REMOVE(layout, '$.version')");
    client.run(RELOAD);
    assertThat(
            shards
                .home()
                .number("SELECT COUNT(*) FROM _quire_layouts WHERE layout LIKE '%version%'"))
        .isZero();
    deployment.setMap(MAP.replace("[10000]", "[5000]"));
    client.run(RELOAD, RELOAD);
    assertThat(shards.home().number(version)).isEqualTo(2);
  }

  /** Other bounds, under which no row moves, and one more table. */
  private static String changed(String map) {
    return map.replace("[10000]", "[5000]")
        + "  w: { method: mod, shard_key: id, physical: [s0.w_0, s1.w_1] }\n";
  }

  private void assertAsBefore(Client gateway, List<Object> before) {
    gateway.run("INSERT INTO r VALUES (7000)");
    assertThat(shards.s0().column("SELECT id FROM r_0")).containsExactly("1", "7000");
    gateway.run("DELETE FROM r WHERE id = 7000");
    assertThat(home()).isEqualTo(before);
  }

  private List<Object> home() {
    return List.of(
        shards.objects(),
        shards.home().rows("SELECT * FROM _quire_tables"),
        shards.home().rows("SELECT * FROM _quire_layouts"));
  }
}
