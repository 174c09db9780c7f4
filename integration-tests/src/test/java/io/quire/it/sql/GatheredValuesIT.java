package io.quire.it.sql;

import static io.quire.it.rig.AutumnZone.CLOCKS_GO_BACK;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.AutumnZone;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Values and errors that a way through home's temporary tables could change. */
class GatheredValuesIT {
  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    Servers.shared().all().forEach(AutumnZone::addTo);
    deployment =
        new Deployment(
            "gathered_values",
            """
            t: { method: hash, shard_key: k, physical: [s0.t_0, s1.t_1] }
            u: { method: hash, shard_key: k, physical: [s0.u_0, s1.u_1] }
            """);
    deployment.serve();
  }

  private void createNumbers() {
    twin.create(
        "t", "id INT PRIMARY KEY, k INT NOT NULL, v INT, code VARCHAR(30), d DECIMAL(14,8)");
    twin.fill("t", 8, i -> "%d, %d, %d, '%s', NULL".formatted(i, i, i, i == 5 ? "elm" : i));
  }

  @Test
  void aStrictWriteStopsWithMySqlsOwnStateAndMessage() {
    createNumbers();
    for (String filter :
        List.of(
            "code = 99",
            "1 / v > 9",
            "LN(v) > 9",
            "STR_TO_DATE(CONCAT('2024-01-01 ', code), '%Y-%m-%d %k') < '2000-01-01'",
            "DATE '9999-12-25' + INTERVAL v DAY < '2000-01-01'",
            "CAST(v * 150 AS DECIMAL(3)) < 0",
            "CAST(JSON_EXTRACT(JSON_ARRAY(code), '$[0]') AS SIGNED) < 0")) {
      Answer.Failure expected = twin.oracle().failure("DELETE FROM t WHERE " + filter + " LIMIT 9");
      Answer.Failure actual = twin.gateway().failure("DELETE FROM t WHERE " + filter + " LIMIT 9");
      // Rows are numbered in each physical table.
      assertThat(actual.toString().replaceFirst("row \\d+", ""))
          .isEqualTo(expected.toString().replaceFirst("row \\d+", ""));
    }
  }

  @Test
  void aStrictWriteWhoseWarningsAreNotKeptIsRefused() {
    createNumbers();
    twin.agree("SET max_error_count = 0");
    twin.refused("DELETE FROM t WHERE code = 0 LIMIT 9");
    twin.agree("SELECT * FROM t", "DELETE FROM t WHERE code = 'elm' LIMIT 9");
  }

  @Test
  void aJoinedWriteGathersOnlyTheRowsThatTheShardsHaveJoined() {
    createNumbers();
    twin.create("u", "k INT PRIMARY KEY, w INT");
    twin.fill("u", 8, i -> "%d, %d".formatted(i, i * i));
    for (String isolation : List.of("REPEATABLE READ", "READ COMMITTED")) {
      twin.agree("SET SESSION TRANSACTION ISOLATION LEVEL " + isolation);
      for (String write :
          List.of(
              "UPDATE t JOIN u ON t.k = u.k SET v = w + 1 WHERE v < w",
              "DELETE t FROM t JOIN u ON t.k = u.k WHERE v + w = 9")) {
        // With locks on gaps, nothing has to be gathered.
        String verb = isolation.equals("READ COMMITTED") ? "SELECT" : write.substring(0, 6);
        assertThat(twin.gateway().plan(write))
            .containsPattern("s1\\.t_1: " + verb + " .* JOIN .*u_1");
        twin.agree(write, "SELECT * FROM t");
      }
    }
  }

  @Test
  void aPartlyLockingPageLocksOnlyRowsUpToItsEnd() {
    createNumbers();
    twin.create("u", "k INT PRIMARY KEY, w INT");
    twin.fill("u", 8, i -> "%d, %d".formatted(i, i * i));
    twin.agree(
        "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED",
        "BEGIN",
        "SELECT id, w FROM t JOIN u ON t.k = u.k ORDER BY id LIMIT 1 FOR UPDATE OF t");
    try (Twin other = deployment.twin()) {
      other.agree("SELECT v FROM t WHERE id = 7 AND k = 7 FOR UPDATE NOWAIT");
      other.failAlike("SELECT v FROM t WHERE id = 0 AND k = 0 FOR UPDATE NOWAIT");
    }
    twin.agree("ROLLBACK");
  }

  @Test
  void whatWouldComeOutOtherwiseIsRefused() {
    createNumbers();
    twin.create("p", "k INT PRIMARY KEY");
    twin.agree("INSERT INTO p VALUES (1), (2), (3)");
    twin.refused("UPDATE t SET d = (SELECT SUM(t.v) FROM p)");
    twin.refused("DELETE FROM t ORDER BY (SELECT SUM(t.v) FROM p) DESC LIMIT 1");
    twin.failAlike("CREATE TABLE copy SELECT id FROM t WHERE code = 0");
    String upsert = " ON DUPLICATE KEY UPDATE d = RAND(5)";
    twin.refused("INSERT INTO t (id, k) VALUES (1, 1), (2, 2), (3, 3), (4, 4)" + upsert);
    twin.refused("INSERT INTO t (id, k) SELECT k, k FROM p" + upsert);
    twin.agree("INSERT INTO t (id, k) VALUES (1, 1)" + upsert, "SELECT * FROM t");

    twin.create("u", "k INT PRIMARY KEY, draw DOUBLE DEFAULT (RAND(5))");
    twin.refused("INSERT INTO u (k) VALUES (1), (2), (3), (4)");
    twin.agree("INSERT INTO u (k) VALUES (1)", "INSERT INTO u VALUES (2, 0), (3, 0), (4, 0)");
    twin.refused("UPDATE u SET draw = DEFAULT");
    twin.agree("SELECT * FROM u");
  }

  @Test
  void aViewsQuotientIsNeverRoundedBeforeItsUse() {
    createNumbers();
    twin.create("p", "k INT PRIMARY KEY");
    twin.agree(
        "INSERT INTO p VALUES (1), (2), (3)",
        "CREATE OR REPLACE VIEW thirds AS SELECT k, k / 3 AS q, k / 4 AS exact FROM p",
        "SELECT id, q * 3 FROM t JOIN thirds USING (k)",
        "BEGIN",
        "SELECT id, q, exact * 3 FROM t JOIN thirds USING (k) ORDER BY q DESC",
        "SELECT * FROM t JOIN thirds USING (k)");
    twin.refused("SELECT id, q * 3 FROM t JOIN thirds USING (k)");
    twin.refused("SELECT id, q AS a FROM t JOIN thirds USING (k) HAVING a * 3 = 1");
    twin.refused("SELECT x.q * 3 FROM t JOIN (SELECT * FROM thirds) x USING (k)");
    twin.agree("COMMIT");
    twin.refused("UPDATE t JOIN thirds USING (k) SET d = q");
    twin.agree(
        "UPDATE t JOIN thirds USING (k) SET d = exact", "SELECT * FROM t", "DROP VIEW thirds");
  }

  @Test
  void aPageOfAUnionAllGoesByLocalTime() {
    for (String table : List.of("t", "u")) {
      twin.create(table, "id INT PRIMARY KEY, k INT NOT NULL, at TIMESTAMP NULL, KEY (at)");
      long first = CLOCKS_GO_BACK - 5000 + (table.equals("t") ? 0 : 250);
      twin.agree("SET time_zone = '+00:00'");
      twin.fill(
          table,
          40,
          i -> "%d, %1$d, FROM_UNIXTIME(%d)".formatted(i, first + i * (i < 20 ? 500L : 50_000L)));
    }
    twin.agree("SET time_zone = '" + AutumnZone.NAME + "'");
    String both = "SELECT id, at FROM t UNION ALL SELECT id, at FROM u";
    for (int offset = 0; offset <= 80; offset += 10) {
      twin.agree(
          both + " ORDER BY at LIMIT " + offset + ", 10",
          "SELECT * FROM (" + both + ") x ORDER BY 2 DESC LIMIT " + offset + ", 10");
    }
    assertThat(twin.gateway().plan("ANALYZE " + both + " ORDER BY at LIMIT 70, 10"))
        .startsWith("UnionPage");
    twin.agree("SET collation_connection = 'binary'", both + " ORDER BY at LIMIT 70, 10");
  }

  @Test
  void theIdsOfAnInsertOfAQueryAreConsecutive() {
    twin.create("u", "k INT PRIMARY KEY");
    twin.fill("u", 1500, Integer::toString);
    twin.create("t", "id INT AUTO_INCREMENT PRIMARY KEY, k INT NOT NULL, UNIQUE (k)");
    twin.agree(
        "INSERT IGNORE INTO t (k) SELECT k - (k % 70 = 9) FROM u WHERE k < 150 ORDER BY k",
        "SELECT LAST_INSERT_ID()", "SELECT * FROM t");

    // Another gateway takes the block of ids after the first one's.
    try (Deployment sibling = deployment.sibling().serve();
        Client other = sibling.connect()) {
      other.run("INSERT INTO t (k) VALUES (-1)");
      twin.agree("INSERT INTO t SELECT NULL, k + 1000 FROM u ORDER BY k");
      twin.agree("SELECT MIN(id) - LAST_INSERT_ID(), MAX(id) - MIN(id) FROM t WHERE k >= 1000");
    }
  }

  @Test
  void numbersInsideJsonKeepTheirTypes() {
    twin.create("t", "k INT PRIMARY KEY, j JSON");
    twin.create("u", "k INT PRIMARY KEY, j JSON");
    twin.agree(
        """
        INSERT INTO t VALUES
          (1, JSON_OBJECT('a', 2.5, 'b', JSON_ARRAY(2.5e0, JSON_OBJECT('c', 12345.67)))),
          (2, JSON_OBJECT('a', CAST(1 AS UNSIGNED), 'b', JSON_ARRAY(1, JSON_OBJECT('c', CAST(1 AS DECIMAL))))),
          (3, JSON_OBJECT('a', 4294967296, 'b', JSON_ARRAY('2024-01-01', JSON_OBJECT('c', -0.5)))),
          (4, CAST(2.5 AS JSON)), (5, '{"a": 2.5, "b": [4294967296]}'), (6, NULL), (7, '[]')""",
        "INSERT INTO u SELECT * FROM t");
    String types =
        "SELECT k, j, JSON_TYPE(j), JSON_TYPE(j->'$.a'), JSON_TYPE(j->'$.b[0]'),"
            + " JSON_TYPE(j->'$.b[1].c'), CAST(j->'$.a' AS SIGNED)";
    twin.agree(
        types + " FROM u",
        types + ", ROW_NUMBER() OVER (ORDER BY k) FROM t",
        types + ", (SELECT COUNT(*) FROM u) FROM t ORDER BY k LIMIT 1, 3");
  }
}
