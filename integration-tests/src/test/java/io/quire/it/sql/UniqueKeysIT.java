package io.quire.it.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Keys without the shard key hold over all physical tables, as they would in one. */
class UniqueKeysIT {
  private static final String TABLES =
      """
      t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1, s0.t_2] }
      u: { method: mod, shard_key: k, physical: [s0.u_0, s1.u_1] }
      old: { method: mod, shard_key: k, physical: [s0.old_0, s1.old_1] }
      own: { method: mod, shard_key: k, ids: shard, physical: [s0.own_0, s1.own_1] }
      """;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin("allowLoadLocalInfile=true");

  @BeforeAll
  static void serve() {
    deployment = new Deployment("unique_keys", TABLES);
    try (Shards shards = deployment.shards()) {
      String create =
          "CREATE TABLE old_%d (id INT AUTO_INCREMENT PRIMARY KEY, k INT, mail VARCHAR(9) UNIQUE, v INT)";
      shards
          .s0()
          .run(
              create.formatted(0),
              "INSERT INTO old_0 VALUES (1, 0, 'twice', 0), (2, 0, 'a', 0), (3, 0, 'b', 0)");
      shards.s1().run(create.formatted(1), "INSERT INTO old_1 VALUES (1, 1, 'twice', 0)");
    }
    deployment.serve();
    try (Twin twin = deployment.twin()) {
      twin.create(
          "t",
          "id INT PRIMARY KEY, k INT NOT NULL, mail VARCHAR(9), v INT DEFAULT 0, UNIQUE (mail)");
    }
  }

  /** Answers are equal to the letter, and so are the warnings and the rows that are left. */
  private void same(String table, String statements) {
    for (String sql : statements.lines().toList()) {
      assertThat(twin.gateway().answer(sql)).as(sql).isEqualTo(twin.oracle().answer(sql));
      assertThat(twin.gateway().rows("SHOW WARNINGS"))
          .as(sql)
          .containsExactlyInAnyOrderElementsOf(twin.oracle().rows("SHOW WARNINGS"));
      twin.agree("SELECT * FROM " + table);
    }
  }

  private void empty() {
    twin.gateway().run("DELETE FROM t");
    twin.oracle().run("DELETE FROM t");
  }

