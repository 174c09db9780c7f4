package io.quire.it.sql;

import static io.quire.it.rig.AutumnZone.CLOCKS_GO_BACK;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AutumnZone;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Twin;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Joins of few rows, which travel inline or are joined in the gateway, and what home need not be
 * asked again for them.
 */
class SmallGatherIT {
  private static final String JOIN =
      "SELECT t.*, p.*, -t.id FROM t JOIN p ON p.id = t.p_id WHERE t.k = %d ORDER BY t.id";
  private static final String LOOKUP =
      "SELECT t.id, p.* FROM t LEFT JOIN p ON p.id = t.p_id WHERE t.k = %d ORDER BY t.id";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    Servers.shared().all().forEach(AutumnZone::addTo);
    deployment =
        new Deployment(
            "small_gather",
            """
            t: { method: hash, shard_key: k, physical: [s0.t_0, s1.t_1] }
            u: { method: hash, shard_key: k, physical: [s0.u_0, s1.u_1] }
            """);
    deployment.serve();
    try (Twin twin = deployment.twin()) {
      twin.create("t", "id INT PRIMARY KEY, k INT NOT NULL, p_id INT NOT NULL");
      twin.fill("t", 1000, i -> "%d, %d, %d".formatted(i, i % 100, i % 7));
    }
  }

  @BeforeEach
  void createPlainTable() {
    twin.create("p", "id INT PRIMARY KEY, name VARCHAR(10)");
    twin.fill("p", 6, i -> i + ", 'p" + i + "'");
  }

  private void agreeInline(String... statements) {
    long before = deployment.shards().status("Com_create_table");
    twin.agree(statements);
    assertThat(deployment.shards().status("Com_create_table")).isEqualTo(before);
  }

  /** They may also fail alike. */
  private void compare(String... statements) {
    for (String sql : statements) {
      Twin.assertSame(sql, twin.gateway().answer(sql), twin.oracle().answer(sql));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"DO 0", "BEGIN", "START TRANSACTION READ ONLY"})
  void fewRowsNeedNoTemporaryTable(String opening) {
    agreeInline(
        opening,
        JOIN.formatted(7),
        JOIN.formatted(1000),
        "SELECT * FROM t LEFT JOIN p ON p.id = t.p_id ORDER BY t.id DESC LIMIT 5",
        "SELECT GROUP_CONCAT(t.id, name) FROM t JOIN p ON p.id = t.p_id WHERE k = 7",
        "SELECT * FROM t a JOIN t b ON b.id = a.p_id WHERE a.k = 7 ORDER BY a.id",
        "SELECT * FROM p WHERE id IN (SELECT p_id FROM t WHERE k = 7 AND id < 300) ORDER BY id",
        "SELECT id FROM t a WHERE k = 7 AND id NOT IN (SELECT id FROM t b WHERE k = 7"
            + " AND id < (SELECT MAX(p_id) FROM t c WHERE c.k = 7 AND c.id = b.id)) ORDER BY id",
        "COMMIT");
  }

  @Test
  void aSemiJoinRepeatsNoRow() {
    twin.create("q", "id INT PRIMARY KEY, k INT");
    twin.fill("q", 40, i -> i + ", " + i % 3);
    String outer = "SELECT SUM(ABS(a.id - 5)) FROM t a WHERE a.id < 20 AND a.k <> 3 AND ";
    String exists = "q.id < 36 AND EXISTS (SELECT 1 FROM t b WHERE b.id = q.id)";
    twin.agree(
        outer + "a.p_id IN (SELECT q.k FROM q WHERE " + exists + ")",
        outer + "EXISTS (SELECT 1 FROM q WHERE q.k = a.p_id AND " + exists + ")",
        outer
            + "a.p_id IN (SELECT /*+ SEMIJOIN(DUPSWEEDOUT) */ q.k FROM q JOIN t b ON b.id = q.id WHERE q.id < 36)",
        outer + "a.p_id IN (SELECT /*+ SEMIJOIN(DUPSWEEDOUT) */ b.p_id FROM t b WHERE b.id < 36)",
        outer
            + "EXISTS (SELECT /*+ SEMIJOIN(DUPSWEEDOUT) */ 1 FROM t b WHERE b.p_id = a.p_id AND b.id < 36)");
  }

  @Test
  void aTransactionSeesItsOwnWritesAndItsSnapshotOfAPlainTable() {
    twin.agree(
        "BEGIN", "UPDATE p SET name = 'own' WHERE id = 2", JOIN.formatted(7), LOOKUP.formatted(7));
    try (Twin other = deployment.twin()) {
      other.agree("UPDATE p SET name = 'later' WHERE id = 4");
    }
    agreeInline(JOIN.formatted(7), LOOKUP.formatted(7), "ROLLBACK", JOIN.formatted(7));
  }

  @ParameterizedTest
  @ValueSource(strings = {"DO 0", "BEGIN"})
  void manyRowsGoToTemporaryTablesAndAreReadOnce(String opening) {
    long before = deployment.shards().status("Com_create_table");
    twin.agree(
        opening,
        "SELECT t.id, name FROM t JOIN p ON p.id = t.p_id + 0 ORDER BY t.id",
        "SELECT a.id, b.id FROM t a JOIN t b ON b.p_id = a.p_id WHERE a.k = 7 ORDER BY 1, 2");
    assertThat(deployment.shards().status("Com_create_table")).isGreaterThan(before);
    String plan =
        twin.gateway().plan("ANALYZE SELECT t.id, name FROM t JOIN p ON p.id = t.p_id + 0");
    assertThat(plan).contains("rows=1000");
    twin.agree("COMMIT");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT t.id, name FROM t JOIN p ON p.id = t.p_id WHERE t.id IN (%d, 13) ORDER BY t.id",
        "SELECT t.id, b.k FROM t JOIN t b ON b.id = t.p_id ORDER BY t.id DESC LIMIT %d, 5",
        "SELECT t.id FROM t LEFT JOIN p ON p.id = t.p_id WHERE t.id IN (%d, 13) AND p.id IS NULL",
        "SELECT * FROM p WHERE id IN (SELECT p_id FROM t WHERE t.id IN (%d, 8, 15)) ORDER BY name",
        "SELECT DISTINCT p.id, name FROM p JOIN t ON p.id = p_id WHERE t.id IN (%d, 8) ORDER BY name",
        "SELECT * FROM (SELECT id, p_id FROM t WHERE id > %d ORDER BY id LIMIT 3, 9) t"
            + " LEFT JOIN p ON p.id = t.p_id ORDER BY t.id"
      })
  void plainColumnsAreJoinedInTheGateway(String query) {
    assertThat(twin.gateway().plan(query.formatted(1))).startsWith("LookupJoin");
    for (int value = 0; value < 7; value++) {
      agreeInline(query.formatted(value));
    }
  }

  @Test
  void aShortPageOrAWarningLeavesTheJoinToAGather() {
    twin.agree(
        "SELECT t.id FROM t JOIN p ON p.id = t.p_id ORDER BY t.id LIMIT 50",
        "SELECT t.id FROM t JOIN p ON p.id = t.p_id WHERE t.id = 8 AND name = 0",
        "SHOW WARNINGS");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SUM(t.id % t.p_id)",
        "SUM(t.id DIV t.p_id)",
        "SUM((t.p_id = 0) * 4000000000 * 4000000000)",
        "t.k DIV t.p_id > 999 AS g, COUNT(*)",
        "CAST(t.p_id AS UNSIGNED) - 1 AS g, COUNT(*)"
      })
  void rowsThatAJoinDropsNeitherWarnNorFail(String items) {
    twin.agree(
        "SELECT %s FROM t JOIN p ON t.p_id = p.id + 0 AND p.id = 1%s"
            .formatted(items, items.contains(" AS g") ? " GROUP BY g" : ""),
        "SHOW WARNINGS");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT SUM(t.k * t.p_id), SUM(CASE WHEN t.k > 5 THEN 1 END) FROM %s",
        "SELECT t.k > 5 AS g, COUNT(*) FROM %s GROUP BY g"
      })
  void safeExpressionsAreComputedBeforeAJoin(String form) {
    String query = form.formatted("t JOIN p ON p.id = t.p_id");
    assertThat(twin.gateway().plan(query))
        .contains("Load groups")
        .doesNotContain("GROUP BY `t`.`k`");
    twin.agree(query);
  }

  @Test
  void zeroDatesThatAJoinDropsDoNotWarn() {
    twin.create("u", "k INT PRIMARY KEY, p_id INT NOT NULL, at DATETIME");
    twin.agree(
        "SET sql_mode = ''",
        "INSERT INTO u VALUES (1, 1, '2024-01-02 03:00'), (2, 1, '2024-01-02'), (3, 1, NULL),"
            + " (4, 1, '2024-01-03'), (5, 99, '0000-00-00'), (6, 99, '2024-00-00')",
        "SET sql_mode = DEFAULT");
    for (String day : List.of("DATE(at)", "CAST(u.at AS DATE)", "LAST_DAY(at)")) {
      String query =
          "SELECT %s AS g, COUNT(*) FROM u JOIN p ON p.id = u.p_id + 0 GROUP BY g ORDER BY g"
              .formatted(day);
      assertThat(twin.gateway().plan(query)).contains("Load groups", "DATE_FORMAT");
      twin.agree(query, "SHOW WARNINGS");
    }
  }

  @Test
  void jsonIsCopiedOverABinaryConnection() {
    twin.create("u", "id INT PRIMARY KEY, k INT NOT NULL, j JSON");
    twin.agree(
        "INSERT INTO u VALUES (1, 1, JSON_OBJECT('a', 1.50, 'b', JSON_ARRAY(2, 'é')))",
        "SET collation_connection = 'binary'",
        "SELECT j, -p.id, @@max_connections > 0 FROM u JOIN p ON p.id = u.id + 0",
        "UPDATE u SET k = k + 1",
        "SELECT * FROM u");
  }

  @ParameterizedTest
  @ValueSource(strings = {"ascii", "cp1251"})
  void aColumnThatTheSessionCannotNameIsNotGathered(String charset) {
    twin.create("u", "k INT PRIMARY KEY, `é` INT, `ü` INT");
    twin.agree("SET NAMES " + charset, "SELECT k, -p.id FROM u JOIN p ON p.id = u.k + 0");
    twin.refused("SELECT u.*, -p.id FROM u JOIN p ON p.id = u.k + 0");
  }

  @Test
  void aJoinThatNoServerIsSentKeepsItsWarningsAndErrors() {
    String count = "SELECT COUNT(*) FROM t LEFT JOIN p ON p.id = t.p_id ";
    twin.agree("ALTER TABLE p ADD day DATE");
    assertThat(twin.gateway().plan(count + "AND p.day IS NULL AND name = 'p1' AND p.id > 1"))
        .doesNotContain("Gather");
    twin.agree(count + "AND p.day = '2024-01-01'", count + "&& p.id > 1", "SHOW WARNINGS");
    twin.failAlike(count + "AND p.day = 'never'");
    twin.agree("SELECT t.id FROM t JOIN p ON p.id = t.p_id && t.id = 8", "SHOW WARNINGS");
  }

  @Test
  void theStepsOfAJoinSeeTheSameCommits() {
    twin.create("u", "id INT PRIMARY KEY, k INT NOT NULL, other INT NOT NULL, n INT NOT NULL");
    twin.agree("INSERT INTO u VALUES (1, 1, 2, 0), (2, 2, 3, 0), (3, 3, 4, 0), (4, 4, 1, 0)");
    twin.agree("UPDATE p SET name = '0'");
    List<String> joins = new ArrayList<>();
    for (int key = 1; key <= 4; key++) {
      joins.add("SELECT a.n, b.n FROM u a JOIN u b ON b.id = a.other WHERE a.id = " + key);
      joins.add("SELECT u.n, p.name FROM u JOIN p ON p.id = u.other WHERE u.k = " + key);
    }
    assertThat(twin.gateway().plan(joins.get(0))).startsWith("LookupJoin");
    try (Client writer = deployment.connect()) {
      CompletableFuture<Void> commits =
          CompletableFuture.runAsync(
              () -> {
                for (int n = 1; n <= 100; n++) {
                  writer.run(
                      "BEGIN", "UPDATE u SET n = " + n, "UPDATE p SET name = " + n, "COMMIT");
                }
              });
      for (int i = 0; !commits.isDone(); i++) {
        List<String> row = twin.gateway().rows(joins.get(i % joins.size())).get(0);
        assertThat(row.get(0)).isEqualTo(row.get(1));
      }
      commits.join();
    }
  }

  @Test
  void aSubqueryOfNotInKeepsItsFilterOnADerivedTable() {
    twin.agree(
        "SELECT id FROM t WHERE id < 9 AND id NOT IN (SELECT n FROM (SELECT LAG(id) OVER (ORDER BY id)"
            + " AS n, id FROM t WHERE id < 5) d WHERE d.id > 1) ORDER BY id");
  }

  @Test
  void valuesKeepTheirTypes() {
    twin.create(
        "u",
        """
        id INT PRIMARY KEY, k INT NOT NULL, flag TINYINT(1), big BIGINT, huge BIGINT UNSIGNED,
        d DECIMAL(30,0), f FLOAT, e ENUM('z','a'), s SET('z','a'), y YEAR, at TIMESTAMP(3) NULL,
        span TIME(1), old VARCHAR(5) CHARSET utf8mb3, west CHAR(5) CHARSET latin1, b BINARY(3),
        j JSON, secret INT INVISIBLE
        """);
    twin.agree("SET time_zone = '+00:00'");
    List<String> rows =
        List.of(
            "1, -9223372036854775808, 18446744073709551615, 18446744073709551615, 0.1, 'a', 'z,a',"
                + " 0, FROM_UNIXTIME(%d.5), '-838:59:59', 'é ', 'é', X'FF00', '{\"a\": [1, null]}'"
                    .formatted(CLOCKS_GO_BACK - 600),
            "0, 1, 0, -1, -0e0, 'z', '', 2155, FROM_UNIXTIME(%d), 0, '''', '', '', '\"a\"'"
                .formatted(CLOCKS_GO_BACK + 3000),
            "NULL" + ", NULL".repeat(13));
    for (int i = 0; i < rows.size(); i++) {
      twin.agree("INSERT INTO u VALUES (%d, %1$d, %s)".formatted(i + 1, rows.get(i)));
    }
    String all =
        "SELECT *, secret, f * 1e0, e + 0, UNIX_TIMESTAMP(at), HEX(west), COERCIBILITY(old),"
            + " COLLATION(old), j IS NULL FROM u JOIN p ON p.id = u.id + 0 ORDER BY e, u.id";
    agreeInline("SET time_zone = '" + AutumnZone.NAME + "'", all, "SHOW WARNINGS");
    String times = "SELECT u.id, at, -p.id FROM u JOIN p ON p.id = u.id + 0 ORDER BY u.id";
    twin.agree(
        "SET explicit_defaults_for_timestamp = 0",
        times,
        "SET explicit_defaults_for_timestamp = 1, collation_connection = 'binary'",
        times,
        "SET NAMES utf8mb4");
    twin.agree("UPDATE u SET j = 'null' WHERE k = 1", all);
  }

  @Test
  void aPlainTableMayBeAlteredBehindTheGateway() {
    String bare = "SELECT p_id, name FROM t JOIN p ON p.id = t.p_id WHERE k = 7 ORDER BY t.id";
    try (Client home = Servers.shared().all().get(0).connect(deployment.database())) {
      for (String change :
          List.of(
              "ALTER TABLE p ADD more INT DEFAULT 3",
              "ALTER TABLE p MODIFY name CHAR(20)",
              "ALTER TABLE p ADD k INT",
              "ALTER TABLE p MODIFY id DECIMAL(4, 1)",
              "DROP TABLE p")) {
        for (int i = 0; i < 4; i++) {
          compare(JOIN.formatted(i), LOOKUP.formatted(i), bare);
        }
        home.run(change);
        twin.oracle().run(change);
        compare(JOIN.formatted(7), LOOKUP.formatted(1), LOOKUP.formatted(2), bare);
      }
    }
  }

  @Test
  void otherConstantsNeedNoNewDescription() {
    String query = "SELECT -a.id, %d FROM t a JOIN t b ON b.id = a.p_id WHERE a.k = %d ORDER BY 1";
    twin.agree(query.formatted(1, 1), query.formatted(100, 1));
    long before = deployment.shards().status("Com_stmt_close");
    for (int k = 2; k < 22; k++) {
      twin.agree(query.formatted(100, k));
    }
    assertThat(deployment.shards().status("Com_stmt_close") - before).isLessThan(5);
  }
}
