package io.quire.it.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Writes of several tables or of keyless ones, upserts that read others, and table checks. */
class StagedFormsIT {
  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
            "staged_forms",
            """
            t: { method: hash, shard_key: k, physical: [s0.t_0, s1.t_1] }
            u: { method: hash, shard_key: k, physical: [s0.u_0, s1.u_1] }
            """);
    deployment.serve();
  }

  /** Each is answered alike, and leaves the same rows. */
  private void write(String... statements) {
    for (String sql : statements) {
      twin.agree(
          sql,
          "SELECT ROW_COUNT(), LAST_INSERT_ID()",
          "SELECT * FROM t",
          "SELECT * FROM u",
          "SELECT * FROM p");
    }
  }

  @Test
  void aFewRowsOfAPlainTableTravelWithTheWrite() {
    twin.create(
        "t",
        "id INT PRIMARY KEY, k INT NOT NULL, v DECIMAL(20, 8), s VARCHAR(30) COLLATE utf8mb4_bin");
    twin.create("u", "k INT PRIMARY KEY");
    twin.create(
        "p",
        "id INT PRIMARY KEY, n BIGINT UNSIGNED, x DECIMAL(6, 2), name VARCHAR(9), other VARCHAR(9) COLLATE utf8mb4_general_ci, d DATETIME(2)");
    twin.agree(
        "INSERT IGNORE INTO p VALUES (1, 1, 1.10, 'é''a ', 'A', '2024-02-29 01:02:03.45'), (2, ~0, -7, 'A', 'b', 0), (3, NULL, NULL, NULL, NULL, NULL)",
        "INSERT INTO t VALUES (1, 1, 0, 'a'), (2, 2, 0, 'a'), (3, 3, 0, 'A'), (4, 1, 0, 'b'), (5, 9, 0, '')");
    String join = "UPDATE t JOIN p ON p.id = t.k SET ";
    assertThat(twin.gateway().column("EXPLAIN " + join + "s = name WHERE p.id = 1").get(0))
        .startsWith("Send the rows of p");
    for (String wrong :
        List.of(join + "v = 8 WHERE name = 0", join + "v = 9 WHERE id = 1 AND x > 0")) {
      Twin.assertSame(wrong, twin.gateway().answer(wrong), twin.oracle().answer(wrong));
    }
    write(
        "UPDATE t JOIN p ON p.name = t.s SET v = 5 WHERE p.id = 2",
        "UPDATE t JOIN p ON p.other = t.s SET v = 6 WHERE p.id = 1",
        join + "s = CONCAT(name, x, n), v = x / 7 WHERE p.id < 9",
        join + "s = d WHERE p.id = 1",
        join + "s = d WHERE x < 0",
        join + "v = n - 1 WHERE n = 1",
        join + "v = 7 WHERE p.id = 0",
        "UPDATE t LEFT JOIN p ON p.id = t.k AND x > 0 SET v = IFNULL(x, -1)",
        "UPDATE t LEFT JOIN p ON p.id = t.k AND x > 99 SET v = 2 WHERE p.id IS NULL",
        "DELETE t FROM t LEFT JOIN p ON p.id = t.k WHERE p.id IS NULL",
        "DELETE a FROM p b JOIN t a USING (id) WHERE b.x < 0");
  }

  @Test
  void aStagedWriteWaitsForARowWithoutLockingItsIndexEntry() {
    twin.create("t", "id INT PRIMARY KEY, k INT NOT NULL, v INT, KEY (k)");
    twin.create("p", "id INT PRIMARY KEY");
    twin.agree("INSERT INTO t VALUES (1, 1, 0), (2, 2, 0)", "INSERT INTO p VALUES (1)");
    try (Client other = deployment.connect();
        Shards shards = deployment.shards()) {
      twin.gateway().run("BEGIN", "SELECT * FROM t WHERE id = 1 FOR UPDATE");
      CompletableFuture<?> staged =
          CompletableFuture.runAsync(
              () -> other.run("UPDATE t SET v = 1 WHERE EXISTS (SELECT 1 FROM p)"));
      String waits = "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'";
      Await.until(
          "it waits",
          () ->
              Stream.of(shards.s0(), shards.s1())
                  .anyMatch(shard -> !shard.rows(waits).get(0).get(1).equals("0")));
      twin.gateway().run("DELETE FROM t WHERE id = 1", "COMMIT");
      staged.join();
    }
  }

  @Test
  void aJoinedDeleteFindsKeylessRowsOfEveryType() {
    twin.create(
        "t",
        "k INT NOT NULL, j JSON, g GEOMETRY, b BIT(9), e ENUM('2', '1', ''), s SET('1', 'a'), y YEAR, m TIME(2), d DATE, f FLOAT, x BLOB, z TIMESTAMP(3) NULL");
    twin.create("u", "k INT PRIMARY KEY");
    twin.agree(
        "INSERT INTO u VALUES (1), (2), (3)",
        "SET sql_mode = ''",
        """
        INSERT INTO t VALUES
          (1, '{"a": 1.50, "b": [1e2, null]}', POINT(1, 2), 257, '1', '1,a', 0, '-10:00:00.25', '0000-00-00', 0.1, X'00FF', 0),
          (2, JSON_OBJECT('n', 1.10), ST_GeomFromText('POINT(1 2)', 4326), 0, 'bad', '', 2024, 0, '2020-00-15', 16777217, '', '2024-10-27 01:30:00.250'),
          (3, 'null', NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
          (4, 'null', NULL, NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL)""",
        "DELETE t FROM t JOIN u ON u.k + 0 = t.k",
        "SELECT k FROM t");
  }

  private void createKeyed() {
    twin.create("t", "id INT PRIMARY KEY, k INT NOT NULL, v INT, w INT");
    twin.create("u", "k INT PRIMARY KEY, total INT NOT NULL, note VARCHAR(20)");
    twin.create("p", "id INT PRIMARY KEY, n INT");
    twin.fill("t", 9, i -> "%d, %d, %d, 0".formatted(i, i % 4, i * 10));
    twin.fill("u", 3, i -> "%d, %d, 'n%d'".formatted(i, i + 100, i));
    twin.fill("p", 5, i -> "%d, %d".formatted(i, i));
  }

  @Test
  void oneStatementChangesSeveralTables() {
    createKeyed();
    write(
        "UPDATE t JOIN u USING (k) SET t.v = t.v + 1, u.total = u.total + 1",
        "UPDATE t LEFT JOIN u USING (k) SET w = LENGTH(note), total = t.k",
        "UPDATE u, p, t SET n = n + 5, note = CONCAT('x', p.id), w = u.k WHERE p.id = u.k AND t.id = p.id + 1",
        "UPDATE t a JOIN t b ON a.id = 1 AND b.id = 2 SET a.v = b.v, b.v = a.v",
        "UPDATE t a JOIN t b USING (id) SET a.v = a.v + 1, b.w = b.v");
    twin.failAlike("UPDATE t JOIN u USING (k) SET t.v = 0, u.total = NULL");
    twin.refused("UPDATE t JOIN u USING (k) SET t.v = u.total, u.total = 0");
    write(
        "DELETE t, u FROM t LEFT JOIN u USING (k) WHERE t.k >= 2",
        "DELETE FROM u, p USING u JOIN p ON p.id = u.k");
  }

  @Test
  void equalRowsOfATableWithoutAKeyEachCount() {
    String columns = "k INT, v INT, s VARCHAR(9), f FLOAT, j JSON, at TIMESTAMP NULL";
    for (String table : List.of("t", "u", "p")) {
      twin.create(table, columns);
      twin.fill(
          table,
          16,
          i ->
              i >= 14
                  ? "NULL, NULL, NULL, NULL, NULL, NULL"
                  : "%d, %d, '%s', 0.1, '{\"a\": 1}', '2024-01-01'"
                      .formatted(i % 2, i % 3, i < 12 ? "a" : "A"));
    }
    write(
        "UPDATE t SET v = v + 1 ORDER BY v, k, HEX(s) LIMIT 9",
        "UPDATE t SET f = 2 WHERE HEX(s) = '41' ORDER BY k LIMIT 1",
        "DELETE FROM t ORDER BY k, v, s LIMIT 1",
        "UPDATE t JOIN u USING (k) SET t.v = t.v + 1",
        "UPDATE p JOIN t ON p.v = t.v SET p.v = p.v + 1, t.f = 7",
        "UPDATE u SET v = v + 1 WHERE v IN (SELECT v FROM p)",
        "DELETE u FROM t LEFT JOIN u ON u.v = t.v + 1",
        "DELETE p, t FROM p JOIN t USING (k, v)");
    twin.agree("CREATE OR REPLACE VIEW some_of_p AS SELECT k, v FROM p");
    twin.refused("UPDATE some_of_p JOIN u USING (k) SET some_of_p.v = 0");
  }

  @Test
  void anUpsertReadsSubqueriesAndItsSource() {
    createKeyed();
    String update = " ON DUPLICATE KEY UPDATE ";
    write(
        "INSERT INTO u (k, total) SELECT k, 0 FROM t ORDER BY id"
            + update
            + "total = total * 2 + t.v",
        "INSERT INTO u VALUES (1, 0, ''), (7, 0, ''), (2, 0, '')"
            + update
            + "total = (SELECT MAX(v) FROM t) + total",
        "INSERT INTO u SET k = 1, total = 1"
            + update
            + "note = (SELECT AVG(n) FROM p), total = EXISTS (SELECT * FROM t)",
        "INSERT INTO u (k, total) SELECT id, 1 FROM p"
            + update
            + "total = (SELECT COUNT(*) FROM t WHERE t.k = p.id)",
        "INSERT INTO p SELECT k, 0 FROM u" + update + "n = n IS NULL OR u.note = 'N0'",
        "INSERT INTO u (k, total) SELECT x.id, 1 FROM (SELECT id, CONCAT('é', v) s, DATE '2024-01-31' d, v * 0.5 h FROM t) x"
            + update
            + "note = CONCAT(x.s, x.h), total = x.d + 0");
    twin.refused(
        "INSERT INTO u VALUES (1, 0, '')" + update + "total = (SELECT n FROM p WHERE id = u.k)");
    twin.refused(
        "INSERT INTO u VALUES (1, 0, '')"
            + update
            + "total = (SELECT n FROM p WHERE id = VALUES(k))");
  }

  @Test
  void noLabelOrGroupedColumnStandsInForTheOldRow() {
    createKeyed();
    String labelled =
        "INSERT INTO u (k, total) SELECT k, 4 AS total FROM t ON DUPLICATE KEY UPDATE note = ";
    String grouped =
        "INSERT INTO u (k, total) SELECT k + 1, 0 FROM t GROUP BY k ON DUPLICATE KEY UPDATE note = ";
    twin.refused(labelled + "(SELECT n FROM p WHERE id = total)");
    twin.refused(grouped + "(SELECT n FROM p WHERE id = k)");
    write(grouped + "(SELECT MAX(k) FROM t)", labelled + "(SELECT n FROM p WHERE p.id = t.k)");
  }

  @Test
  void aSourceColumnKeepsItsOwnTypeInAnUpsert() {
    createKeyed();
    twin.agree("ALTER TABLE u ADD natural_ INT UNSIGNED, ADD padded INT(4) ZEROFILL");
    String insert = "INSERT INTO u (k, total, %s) SELECT k, 0, v FROM t WHERE id < 4";
    write(
        insert.formatted("padded") + " ON DUPLICATE KEY UPDATE note = CONCAT(t.v, '!')",
        insert.formatted("natural_") + " ON DUPLICATE KEY UPDATE total = t.v - 100");
  }

  @Test
  void outsideStrictModeNullOnlyWarnsInAnyOfSeveralRows() {
    createKeyed();
    twin.agree("SET sql_mode = ''");
    for (String sql :
        List.of(
            "INSERT INTO u VALUES (10, 1, 'a'), (11, NULL, DEFAULT)",
            "REPLACE u VALUES (10, 1 + NULL, 0x41), (11, 2, 'b')",
            "INSERT INTO u VALUES (10, 1, ''), (13, 1, '') ON DUPLICATE KEY UPDATE total = NULL, note = VALUES(total)",
            "INSERT INTO t VALUES (20, 1, 0, 0), (21, NULL, 0, 0)")) {
      twin.agree(sql, "SHOW WARNINGS", "SELECT * FROM u", "SELECT * FROM t WHERE k = 0");
    }
    twin.failAlike("INSERT INTO u VALUES (30, NULL, '')");
  }

  @Test
  void theLastRowSetsLastInsertId() {
    createKeyed();
    write(
        "UPDATE t SET v = LAST_INSERT_ID(v + 1) WHERE id = 3",
        "UPDATE t SET v = LAST_INSERT_ID(v + 1) WHERE id = 99",
        "UPDATE t SET v = LAST_INSERT_ID(v + 1) WHERE id < 7",
        "UPDATE t SET w = LAST_INSERT_ID(id) ORDER BY id DESC LIMIT 4",
        "UPDATE t SET w = IF(id = 2, LAST_INSERT_ID(0), 1)");
    twin.refused("DELETE FROM t WHERE LAST_INSERT_ID(id) = 1");
  }

  @Test
  void fullTextSearchesFilterAnyTableAndRankAPlainOne() {
    List<String> words =
        List.of("red apple", "green apple pie", "plum", "apple apple tart", "cherry pie");
    for (String table : List.of("t", "u", "p")) {
      twin.create(table, "id INT PRIMARY KEY, k INT NOT NULL, s TEXT, FULLTEXT (s)");
      twin.fill(table, 10, i -> "%d, %d, '%s'".formatted(i, i % 2, words.get(i % 5)));
      twin.gateway().run("ANALYZE TABLE " + table);
      twin.oracle().run("ANALYZE TABLE " + table);
    }
    String[] queries = {
      "SELECT id FROM t WHERE k = 1 AND MATCH (s) AGAINST ('apple')",
      "SELECT id FROM t WHERE MATCH (s) AGAINST ('+apple -pie' IN BOOLEAN MODE) ORDER BY id LIMIT 1, 3",
      "SELECT k, COUNT(*) FROM t WHERE MATCH (s) AGAINST ('pie plum' IN NATURAL LANGUAGE MODE) GROUP BY k",
      "SELECT t.id FROM t JOIN p USING (id) WHERE MATCH (t.s) AGAINST ('pie')",
      "SELECT t.id, MATCH (p.s) AGAINST ('apple') FROM t LEFT JOIN p ON p.id = t.id + 3 ORDER BY t.id",
      "SELECT t.id FROM p JOIN t USING (id) WHERE MATCH (p.s) AGAINST ('tart' WITH QUERY EXPANSION)"
    };
    twin.agree(queries);
    twin.agree("BEGIN");
    twin.agree(queries);
    twin.agree("COMMIT");
    twin.refused("SELECT MATCH (s) AGAINST ('apple') FROM t WHERE k = 1");
    twin.refused("SELECT MATCH (s) AGAINST ('apple') FROM (SELECT * FROM t) x");
    twin.refused("SELECT id FROM t WHERE MATCH (s) AGAINST ('apple') LIMIT 1");
    twin.refused("SELECT id FROM t WHERE MATCH (s) AGAINST ('apple') > 0.1 ORDER BY id");
    write(
        "DELETE FROM t WHERE MATCH (s) AGAINST ('plum')",
        "DELETE FROM u WHERE MATCH (s) AGAINST ('apple') ORDER BY id LIMIT 3");
  }

  @Test
  void checksAndChecksumsAreOneMySqls() {
    createKeyed();
    twin.agree(
        "CHECK TABLE t, p, missing, u QUICK",
        "CHECKSUM TABLE t, p, missing, u",
        "CHECKSUM TABLE t QUICK",
        "BEGIN",
        "DELETE FROM t WHERE id < 3",
        "CHECKSUM TABLE t EXTENDED",
        "ROLLBACK",
        "CHECKSUM TABLE t");
    twin.gateway().failure("CHECK TABLE p, _quire_tables");
    twin.gateway().failure("CHECKSUM TABLE mysql.user");
  }

  @Test
  void showGrantsTellsOnlyOfTheUserAndTheDatabase() {
    Client client = twin.gateway();
    String user = client.column("SELECT CURRENT_USER()").get(0).replace("@%", "");
    List<String> grants = client.column("SHOW GRANTS");
    assertThat(grants).hasSize(2).first().isEqualTo("GRANT USAGE ON *.* TO `" + user + "`@`%`");
    assertThat(grants.get(1))
        .startsWith("GRANT SELECT, INSERT")
        .contains(" ON `" + deployment.database() + "`.* TO ");
    assertThat(client.column("SHOW GRANTS FOR CURRENT_USER()")).isEqualTo(grants);
    assertThat(client.column("SHOW GRANTS FOR '" + user + "'@'%'")).isEqualTo(grants);
    assertThat(client.failure("SHOW GRANTS FOR 'mysql.sys'@localhost").code()).isEqualTo(1044);
  }
}
