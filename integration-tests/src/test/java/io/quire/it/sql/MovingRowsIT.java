package io.quire.it.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A row whose shard key changes goes to the physical table of its new key. */
class MovingRowsIT {
  private static final String TABLES =
      """
      t: { method: mod, shard_key: k, count_by: [v], physical: [s0.t_0, s1.t_1, s0.t_2] }
      h: { method: hash, shard_key: k, physical: [s0.h_0, s1.h_1, s0.h_2] }
      fresh: { method: mod, shard_key: k, physical: [s0.fresh_0, s1.fresh_1, s0.fresh_2] }
      fired: { method: mod, shard_key: k, physical: [s0.fired_0, s1.fired_1] }
      parent: { method: mod, shard_key: k, physical: [s0.parent_0, s1.parent_1] }
      """;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("moving_rows", TABLES);
    try (Shards shards = deployment.shards()) {
      for (int i = 0; i < 2; i++) {
        (i == 0 ? shards.s0() : shards.s1())
            .run(
                "CREATE TABLE fired_%d (id INT PRIMARY KEY, k INT, v INT)".formatted(i),
                "CREATE TRIGGER fired BEFORE INSERT ON fired_%d FOR EACH ROW SET NEW.v = 1"
                    .formatted(i),
                "CREATE TABLE parent_%d (id INT PRIMARY KEY, k INT)".formatted(i),
                "CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES parent_%d (id) ON DELETE CASCADE)"
                    .formatted(i));
      }
    }
    deployment.serve();
  }

  /** Each row is also found by its key, which asks only one table. */
  private void agree(String table, String statements) {
    for (String sql : statements.lines().toList()) {
      assertThat(twin.gateway().answer(sql)).as(sql).isEqualTo(twin.oracle().answer(sql));
      twin.agree(
          "SELECT @@warning_count", "SELECT * FROM " + table, "SELECT COUNT(*) FROM " + table);
      for (String key :
          twin.oracle()
              .column(
                  "SELECT DISTINCT QUOTE(CONVERT(k USING utf8mb4)) FROM " + table + " LIMIT 6")) {
        twin.agree("SELECT * FROM " + table + " WHERE k <=> " + key);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"DO 0", "BEGIN"})
  void rowsMoveWithAllTheirValues(String start) {
    twin.create(
        "t",
        """
        id INT AUTO_INCREMENT PRIMARY KEY, k INT, v INT CHECK (v < 99), j JSON, f FLOAT DEFAULT 0.1,
        d DATE DEFAULT '2020-02-02', g INT AS (k * 2), hidden INT DEFAULT 1 INVISIBLE, UNIQUE (k, v)""");
    twin.agree(
        "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'",
        "INSERT INTO t (id, k, v, j, d, hidden) VALUES (0, 0, 0, '[1.5, \"é\"]', '0000-00-00', 7)",
        "SET sql_mode = DEFAULT",
        "INSERT INTO t (k, v) VALUES (1, 1), (2, 2), (3, 3), (4, 3)",
        start);
    agree(
        "t",
        """
        UPDATE t SET k = 2 WHERE id = 0
        UPDATE t SET k = k + 10, v = k WHERE id < 3
        UPDATE t SET k = 4 WHERE id = 3
        UPDATE IGNORE t SET k = 4 WHERE id IN (1, 3)
        UPDATE t SET k = k + 1, v = 96 + id
        UPDATE IGNORE t SET k = k + 1, v = 96 + id
        UPDATE t SET k = NULL WHERE id = 4
        UPDATE t SET k = k + 1, id = 1 WHERE id = 2
        UPDATE t SET k = k + 1, id = id + 20 ORDER BY id DESC LIMIT 3
        UPDATE t JOIN (SELECT 1 AS id, 8 AS n) x USING (id) SET k = n
        INSERT INTO t (id, k, v) VALUES (1, 9, 5), (50, 1, 5) ON DUPLICATE KEY UPDATE k = VALUES(k)
        INSERT INTO t (id, k, v) VALUES (1, 9, 5) ON DUPLICATE KEY UPDATE k = k + 1
        SELECT id, hidden FROM t ORDER BY id
        COMMIT
        SELECT v, COUNT(*) FROM t GROUP BY v ORDER BY v
        """);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          VARCHAR(9) COLLATE utf8mb4_general_ci | CONCAT('é', id, ' ')
          CHAR(9) CHARSET latin1                | CONCAT('é', id)
          VARBINARY(9)                          | CONCAT('b', id)
          DATETIME(2)                           | '2024-01-01' + INTERVAL id DAY
          TIMESTAMP NULL                        | '2024-01-01' + INTERVAL id HOUR
          """)
  void aKeyOfAnyTypeFindsItsTable(String type, String value) {
    twin.create("h", "id INT PRIMARY KEY, k " + type);
    twin.agree("SET time_zone = '+05:30'");
    twin.fill("h", 6, i -> i + ", NULL");
    agree("h", "UPDATE h SET k = " + value);
  }

  @Test
  void rowsWithoutAPrimaryKeyMoveOneByOne() {
    twin.create("h", "k INT, name VARCHAR(5), j JSON");
    twin.agree(
        "INSERT INTO h VALUES (1, 'a', '[1]'), (1, 'a', '[1]'), (1, 'A', '[1]'), (1, 'a', '[2]'), (2, 'a', '[1]'), (NULL, NULL, NULL)");
    agree(
        "h",
        """
        UPDATE h SET k = k + 1
        UPDATE h SET k = 7 WHERE BINARY name = 'A' OR k IS NULL
        UPDATE h SET k = 8 WHERE j->'$[0]' = 2
        """);
  }

  @Test
  void manyRowsMoveTogetherOrNotAtAll() {
    twin.create("h", "id INT PRIMARY KEY, k INT, v INT CHECK (v < 400)");
    twin.fill("h", 400, i -> i + ", " + i + ", " + i);
    agree(
        "h",
        """
        UPDATE h SET k = k + 1, v = v + 1
        UPDATE h SET k = k + 1
        """);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "UPDATE t SET v = 5 WHERE id = 1",
        "UPDATE t SET v = v + 5",
        "UPDATE t SET k = k + 1, v = v + 5",
        "UPDATE t SET id = id + 10",
        "UPDATE t SET v = v + 5 ORDER BY id LIMIT 2",
        "UPDATE t JOIN (SELECT 5 AS n) x SET v = v + n",
        "DELETE FROM t WHERE v = 0",
        "SELECT id, k FROM t FOR UPDATE",
        "SELECT id, k FROM t WHERE id = 1 FOR UPDATE",
        "SELECT id, k FROM t ORDER BY id FOR SHARE",
        "SELECT id, k FROM t ORDER BY id LIMIT 2 FOR UPDATE",
        "SELECT id, REPEAT('x', 200000) FROM t FOR UPDATE",
        "SELECT COUNT(*) FROM t FOR UPDATE",
        "SELECT v, SUM(id) FROM t GROUP BY v FOR UPDATE"
      })
  void aStatementThatWaitsForAMovingRowFindsItInATableThatItHasPassed(String sql) {
    twin.create("t", "id INT PRIMARY KEY, k INT, v INT");
    // Having seen a move, the gateway expects more.
    twin.agree("INSERT INTO t VALUES (1, 1, 0)", "UPDATE t SET k = 0");
    try (Client other = deployment.connect()) {
      other.run("SET transaction_isolation = 'READ-COMMITTED'");
      agreeWhileARowMoves("t", other, "DO 0", sql);
      agreeWhileARowMoves("t", other, "BEGIN", sql);
    }
  }

  @Test
  void anotherGatewayNoticesEvenTheFirstRowThatMoves() {
    twin.create("fresh", "id INT PRIMARY KEY, k INT, v INT");
    try (Deployment second = deployment.sibling().serve();
        Client other = second.connect()) {
      other.run("SET transaction_isolation = 'READ-COMMITTED'", "UPDATE fresh SET v = 1");
      agreeWhileARowMoves("fresh", other, "DO 0", "UPDATE fresh SET v = v + 5");
      agreeWhileARowMoves("fresh", other, "BEGIN", "SELECT id, k FROM fresh FOR UPDATE");
    }
  }

  /** One MySQL has the statement wait for the mover, and then gives it the row as that left it. */
  private void agreeWhileARowMoves(String table, Client other, String start, String sql) {
    String move = "UPDATE " + table + " SET k = 0 WHERE k = 1";
    twin.agree(
        "DELETE FROM " + table, "INSERT INTO " + table + " VALUES (1, 1, 0), (2, 3, 0), (3, 2, 0)");
    twin.gateway().run("BEGIN", "SELECT * FROM " + table + " WHERE k = 1 FOR UPDATE");
    other.run(start);
    CompletableFuture<Answer> waiting = CompletableFuture.supplyAsync(() -> other.answer(sql));
    try (Shards shards = deployment.shards()) {
      awaitIn(shards.s1(), "`moving_rows_1`.`" + table + "_1`", waiting);
    }
    twin.gateway().run(move, "COMMIT");
    twin.oracle().run(move);
    assertThat(inAnyOrder(waiting.join())).as(sql).isEqualTo(inAnyOrder(twin.oracle().answer(sql)));
    other.run("COMMIT");
    twin.agree("SELECT * FROM " + table + " ORDER BY id");
  }

  private static void awaitIn(Client shard, String table, CompletableFuture<?> statement) {
    String running =
        "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE '%"
            + table
            + "%' AND id <> CONNECTION_ID()";
    Await.until("it waits", () -> statement.isDone() || shard.number(running) > 0);
  }

  @Test
  void anUpdateThatStartsAgainFindsARowThatItHadLocked() {
    twin.create("t", "id INT PRIMARY KEY, k INT NOT NULL, v INT, mail INT UNIQUE");
    twin.agree("INSERT INTO t (id, k, v) VALUES (1, 1, 0), (2, 2, 0)");
    String update = "UPDATE t SET mail = NULL, v = v + 5";
    String move = "UPDATE t SET k = 0 WHERE k = ";
    try (Client updater = deployment.connect();
        Client second = deployment.connect();
        Shards shards = deployment.shards()) {
      updater.run("SET transaction_isolation = 'READ-COMMITTED'");
      twin.gateway().run("BEGIN", "SELECT * FROM t WHERE k = 1 FOR UPDATE");
      CompletableFuture<Answer> updating =
          CompletableFuture.supplyAsync(() -> updater.answer(update));
      awaitIn(shards.s1(), "`moving_rows_1`.`t_1`", updating);
      CompletableFuture<?> locking =
          CompletableFuture.runAsync(
              () -> second.run("BEGIN", "SELECT * FROM t WHERE k = 2 FOR UPDATE"));
      awaitIn(shards.s0(), "`moving_rows_0`.`t_2`", locking);
      twin.gateway().run(move + 1, "COMMIT");
      locking.join();
      awaitIn(shards.s0(), "`moving_rows_0`.`t_2`", updating);
      second.run(move + 2, "COMMIT");

      twin.oracle().run(move + 1, move + 2);
      assertThat(updating.join()).isEqualTo(twin.oracle().answer(update));
    }
    twin.agree("SELECT * FROM t ORDER BY id");
  }

  @Test
  void anUpdateThatStartsAgainKeepsTheLevelOfSetTransaction() {
    twin.create("t", "id INT PRIMARY KEY, k INT NOT NULL, v INT, mail INT UNIQUE");
    twin.agree("INSERT INTO t VALUES (1, 0, 0, 1), (2, 1, 1, 2)");
    try (Client updater = deployment.connect();
        Shards shards = deployment.shards()) {
      updater.run(
          "SET transaction_isolation = 'READ-COMMITTED'",
          "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
      twin.gateway().run("BEGIN", "SELECT * FROM t WHERE k = 1 FOR UPDATE");
      CompletableFuture<?> updating =
          CompletableFuture.runAsync(() -> updater.run("UPDATE t SET mail = 7 WHERE v = 0"));
      awaitIn(shards.s1(), "`moving_rows_1`.`t_1`", updating);
      shards.s0().run("SET innodb_lock_wait_timeout = 1");
      assertThat(shards.s0().failure("INSERT INTO t_2 VALUES (3, 2, 0, 3)").code()).isEqualTo(1205);
      twin.gateway().run("COMMIT");
      updating.join();
    }
  }

  @Test
  void anInsertThatWaitsOnTheFirstServerHoldsNothingOnTheSecond() {
    twin.create("t", "id INT AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL, v INT");
    try (Client inserter = deployment.connect();
        Shards shards = deployment.shards()) {
      twin.gateway().run("BEGIN", "DELETE FROM t WHERE k = 0");
      CompletableFuture<?> inserting =
          CompletableFuture.runAsync(() -> inserter.run("INSERT INTO t (k) VALUES (0), (1)"));
      awaitIn(shards.s0(), "`moving_rows_0`.`t_0`", inserting);
      twin.gateway().run("DELETE FROM t", "COMMIT");
      inserting.join();
    }
  }

  private static Object inAnyOrder(Answer answer) {
    return answer instanceof Answer.Rows result
        ? result.rows().stream().map(Object::toString).sorted().toList()
        : answer;
  }

  @Test
  void aMoveThatATriggerOrACascadeWouldNoticeIsRefused() {
    Client client = twin.gateway();
    client.run(
        "INSERT INTO fired VALUES (1, 0, 0)",
        "INSERT INTO parent VALUES (1, 0)",
        "UPDATE fired SET k = 2",
        "UPDATE parent SET k = 2");
    twin.refused("UPDATE fired SET k = 1");
    twin.refused("UPDATE parent SET k = 1");
    assertThat(client.column("SELECT k FROM fired UNION ALL SELECT k FROM parent"))
        .containsExactly("2", "2");
  }
}
