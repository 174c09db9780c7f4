package io.quire.it.sql;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Global ids are those that one MySQL would generate, and never repeat. */
class IdsIT {
  private static final String TABLES =
      """
      by_id: { method: hash, shard_key: id, physical: [s0.by_id_0, s0.by_id_1, s1.by_id_2] }
      by_k: { method: mod, shard_key: k, physical: [s0.by_k_0, s0.by_k_1, s1.by_k_2] }
      """;
  private static final String COLUMNS = "id BIGINT AUTO_INCREMENT PRIMARY KEY, k INT, v INT";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("ids", TABLES).serve();
  }

  /** The count and the keys that the driver reports, and what the statement leaves behind. */
  private static List<Object> outcome(Client client, String sql) throws SQLException {
    List<Object> seen = new ArrayList<>();
    try (Statement statement = client.jdbc().createStatement()) {
      seen.add(statement.executeUpdate(sql, Statement.RETURN_GENERATED_KEYS));
      try (ResultSet keys = statement.getGeneratedKeys()) {
        while (keys.next()) {
          seen.add(keys.getString(1));
        }
      }
    }
    seen.add(client.rows("SHOW WARNINGS"));
    seen.add(client.rows("SELECT LAST_INSERT_ID()"));
    return seen;
  }

  private static void writeAlike(Twin twin, String table, String... statements)
      throws SQLException {
    for (String each : statements) {
      String sql = each.replace("$t", table);
      assertThat(outcome(twin.gateway(), sql)).as(sql).isEqualTo(outcome(twin.oracle(), sql));
      twin.agree("SELECT * FROM " + table);
    }
  }

  @ParameterizedTest
  @CsvSource({"by_id", "by_k"})
  void rowsAreNumberedAsInOneMySql(String table) throws SQLException {
    twin.create(table, COLUMNS);
    twin.gateway().plan("INSERT INTO " + table + " (k) VALUES (1)");
    writeAlike(
        twin,
        table,
        "INSERT INTO $t (k) VALUES (1), (2), (3), (4)",
        "INSERT INTO $t VALUES (NULL, 1, 1), (0, 2, 2), (DEFAULT, 3, 3), ('0', 4, 4)",
        "INSERT INTO $t SET k = 5",
        "INSERT INTO $t () VALUES (), ()",
        "INSERT INTO $t (id, k) VALUES (100, 1), (50, 2)",
        "INSERT INTO $t (id, k) VALUES (60, 1), (NULL, 2), (61, 3), (NULL, 4)",
        "INSERT INTO $t (id, k) VALUES (NULL, 1), (5000, 2), (NULL, 3), (-4, 4)",
        "INSERT INTO $t (id, k) VALUES (1 - 1, 1), (NULLIF(1, 1), 2), (3000 * 2, 3), (0.2, 4)",
        "REPLACE INTO $t (id, k, v) VALUES (1, 1, 7), (NULL, 2, 7)",
        "INSERT INTO $t (k, v) VALUES (1, LAST_INSERT_ID())",
        "INSERT INTO $t (k) VALUES " + "(1), (2), ".repeat(1200) + "(3)",
        "SET auto_increment_increment = 10, auto_increment_offset = 3",
        "INSERT INTO $t (id, k) VALUES (NULL, 1), (NULL, 2), (20005, 3), (NULL, 4)",
        "INSERT INTO $t (k) VALUES (1), (2)",
        "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'",
        "INSERT INTO $t (id, k) VALUES (0, 1), (NULL, 2)",
        "DELETE FROM $t WHERE id = 0",
        "INSERT INTO $t (id, k) VALUES (DEFAULT, 1)",
        "TRUNCATE $t",
        "INSERT INTO $t (k) VALUES (1), (2)");
    twin.refused("INSERT INTO " + table + " VALUES (NULL, 1, id + 1)");
  }

  @ParameterizedTest
  @CsvSource({"useAffectedRows=true", "useAffectedRows=false"})
  void aRowThatIsNotInsertedPassesItsIdOn(String option) throws SQLException {
    try (Twin own = deployment.twin(option)) {
      own.create("by_k", COLUMNS + ", UNIQUE (k)");
      writeAlike(
          own,
          "by_k",
          "INSERT IGNORE INTO $t (k) VALUES (1), (2), (3), (4)",
          "INSERT IGNORE INTO $t (k) VALUES (1)",
          "INSERT IGNORE INTO $t (k) VALUES (1), (5), (2), (6), (6), (7)",
          "INSERT IGNORE INTO $t (k) VALUES (1), (2)",
          "INSERT INTO $t (k) VALUES (2) ON DUPLICATE KEY UPDATE v = 1",
          "INSERT INTO $t (k) VALUES (2) ON DUPLICATE KEY UPDATE v = 1",
          "INSERT INTO $t (k) VALUES (3) ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id)",
          "INSERT INTO $t (k) VALUES (8) ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id)",
          "BEGIN",
          "INSERT INTO $t (k) VALUES (2), (9), (3), (10) ON DUPLICATE KEY UPDATE v = 1",
          "COMMIT",
          "REPLACE INTO $t (k) VALUES (1), (11)",
          "UPDATE $t SET v = LAST_INSERT_ID(v + 41) WHERE k = 2",
          "UPDATE $t SET id = id + 7000 WHERE k < 4",
          "INSERT INTO $t (k) VALUES (12)",
          "INSERT INTO $t (k) VALUES (12) ON DUPLICATE KEY UPDATE id = 90000",
          "INSERT INTO $t (k) VALUES (13)");
      own.agree("SELECT COUNT(*) FROM by_k");
    }
  }

  @ParameterizedTest
  @CsvSource({"TINYINT, 125", "BIGINT UNSIGNED, 18446744073709551612"})
  void idsEndAtTheColumnsMaximum(String type, String start) {
    twin.agree(
        "DROP TABLE IF EXISTS by_k",
        "CREATE TABLE by_k (id %s AUTO_INCREMENT KEY, k INT) AUTO_INCREMENT = %s"
            .formatted(type, start),
        "INSERT INTO by_k (k) VALUES (1), (2), (3)",
        "SELECT LAST_INSERT_ID()",
        "SELECT * FROM by_k");
    assertThat(twin.gateway().failure("INSERT INTO by_k (k) VALUES (4), (5)").code())
        .isEqualTo(1062);
    twin.agree("SELECT * FROM by_k");
  }

  @Test
  void oddNamesStayNames() throws SQLException {
    twin.create("by_k", "`i``d'\\` INT AUTO_INCREMENT KEY, k INT, CONSTRAINT `c'\\` CHECK (k < 9)");
    writeAlike(
        twin,
        "by_k",
        "INSERT INTO $t (k) VALUES (1), (2)",
        "INSERT INTO $t VALUES (5 + 5, 1)",
        "UPDATE $t SET `i``d'\\` = 20 WHERE k = 2",
        "INSERT IGNORE INTO $t (k) VALUES (3), (9), (4)");
    twin.failAlike("INSERT INTO by_k (k) VALUES (9)");
    twin.failAlike("INSERT INTO by_k VALUES (1, 1)");
  }

  @Test
  @LongRun
  void idsAreUniqueOverGatewaysAndRestarts() throws IOException {
    try (Deployment second = new Deployment("ids_second", TABLES);
        Deployment first = new Deployment("ids_first", TABLES).serve();
        Client client = first.connect()) {
      client.run("CREATE TABLE by_k (" + COLUMNS + ")");
      second.setMap(
          first
              .map()
              .replaceFirst("listen: .*", "listen: 127.0.0.1:" + second.gateway().port())
              .replaceFirst("admin: .*", "admin: 127.0.0.1:" + LocalServer.freePort()));
      String insert = "INSERT INTO by_k (k) VALUES " + "(1), (2), (3), ".repeat(30) + "(4)";
      for (int life = 0; life < 2; life++) {
        second.serve();
        try (Writers writers =
            new Writers(
                4,
                i -> (i % 2 == 0 ? first : second).gateway().connect(first.database()),
                (writer, round) -> writer.run(insert))) {
          writers.awaitRounds(60);
          writers.finish();
        }
        assertThat(client.column("SELECT id FROM by_k")).doesNotHaveDuplicates();
        if (life == 0) {
          second.kill();
        }
      }
      long highest = client.number("SELECT id FROM by_k ORDER BY id DESC LIMIT 1");
      client.run("TRUNCATE by_k", insert);
      assertThat(client.number("SELECT LAST_INSERT_ID()"))
          .as("while the other gateway holds a block")
          .isGreaterThan(highest);
    }
  }

  @Test
  void anAdoptedTableStartsPastItsHighestId() {
    try (Deployment adopted =
            new Deployment("ids_adopted", eightTables("t", "mod", "k", "ids: global"));
        Shards shards = adopted.shards()) {
      shards.onEachTable("CREATE TABLE t_%d (" + COLUMNS + ")");
      shards.onEachTable("INSERT INTO t_%d VALUES (70%d, %d, 0)");
      List<String> before = shards.objects();
      try (Client client = adopted.serve().connect()) {
        client.run("INSERT INTO t (k) VALUES (0)");
        assertThat(client.number("SELECT LAST_INSERT_ID()")).isEqualTo(708);
        adopted.command("uninstall");
        assertThat(shards.objects()).isEqualTo(before);
        client.run("INSERT INTO t (k) VALUES " + "(1), ".repeat(2000) + "(2)");
        assertThat(client.column("SELECT id FROM t")).doesNotHaveDuplicates();
      }
    }
  }
}
