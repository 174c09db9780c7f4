package io.quire.it.sql;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Writes, transactions and table definitions leave what they would leave in one MySQL. */
class WritesIT {
  private static final String ALL = "SELECT * FROM t";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Twin other = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
            "writes", eightTables("t", "mod", "id") + eightTables("u", "mod", "k", "ids: shard"));
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY, create_time DATETIME(6), v TINYINT NOT NULL DEFAULT 5");
      twin.create("plain", "id INT PRIMARY KEY");
    }
  }

  @BeforeEach
  void load() {
    twin.agree("DELETE FROM t", "DELETE FROM plain", "DROP TABLE IF EXISTS u");
    twin.fill("t", 16, i -> i + ", NULL, " + i);
  }

  private void othersSeeTheSame() {
    other.agree(ALL, "SELECT COUNT(*) FROM t", "SELECT * FROM plain");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "INSERT INTO t VALUES (20, NULL, 1), (21, '2024-01-01', DEFAULT), (28, NULL, 1 + (2))",
        "INSERT INTO writes.t (v, `ID`) VALUE (1, 20), (2, 21)",
        "INSERT t SET v = 1, id = 21",
        "insert into t(id)values(20),/* ),( */(21);",
        "INSERT INTO t (id, v) VALUES (20, id + 1), (21, id + 2)",
        "INSERT IGNORE INTO t (id, v) VALUES (1, 1), (20, 999), (21, NULL)",
        "REPLACE t (id, v) VALUES (1, 9), (6, 9), (20, 9)",
        "INSERT INTO t (id) VALUES (1), (5), (20) ON DUPLICATE KEY UPDATE v = VALUES(v)",
        "UPDATE t SET v = 7",
        "UPDATE t AS x SET x.v = x.v + 1 WHERE x.id IN (1, 6)",
        "UPDATE t SET t.v = 0 WHERE id = 3 ORDER BY v LIMIT 1",
        "UPDATE t SET v = 0 WHERE id = 1 AND id = 2",
        "DELETE FROM t WHERE v % 2 = 0",
        "DELETE FROM t WHERE t.id = 3 LIMIT 1",
        "DELETE FROM t",
        "TRUNCATE t"
      })
  void writesChangeAndReportTheSameRows(String write) {
    twin.agree(write);
    othersSeeTheSame();
  }

  @Test
  void aClientThatAsksForFoundRowsGetsThem() {
    try (Twin found = deployment.twin("useAffectedRows=false")) {
      found.agree("UPDATE t SET v = 7", "UPDATE t SET v = 7 WHERE id = 1");
    }
  }

  @Test
  void nowIsOneInstantForAllRowsOfAStatement() {
    Client client = twin.gateway();
    client.run("UPDATE t SET create_time = NOW(6)");
    assertThat(client.column("SELECT create_time FROM t").stream().distinct()).hasSize(1);
    assertThat(client.column("SELECT NOW(6) FROM t").stream().distinct()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "INSERT INTO t (id) VALUES (16), (17), (20), (21), (7)",
        "INSERT INTO t (id) VALUES (0), (17), (20), (23)",
        "INSERT INTO t (id, v) VALUES (16, 1), (17, 1), (18, 999)",
        "UPDATE t SET v = v + 113",
        "UPDATE t SET v = IF(id = 2, NULL, 50)"
      })
  void aStatementThatFailsOnOneTableIsUndoneOnAll(String write) {
    Twin.assertSame(write, twin.gateway().answer(write), twin.oracle().failure(write));
    othersSeeTheSame();

    twin.agree("BEGIN", "INSERT INTO t (id) VALUES (40), (44)");
    Twin.assertSame(write, twin.gateway().answer(write), twin.oracle().failure(write));
    twin.agree(ALL, "COMMIT");
    othersSeeTheSame();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "BEGIN; COMMIT",
        "START TRANSACTION; ROLLBACK",
        "SET autocommit = 0; COMMIT",
        "SET autocommit = 0; ROLLBACK",
        "SET autocommit = 0; SET autocommit = 1",
        "BEGIN; BEGIN",
        "BEGIN; CREATE TABLE u (k INT)",
        "BEGIN; CREATE TABLE IF NOT EXISTS plain (id INT)"
      })
  void aTransactionSpansShardsAndPlainTables(String beginAndEnd) {
    String[] statements = beginAndEnd.split("; ", -1);
    twin.agree(statements[0], "DELETE FROM t WHERE id = 7", "INSERT INTO plain VALUES (1)");
    twin.agree("UPDATE t SET v = 0", ALL);
    othersSeeTheSame();
    twin.agree(statements[1]);
    othersSeeTheSame();
  }

  @Test
  void aSavepointCoversServersThatJoinAfterIt() {
    twin.agree("BEGIN", "DELETE FROM t WHERE id = 0", "SAVEPOINT a", "DELETE FROM t WHERE id = 7");
    twin.agree("SAVEPOINT b", "UPDATE t SET v = 0", "ROLLBACK TO SAVEPOINT b", ALL);
    twin.agree("ROLLBACK TO a", ALL);
    twin.failAlike("ROLLBACK TO b");
    twin.agree("DELETE FROM t WHERE id = 6", "RELEASE SAVEPOINT a");
    twin.failAlike("ROLLBACK TO a");
    twin.agree("COMMIT");
    othersSeeTheSame();
  }

  @Test
  void aReadOnlyTransactionWritesNothing() {
    twin.agree("START TRANSACTION READ ONLY");
    twin.failAlike("DELETE FROM t WHERE id = 7");
    twin.failAlike("DELETE FROM t");
    twin.agree("COMMIT");
    othersSeeTheSame();
  }

  @Test
  void aClientThatVanishesIsRolledBack() throws Exception {
    Client vanishing = deployment.connect();
    vanishing.run("BEGIN", "DELETE FROM t");
    vanishing.jdbc().abort(Runnable::run);
    twin.agree("UPDATE t SET v = 99");
    othersSeeTheSame();
  }

  @Test
  void theLoserOfADeadlockIsRolledBackOnEveryServer() throws Exception {
    Client loser = twin.gateway();
    Client winner = other.gateway();
    // InnoDB rolls back the transaction that has written less.
    winner.run("BEGIN", "UPDATE t SET v = 50 WHERE id IN (1, 2, 3, 9, 10, 11)");
    loser.run("BEGIN", "UPDATE t SET v = 60 WHERE id = 7", "UPDATE t SET v = 60 WHERE id = 0");
    Thread blocked = new Thread(() -> winner.run("UPDATE t SET v = 50 WHERE id = 0", "COMMIT"));
    blocked.start();
    Await.until("the winner waits", () -> shards.status("Innodb_row_lock_current_waits") > 0);
    assertThat(loser.failure("UPDATE t SET v = 60 WHERE id = 1").code()).isEqualTo(1213);
    blocked.join();
    loser.run("COMMIT");

    twin.oracle().run("UPDATE t SET v = 50 WHERE id IN (0, 1, 2, 3, 9, 10, 11)");
    othersSeeTheSame();
  }

  @Test
  void createAndDropReachEveryPhysicalTable() {
    List<String> before = shards.objects();
    twin.failAlike("SELECT * FROM u");
    twin.failAlike("DROP TABLE u");
    twin.failAlike("CREATE TABLE u (k INT, k INT)");
    assertThat(shards.objects()).isEqualTo(before);

    twin.agree("CREATE TABLE u (k INT, v INT, CONSTRAINT positive CHECK (v > 0)) COMMENT 'u'");
    assertThat(shards.objects()).contains("home.u", "s0.u_0", "s0.u_3", "s1.u_4", "s1.u_7");
    twin.failAlike("CREATE TABLE u (k INT)");
    twin.agree("INSERT INTO u VALUES (1, 1), (6, 1)", "CREATE TABLE IF NOT EXISTS u (k INT)");
    twin.agree("SELECT * FROM u", "SELECT COUNT(*) FROM u", "SHOW COLUMNS FROM u");
    assertThat(twin.gateway().failure("INSERT INTO u VALUES (2, 0)").code())
        .isEqualTo(twin.oracle().failure("INSERT INTO u VALUES (2, 0)").code());

    twin.agree("DROP TABLE u");
    assertThat(shards.objects()).isEqualTo(before);
  }

  @Test
  void aTableWithoutItsShardKeyIsNotCreated() {
    List<String> before = shards.objects();
    assertThat(twin.gateway().failure("CREATE TABLE u (id INT)").message())
        .containsPattern("\\bk\\b");
    assertThat(shards.objects()).isEqualTo(before);
  }

  @Test
  void eachTableMayNumberItsOwnRows() {
    twin.create("u", "id INT AUTO_INCREMENT PRIMARY KEY, k INT");
    twin.agree("INSERT INTO u (k) VALUES (5), (5)", "INSERT INTO u (k) VALUES (5)");
    twin.agree("SELECT LAST_INSERT_ID()", "SELECT * FROM u");
  }

  @Test
  void aRestartedGatewayKnowsItsTables() {
    twin.close();
    other.close();
    try (Twin after = deployment.serve().twin()) {
      after.agree("INSERT INTO t (id) VALUES (20), (21)", ALL, "SELECT COUNT(*) FROM t");
      assertThat(after.gateway().plan("SELECT COUNT(*) FROM t")).contains("CounterCount");
    }
  }
}