  private void fill() {
    empty();
    twin.agree(
        "INSERT INTO t VALUES (1, 1, 'a', 0), (2, 2, 'b', 0), (3, 3, 'é', 0), (4, 4, NULL, 0)");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DO 0",
        "BEGIN",
        "SET unique_checks = 1, transaction_isolation = 'READ-COMMITTED', autocommit = 0"
      })
  void everyWriteMeetsTheRowsOfOtherTables(String start) {
    fill();
    twin.agree(start);
    same(
        "t",
        """
        INSERT INTO t VALUES (1, 2, 'x', 0)
        INSERT INTO t VALUES (9, 2, 'A', 0)
        INSERT INTO t VALUES (2, 1, 'a', 0)
        INSERT INTO t VALUES (1, 1, 'b', 0)
        INSERT INTO t VALUES (4 + 5, 2, CONCAT('E', ''), 0)
        INSERT INTO t VALUES (5, 5, NULL, 0), (6, 6, NULL, 0)
        INSERT INTO t VALUES (7, 1, 'x', 0), (8, 2, 'X', 0)
        INSERT INTO t VALUES (7, 2, 'a', 0), (3, 3, 'y', 0)
        INSERT INTO t (id, k) VALUES (1.4, 3)
        INSERT IGNORE INTO t VALUES (2, 6, 'p', 1), (7, 7, 'q', 1), (7, 8, 'r', 2), (8, 8, 'Q', 3)
        INSERT IGNORE INTO t VALUES (20, 0, 'long text one', 0)
        INSERT IGNORE INTO t VALUES (21, 1, 'long text two', 0)
        REPLACE INTO t VALUES (1, 3, 'b', 7)
        REPLACE INTO t VALUES (10, 1, 'n', 1), (10, 2, 'm', 2), (11, 3, 'M', 3)
        INSERT INTO t VALUES (3, 4, 'z', 5) ON DUPLICATE KEY UPDATE v = v + VALUES(v)
        INSERT INTO t VALUES (30, 4, 'E', 5), (31, 1, 'new', 1), (32, 2, 'NEW', 2) AS n ON DUPLICATE KEY UPDATE v = t.v + n.v
        INSERT INTO t VALUES (3, 3, 'b', 0) AS n ON DUPLICATE KEY UPDATE mail = n.mail
        INSERT INTO t VALUES (3, 3, 'c', 0) ON DUPLICATE KEY UPDATE mail = VALUES(mail)
        INSERT INTO t VALUES (3, 3, 'c', 0) ON DUPLICATE KEY UPDATE id = 4
        UPDATE t SET id = 4 WHERE id = 3
        UPDATE t SET mail = 'B' WHERE id = 3
        UPDATE t SET mail = 'B' WHERE id = 1
        SET sql_safe_updates = 1
        UPDATE t SET id = 1, k = 3, mail = 'B', v = 8 WHERE id = 1
        UPDATE t SET mail = 'd' WHERE id = 3
        SET sql_safe_updates = 0
        UPDATE t SET mail = 'same' WHERE id IN (4, 5)
        UPDATE IGNORE t SET mail = 'same' WHERE id IN (4, 5, 6)
        UPDATE t SET id = id + 1
        UPDATE t SET id = id + 1 ORDER BY id DESC
        UPDATE t SET id = id - 1
        UPDATE t SET id = id + 1 ORDER BY id DESC LIMIT 4
        DELETE FROM t WHERE id = 1
        INSERT INTO t VALUES (1, 4, 'b', 0)
        INSERT INTO t SELECT id, k + 1, NULL, 0 FROM t WHERE id = 3
        INSERT IGNORE INTO t SELECT id + 1, k + 1, NULL, 0 FROM t ORDER BY id
        COMMIT
        """);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          c VARCHAR(9) COLLATE utf8mb4_general_ci, UNIQUE (c)      | 'ab'            | 'AB  '          | 'ab\\t'
          c VARCHAR(9) COLLATE utf8mb4_0900_ai_ci, UNIQUE (c)      | 'ß'             | 'ss'            | 'ss '
          c CHAR(9) CHARSET latin1, UNIQUE (c)                     | 'é'             | 'É '            | 'f'
          c VARCHAR(9) CHARSET utf16, UNIQUE (c)                   | 'a'             | 'A'             | 'b'
          c TEXT COLLATE utf8mb4_0900_ai_ci, UNIQUE (c(3))         | 'a%c one'       | 'A%C two'       | 'abc one'
          c VARCHAR(9) COLLATE utf8mb4_general_ci, UNIQUE (c(3))   | 'a'             | 'a    x'        | 'ab'
          c BLOB, UNIQUE (c(2))                                    | X'00FF01'       | X'00FF02'       | X'00'
          c BINARY(3), UNIQUE (c)                                  | 'a'             | X'610000'       | 'A'
          c DECIMAL(5, 2), UNIQUE (c)                              | 1.5             | '1.50'          | 1.51
          c FLOAT, UNIQUE (c)                                      | 0.1             | '0.1'           | 0.2
          c ENUM('x', 'y'), UNIQUE (c)                             | 'y'             | 2               | 'x'
          c BIT(9), UNIQUE (c)                                     | 65              | b'1000001'      | 66
          c BIGINT UNSIGNED, UNIQUE (c) INVISIBLE                  | 18446744073709551615 | ~0         | 18446744073709551614
          c DATETIME(1), UNIQUE (c DESC)                           | '2024-01-02'    | 20240102000000  | '2024-01-02 00:00:00.1'
          c TIMESTAMP NULL, UNIQUE (c)                             | '2024-01-02'    | 20240102000000  | '2024-01-02 00:00:01'
          c INT, d INT DEFAULT 7, UNIQUE (d, c)                    | 1               | '1'             | 2
          c INT, g INT AS (c DIV 10), UNIQUE (g)                   | 11              | 12              | 21
          c VARCHAR(9) COLLATE utf8mb4_bin, UNIQUE ((LOWER(c)))    | 'Ab'            | 'aB'            | 'ac'
          c JSON, UNIQUE ((CAST(c->>'$.a' AS CHAR(9))))            | JSON_OBJECT('a', 1, 'b', 1) | JSON_OBJECT('a', 1) | JSON_OBJECT('a', 2)
          """)
  void valuesClashAsTheirKeyCompares(String definition, String first, String equal, String other) {
    twin.agree("SET time_zone = '+05:30'");
    twin.create("u", "k INT, " + definition);
    same(
        "u",
        """
        INSERT INTO u (k, c) VALUES (0, %1$s)
        INSERT INTO u (k, c) VALUES (1, %2$s)
        INSERT INTO u (k, c) VALUES (1, %3$s), (1, %2$s)
        INSERT INTO u (k, c) VALUES (1, %3$s), (2, NULL), (3, NULL)
        UPDATE u SET c = %2$s WHERE k = 1
        INSERT INTO u (k, c) VALUES (5, %2$s) ON DUPLICATE KEY UPDATE k = k + 7
        REPLACE INTO u (k, c) VALUES (8, %1$s)
        """
            .formatted(first, equal, other));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "REPLACE"})
  void aFileMeetsThemToo(String duplicates) throws IOException {
    fill();
    Path file =
        Files.writeString(
            Workspace.path("unique.txt"), "1\t2\tx\t1\n8\t3\tb\t1\n9\t1\tü\t1\n10\t2\tU\t1\n");
    same(
        "t",
        "LOAD DATA LOCAL INFILE '" + file + "' " + duplicates + " INTO TABLE t CHARSET utf8mb4");
  }

  @Test
  void aTableThatDisagreesWithTheMapIsNotToldItsPath() {
    twin.agree("DROP TABLE IF EXISTS u");
    assertThat(twin.gateway().failure("CREATE TABLE u (id INT)").message())
        .contains("tables.u.shard_key")
        .doesNotContain(".yaml");

    twin.create("u", "id INT, k INT");
    try (Shards shards = deployment.shards()) {
      shards.s0().run("ALTER TABLE u_0 RENAME COLUMN k TO other");
      shards.s1().run("ALTER TABLE u_1 RENAME COLUMN k TO other");
      Supplier<String> answer = () -> twin.gateway().answer("SELECT * FROM u").toString();
      try {
        Await.until("it is not served", () -> answer.get().contains("tables.u."));
        assertThat(answer.get()).doesNotContain(".yaml");
      } finally {
        shards.s0().run("ALTER TABLE u_0 RENAME COLUMN other TO k");
        shards.s1().run("ALTER TABLE u_1 RENAME COLUMN other TO k");
      }
      Await.until("it is served", () -> !answer.get().contains("is not served"));
    }
  }

  @Test
  void columnsThatAreLeftOutHaveTheirDefaults() {
    twin.create(
        "u",
        "k INT, mail VARCHAR(9) UNIQUE, a INT DEFAULT 1, b VARCHAR(9) DEFAULT '', c INT, j JSON, UNIQUE (a, b, c)");
    same(
        "u",
        """
        INSERT INTO u (k, j) VALUES (1, JSON_OBJECT('on', DATE '2020-02-02')), (2, NULL)
        SELECT JSON_TYPE(j->'$.on') FROM u WHERE k = 1
        INSERT INTO u (k, c) VALUES (1, 5)
        INSERT INTO u (k, a, c) VALUES (2, DEFAULT, 5)
        """);
    twin.agree("ALTER TABLE u ALTER mail SET DEFAULT 'none'");
    same("u", "INSERT INTO u (k) VALUES (1)\nINSERT INTO u (k) VALUES (2)");
  }

  @Test
  void evaluatedRowsWarnOnceAndMayHoldZeroDates() throws IOException {
    twin.create("u", "k INT, n INT UNIQUE, e ENUM('a'), d DATE, t DATETIME(2)");
    Path file = Files.writeString(Workspace.path("bad-enum.txt"), "1\t9\tz\n");
    same(
        "u",
        """
        INSERT IGNORE INTO u VALUES (1, 1 + 0, 'z', 'no', '2020-02-31'), (2, 2, 'a', NULL, NULL)
        UPDATE IGNORE u SET n = 5, e = 'y', d = '2020-13-01' WHERE n = 2
        UPDATE u SET k = 3 WHERE k = 1
        UPDATE u SET k = 4 WHERE k = 3
        UPDATE u SET n = n + 10
        SET sql_mode = 'ALLOW_INVALID_DATES'
        INSERT INTO u VALUES (5, 0, 'a', '2020-02-31', '2020-00-01 10:00:00.50')
        SET sql_mode = DEFAULT
        UPDATE u SET k = 7 WHERE k = 5
        LOAD DATA LOCAL INFILE '%s' INTO TABLE u (k, n, e)
        """
            .formatted(file));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void replacingAnEqualRowDeletesNothing(boolean affectedRows) {
    try (Twin own = deployment.twin("useAffectedRows=" + affectedRows)) {
      own.create(
          "u",
          "id INT AUTO_INCREMENT, k INT, v VARCHAR(9) DEFAULT 'x', w INT DEFAULT (k + 1), f FLOAT, j JSON, at TIMESTAMP NULL ON UPDATE NOW(), PRIMARY KEY (id, k)");
      for (String rows :
          List.of(
              "(id, k) VALUES (1, 1), (2, 2), (3, 3)",
              "(id, k) VALUES (1, 1)",
              "(id, k) VALUES (1, 1), (3, 3)",
              "(id, k, v) VALUES (1, 1, 'X'), (3, 3, 'x'), (5, 5, k + 1), (2, 2, 'x'), (5, 5, 'y')",
              "SET id = 1, k = 1, w = 9, f = 0.1, j = JSON_ARRAY(DATE '2020-02-02')",
              "SET id = 1, k = 1, w = 9, f = 0.1, j = JSON_ARRAY(DATE '2020-02-02')",
              "(id, k) VALUES (1, 1)",
              "(id, k) SELECT id, k FROM u",
              "(k) VALUES (1)")) {
        own.agree("REPLACE INTO u " + rows, "SHOW WARNINGS", "SELECT * FROM u");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "w INT DEFAULT (v + 1), v INT DEFAULT 5",
        "w INT DEFAULT (v IS NULL), v INT",
        "w INT DEFAULT (v + 1) INVISIBLE, v INT DEFAULT 5 INVISIBLE",
        "v INT DEFAULT (k + 1), w INT DEFAULT (v + 1)",
        "w INT DEFAULT (v + 1), v ENUM('a', '70') NOT NULL",
        "v TEXT DEFAULT ('a'), w BIT(8) NOT NULL DEFAULT 3"
      })
  void aReplacedRowsDefaultsReadNothingOfTheOldRow(String columns) {
    twin.create("u", "k INT PRIMARY KEY, " + columns);
    twin.agree(
        "INSERT INTO u (k, v, w) VALUES (1, '70', 80), (2, '70', 80)",
        "REPLACE INTO u (k) VALUES (1)",
        "REPLACE INTO u (k, w) VALUES (2, DEFAULT)",
        "SELECT k, w FROM u");
  }

  @Test
  void manyRowsAreCheckedWithFewStatements() {
    empty();
    try (Shards shards = deployment.shards()) {
      long before = shards.status("Com_select");
      twin.fill("t", 3000, i -> "%d, %d, 'm%d', 0".formatted(i, i / 2, i));
      assertThat(shards.status("Com_select") - before).isLessThan(1000);
    }
    twin.agree("SET unique_checks = 0");
    twin.failAlike("INSERT INTO t VALUES (5000, 1, 'x', 0), (2999, 0, 'y', 0)");
    twin.agree("UPDATE t SET id = id + 5000 WHERE id < 300", "SELECT * FROM t");
  }

  @Test
  void generatedIdsGoOnAsInOneTable() {
    twin.create(
        "u", "id INT AUTO_INCREMENT PRIMARY KEY, k INT, mail VARCHAR(9) UNIQUE, v INT DEFAULT 1");
    same(
        "u",
        """
        INSERT INTO u (k, mail) VALUES (1, 'a'), (2, 'b')
        INSERT INTO u (k, mail) VALUES (2, 'a'), (1, 'c'), (1, 'b') ON DUPLICATE KEY UPDATE v = v + 1
        SELECT LAST_INSERT_ID()
        INSERT INTO u (id, k) VALUES (1, 2)
        INSERT INTO u (k, mail) VALUES (2, 'a') ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id)
        SELECT LAST_INSERT_ID()
        """);
  }

  @ParameterizedTest
  @CsvSource({
    "'INSERT INTO t VALUES (9, 1, NULL, 0)', 9, COMMIT, 1062",
    "'INSERT INTO t VALUES (9, 1, NULL, 0)', 9, ROLLBACK, 0",
    "DELETE FROM t WHERE k = 1, 1, COMMIT, 0",
    "DELETE FROM t WHERE k = 1, 1, ROLLBACK, 1062"
  })
  void aWriterWaitsForTheOutcomeOfAnUncommittedValue(String first, int id, String end, int error) {
    fill();
    try (Client other = deployment.connect();
        Shards shards = deployment.shards()) {
      twin.gateway().run("BEGIN", first);
      CompletableFuture<Answer> second =
          CompletableFuture.supplyAsync(
              () -> other.answer("INSERT INTO t VALUES (" + id + ", 2, NULL, 0)"));
      Await.until(
          "it waits",
          () ->
              second.isDone()
                  || shards
                          .s1()
                          .number(
                              "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE '%unique_keys_1%FOR SHARE' AND id <> CONNECTION_ID()")
                      > 0);
      assertThat(second).isNotDone();
      twin.gateway().run(end);
      assertThat(second.join() instanceof Answer.Failure failure ? failure.code() : 0)
          .isEqualTo(error);
      assertThat(other.number("SELECT COUNT(*) FROM t WHERE id = " + id)).isEqualTo(1);
    }
  }

  @Test
  void writersOfNeighbouringValuesDoNotWait() {
    twin.create(
        "u",
        "id INT, k INT, a VARCHAR(9), b VARCHAR(9), c VARCHAR(9), PRIMARY KEY (id, k), UNIQUE (id), UNIQUE (a), UNIQUE (b(2)), UNIQUE ((UPPER(c)))");
    try (Client other = deployment.connect()) {
      List<Client> both = List.of(twin.gateway(), other);
      both.forEach(client -> client.run("SET innodb_lock_wait_timeout = 1", "BEGIN"));
      String row = "(%1$d, %2$d, 'a%1$d', '%1$db', 'c%1$d')";
      for (int i = 0; i < 8; i++) {
        int id = 90 - 10 * i;
        String rows =
            row.formatted(id, i)
                + (i < 2
                    ? ""
                    : ", " + row.formatted(id + 1, i + 1) + ", " + row.formatted(id + 2, i));
        both.get(i % 2)
            .run("INSERT INTO u VALUES " + rows + (i < 6 ? "" : " ON DUPLICATE KEY UPDATE k = 0"));
      }
      both.forEach(client -> client.run("COMMIT"));
      assertThat(other.number("SELECT COUNT(*) FROM u")).isEqualTo(20);
    }
  }

  @Test
  void anAdoptedTableKeepsItsDuplicatesAndGetsNoMore() {
    Client client = twin.gateway();
    assertThat(client.answer("UPDATE old SET v = 1 WHERE mail = 'twice'"))
        .isEqualTo(new Answer.Affected(2));
    assertThat(client.answer("UPDATE old SET id = 1, mail = 'twice', v = 2 WHERE id = 1"))
        .isEqualTo(new Answer.Affected(2));
    assertThat(client.failure("INSERT INTO old VALUES (2, 1, NULL, 0)").code()).isEqualTo(1062);
    client.run("INSERT INTO old (k, mail) VALUES (0, 'own')");
    assertThat(client.number("SELECT LAST_INSERT_ID()")).isEqualTo(4);
    for (int i = 0; i < 4; i++) {
      client.run("INSERT INTO old (k, mail) VALUES (1, 'x%1$d'), (0, 'y%1$d')".formatted(i));
      assertThat(client.column("SELECT mail FROM old WHERE id = LAST_INSERT_ID()"))
          .containsExactly("x" + i);
      try (Shards shards = deployment.shards()) {
        shards
            .s0()
            .run(
                "INSERT INTO old_0 (id, k) VALUES ("
                    + (client.number("SELECT MAX(id) FROM old") + 1)
                    + ", 0)");
      }
    }
    client.run(
        "REPLACE INTO old (k, mail) VALUES (0, 'last')",
        "INSERT INTO old (k, mail) VALUES (1, 'a') ON DUPLICATE KEY UPDATE v = 5");
    assertThat(client.rows("SELECT COUNT(*), COUNT(DISTINCT id), SUM(v) FROM old WHERE id > 1"))
        .containsExactly(List.of("16", "16", "5"));
    assertThat(client.answer("DELETE FROM old WHERE id = 1")).isEqualTo(new Answer.Affected(2));
  }

  @Test
  void idsThatAreMeantToRepeatDo() {
    Client client = twin.gateway();
    client.run(
        "CREATE TABLE own (id INT AUTO_INCREMENT PRIMARY KEY, k INT, mail VARCHAR(9) UNIQUE)",
        "INSERT INTO own (k, mail) VALUES (0, 'a'), (1, 'b')",
        "INSERT INTO own VALUES (5, 0, NULL), (5, 1, NULL)");
    assertThat(client.column("SELECT id FROM own ORDER BY id")).containsExactly("1", "1", "5", "5");
    assertThat(client.failure("INSERT INTO own (k, mail) VALUES (1, 'a')").code()).isEqualTo(1062);
  }
}
