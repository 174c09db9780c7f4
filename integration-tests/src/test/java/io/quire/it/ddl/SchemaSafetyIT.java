package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Program;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What others do to the databases, and what stands in a change's way, costs no rows. */
class SchemaSafetyIT {
  private static final String MAP =
      """
      t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1] }
      u: { method: mod, shard_key: k, physical: [s0.u_0, s1.u_1] }
      """;
  private static final String COLUMNS = "id INT AUTO_INCREMENT KEY, k INT";
  private static final String FOUR_ROWS = " (k) VALUES (0), (1), (2), (3)";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("safety", MAP).serve();
  }

  @BeforeEach
  void load() {
    twin.create("t", COLUMNS);
    twin.agree("INSERT INTO t" + FOUR_ROWS);
  }

  @Test
  void viewsAndRoutinesMadeBehindTheGatewayAreNotTakenForTheData() {
    shards.s0().run("CREATE VIEW detour AS SELECT * FROM safety.t");
    shards
        .home()
        .run(
            "CREATE VIEW direct AS SELECT * FROM t",
            "CREATE VIEW roundabout AS SELECT * FROM safety_0.detour",
            "CREATE VIEW harmless AS SELECT 1 AS t",
            "CREATE FUNCTION rows_of() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM direct)",
            """
            CREATE PROCEDURE built(name TEXT) BEGIN
              SET @q = CONCAT('DELETE FROM ', name); PREPARE s FROM @q; EXECUTE s;
            END""");
    Stream.of("SELECT * FROM roundabout", "SELECT rows_of()", "CALL built('t')")
        .forEach(twin::refused);
    twin.agreeWith("SELECT * FROM direct", "SELECT * FROM t");
    assertThat(twin.gateway().number("SELECT * FROM harmless")).isOne();
    shards.home().run("ALTER VIEW harmless AS SELECT k FROM t");
    Await.until(
        "the new definition is seen",
        () -> twin.gateway().rows("SELECT * FROM harmless").size() == 4);
  }

  @Test
  void truncateAndDropChangeNothingIfALaterTableWouldRefuse() {
    twin.create("u", COLUMNS);
    twin.agree(
        "INSERT INTO u" + FOUR_ROWS, "CREATE TABLE plain (k INT)", "SET lock_wait_timeout = 1");
    shards.s1().run("BEGIN", "SELECT * FROM u_1");
    for (String sql : List.of("TRUNCATE u", "DROP TABLE plain, t, u")) {
      assertThat(twin.gateway().failure(sql).code()).isEqualTo(1205);
    }
    shards.s1().run("COMMIT", "CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES u_1 (id))");
    assertThat(twin.gateway().failure("TRUNCATE u").code()).isEqualTo(1701);
    assertThat(twin.gateway().failure("DROP TABLE u").code()).isEqualTo(3730);
    twin.agree("SELECT * FROM t", "SELECT * FROM u", "SELECT COUNT(*) FROM u", "TABLE plain");
    shards.s1().run("DROP TABLE child");
    twin.agree("TRUNCATE u", "SELECT COUNT(*) FROM u", "DROP TABLE plain, u");
  }

  @Test
  @LongRun
  void uninstallLeavesIdsUniqueAndWritersWorking() {
    try (Deployment own = new Deployment("leaving", MAP).serve();
        Shards servers = own.shards()) {
      try (Client client = own.connect()) {
        client.run(
            "CREATE TABLE t (" + COLUMNS + ") COMMENT 'it''s \\\\'", "INSERT INTO t" + FOUR_ROWS);
      }
      own.stop();
      for (Client server : List.of(servers.s0(), servers.s1())) {
        server.run(
            "CREATE USER IF NOT EXISTS blind IDENTIFIED BY 'pw'",
            "GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER ON `leaving%`.* TO blind");
      }
      String map = own.map();
      servers.home().run("CREATE VIEW unseen AS SELECT * FROM t");
      own.setMap(map.replaceAll("mysql://[^@]*@", "mysql://blind:pw@"));
      assertThat(own.command("check"))
          .contains("the view unseen, which the gateway's account may not read");
      own.command("uninstall", "u");
      Program.Outcome refusal = own.attempt("uninstall");
      assertThat(refusal.status()).isOne();
      assertThat(refusal.err()).contains("s0.t_0", "TRIGGER");
      servers.s1().run("INSERT INTO t_1 VALUES (5, 5)");
      own.setMap(map);
      own.command("uninstall");
      assertThat(servers.objects()).noneMatch(name -> name.contains("_quire"));
      assertThat(servers.s0().rows("SHOW TABLE STATUS").toString()).contains("it's \\ [quire");
      try (Client client = own.serve().connect()) {
        client.run("INSERT INTO t" + FOUR_ROWS);
        assertThat(client.column("SELECT id FROM t")).hasSize(9).doesNotHaveDuplicates();
      }
    }
  }

  @Test
  void aUnionHasTheValuesAndCollationsOfUnionAll() {
    List<String> tables =
        List.of(
            "CREATE TABLE a (id INT KEY, b BINARY(2), s VARCHAR(5) COLLATE utf8mb4_general_ci, l VARCHAR(5) CHARSET latin1, m VARCHAR(5) CHARSET latin1, x VARCHAR(5) COLLATE utf8mb4_bin)",
            "CREATE TABLE c (id INT KEY, b BINARY(4), s VARCHAR(5) COLLATE utf8mb4_bin, l VARCHAR(5) COLLATE utf8mb4_unicode_ci, m VARCHAR(5), x VARCHAR(5) COLLATE utf8mb4_bin)");
    String rows =
        " VALUES (1, 'a', 'a', 'A', 'é', 'a'), (2, 'b', 'b', 'b', 'B', 'b'), (3, NULL, NULL, NULL, '', '')";
    try (Deployment union =
            new Deployment("unlike", "w: { method: union, physical: [s0.a, s1.c] }");
        Shards servers = union.shards()) {
      servers.s0().run(tables.get(0), "INSERT INTO a" + rows);
      servers.s1().run(tables.get(1), "INSERT INTO c" + rows);
      servers.home().run("SET GLOBAL sql_require_primary_key = ON");
      try {
        union.serve();
      } finally {
        servers.home().run("SET GLOBAL sql_require_primary_key = OFF");
      }
      try (Twin both = union.twin()) {
        both.oracle()
            .run(
                tables.get(0),
                tables.get(1),
                "INSERT INTO a" + rows,
                "INSERT INTO c" + rows,
                "CREATE TABLE w (TABLE a) UNION ALL (TABLE c)");
        both.agree(
            "SELECT * FROM w",
            "SELECT HEX(b), l FROM w ORDER BY b, id",
            "SELECT id FROM w WHERE b = X'61000000'",
            "SELECT id, s = l, l = x, m = x, l = 'a', m = 'E' COLLATE utf8mb4_bin FROM w",
            "SELECT id, l FROM w WHERE l = 'B' COLLATE utf8mb4_general_ci ORDER BY l, id");
      }
    }
  }
}
