package io.quire.it.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Program;
import io.quire.it.rig.StockClients;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The next AUTO_INCREMENT value of a sharded table, wherever MySQL shows it. */
class NextIdIT {
  private static final String COLUMNS = "id INT AUTO_INCREMENT, k INT, PRIMARY KEY (id, k)";
  private static final String NEXT =
      "SELECT AUTO_INCREMENT FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = ";
  private static final int IN_STATUS = 10;

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
            "next_id",
            """
            t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1] }
            own: { method: mod, shard_key: k, ids: shard, physical: [s0.own_0, s1.own_1] }
            """);
    deployment.serve();
  }

  @Test
  void itIsShownAsMySqlShowsIt() {
    try (Twin twin = deployment.twin()) {
      twin.agree("SET information_schema_stats_expiry = 0", "DROP TABLE IF EXISTS t");
      for (String sql :
          List.of(
              "CREATE TABLE t (" + COLUMNS + ") AUTO_INCREMENT = 5",
              "INSERT INTO t (k) VALUES (1), (2), (3)",
              "INSERT INTO t VALUES (70, 1)",
              "DELETE FROM t",
              "ALTER TABLE t AUTO_INCREMENT = 900",
              "TRUNCATE t")) {
        twin.agree(sql, "SHOW CREATE TABLE t", NEXT + "'t'");
        assertThat(status(twin.gateway())).as(sql).isEqualTo(status(twin.oracle()));
      }
    }
  }

  @Test
  void itLiesAboveTheIdsOfEveryPhysicalTable() {
    try (Twin twin = deployment.twin()) {
      twin.create("own", COLUMNS);
      twin.agree(
          "SET information_schema_stats_expiry = 0", "INSERT INTO own VALUES (3, 0), (8, 1)");
      twin.agree(NEXT + "'own'", "SHOW CREATE TABLE own");
    }
  }

  @Test
  void itStopsAtTheColumnsHighestValue() {
    try (Twin twin = deployment.twin()) {
      // One more would not parse when a dump is restored.
      twin.create("t", "id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL");
      twin.agree("INSERT INTO t VALUES (18446744073709551615, 1)", "SHOW CREATE TABLE t");
    }
  }

  @Test
  void aDumpKeepsIt() throws IOException {
    try (Twin twin = deployment.twin()) {
      twin.create("t", COLUMNS);
      twin.agree("INSERT INTO t (k) VALUES (1), (2), (3), (4)", "DELETE FROM t WHERE id > 1");
      Program.Outcome dump = StockClients.mysqldump(deployment.gateway(), "next_id", "t");
      assertThat(dump.status()).as(dump.err()).isZero();
      Path file = Files.writeString(Workspace.path("next-id.sql"), dump.out());
      assertThat(StockClients.source(deployment.gateway(), "next_id", file).status()).isZero();
      twin.agree("INSERT INTO t (k) VALUES (5)", "SELECT * FROM t ORDER BY id");
    }
  }

  private static String status(Client client) {
    return client.rows("SHOW TABLE STATUS LIKE 't'").get(0).get(IN_STATUS);
  }
}
