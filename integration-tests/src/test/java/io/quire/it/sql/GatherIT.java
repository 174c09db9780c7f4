package io.quire.it.sql;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Samples;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What gathering and the paginators' idioms cost, where gathering stops, and what it leaves. */
class GatherIT {
  private static final int ROWS = 60_000;
  private static final int LIMIT = 100_000;
  private static final String ORDER = " ORDER BY create_time, id";
  private static final String READ_COMMITTED =
      "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";

  @AutoClose private static Deployment deployment;
  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            "gather",
            eightTables("t", "hash", "k", "count_by: [g]")
                + eightTables("u", "hash", "k")
                + "b: { method: broadcast }\n");
    deployment.setMap(
        deployment.map() + "limits: { gather_rows: " + LIMIT + ", server_connections: 8 }\n");
    try (Twin twin = deployment.serve().twin();
        Shards shards = deployment.shards()) {
      twin.create(
          "t",
          "id INT PRIMARY KEY, k INT NOT NULL, create_time DATETIME NOT NULL, g INT NOT NULL, v INT, KEY (create_time), KEY (k), KEY (g)");
      twin.create("u", "k INT PRIMARY KEY, w INT");
      twin.create("b", "g INT PRIMARY KEY, name VARCHAR(9)");
      twin.create("p", "k INT PRIMARY KEY, mail VARCHAR(9) UNIQUE");
      twin.fill(
          "t",
          ROWS,
          i ->
              "%d, %d, %s, %d, %d"
                  .formatted(i, scatter(i, 5000), Samples.time(i * 40L), i % 5, i % 97));
      twin.fill("u", 4000, i -> i + ", " + i % 7);
      twin.fill("b", 4, i -> i + ", 'g" + i + "'");
      twin.fill("p", 5000, i -> i + ", 'm" + i + "'");
      twin.gateway().run("ANALYZE TABLE t");
      shards.awaitFolding();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT COUNT(*) FROM (SELECT * FROM t" + ORDER + ") x",
        "SELECT COUNT(*) + 1, (SELECT COUNT(*) FROM u) FROM t",
        "SELECT g, COUNT(*) AS n FROM t GROUP BY g HAVING n > 1 ORDER BY g DESC",
        "SELECT t.* FROM t JOIN (SELECT id FROM t"
            + ORDER
            + " LIMIT 50000, 20) x USING (id)"
            + ORDER,
        "SELECT * FROM (SELECT id, k FROM t"
            + ORDER
            + " LIMIT 50000, 20) x JOIN u ON u.k = x.k ORDER BY id",
        "SELECT * FROM t LEFT JOIN b ON b.g = t.g" + ORDER + " LIMIT 50000, 20",
        "SELECT t.*, w FROM t LEFT JOIN u USING (k)" + ORDER + " LIMIT 50000, 20",
        "SELECT id, (SELECT COUNT(*) FROM t o WHERE o.k = t.k) FROM t" + ORDER + " LIMIT 50000, 20",
        "SELECT id, mail FROM t LEFT JOIN p ON p.k = t.k" + ORDER + " LIMIT 20",
        "SELECT id FROM p JOIN t ON t.k = p.k WHERE mail = 'm77' ORDER BY id",
        "SELECT t.*, mail FROM t JOIN p ON p.k = t.k ORDER BY create_time DESC, id DESC LIMIT 20",
        "SELECT id FROM t JOIN p ON p.k = t.k WHERE mail LIKE 'm4777%' AND p.k > 4700"
            + ORDER
            + " LIMIT 20",
        "SELECT id, w FROM t JOIN p ON p.k = t.v JOIN u ON u.k = p.k" + ORDER + ", w LIMIT 9",
        "SELECT id FROM t WHERE EXISTS (SELECT * FROM u WHERE u.k = t.v AND w > 4)"
            + ORDER
            + " LIMIT 9",
        "SELECT id FROM t WHERE NOT EXISTS (SELECT 1 FROM u WHERE u.k = t.v AND w < 5)"
            + ORDER
            + " LIMIT 9",
        "SELECT id FROM t WHERE g NOT IN (SELECT k FROM u WHERE w < 3)" + ORDER + " LIMIT 9",
        "SELECT k FROM p WHERE k IN (SELECT k FROM t WHERE v > 50) ORDER BY k DESC LIMIT 9",
        "SELECT DISTINCT u.k FROM u JOIN t ON t.id = u.w ORDER BY u.k LIMIT 9",
        "SELECT p.k, COUNT(*), SUM(v) FROM p LEFT JOIN t ON t.k = p.k GROUP BY p.k ORDER BY p.k LIMIT 9",
        "SELECT id, mail FROM t LEFT JOIN p ON p.k = t.k" + ORDER + " LIMIT 50000, 20",
        "SELECT COUNT(*) FROM t LEFT JOIN p ON p.k = t.k",
        "SELECT EXISTS (SELECT 1 FROM t JOIN p ON p.k = t.k WHERE mail > 'm2')",
        "SELECT 1 FROM t JOIN u ON u.k = t.v WHERE w > 1 LIMIT 1",
        "SELECT COUNT(*) FROM (SELECT id FROM t JOIN p ON p.k = t.k LIMIT 50) x",
        "SELECT p.k, COUNT(id) FROM p JOIN t ON t.k = p.k GROUP BY p.k ORDER BY p.k DESC LIMIT 2",
        "SELECT a.id + 1 FROM t a JOIN t b ON b.v = a.id WHERE a.v >= 0 AND b.id = 77",
        "SELECT MIN(create_time), MAX(id) FROM t",
        "SELECT id FROM t WHERE k IN (SELECT k FROM p WHERE mail = 'm77')",
        "SELECT * FROM t WHERE id = (SELECT MAX(id) FROM t)",
        "SELECT * FROM t WHERE id IN (SELECT id FROM (SELECT id FROM t"
            + ORDER
            + " LIMIT 50000, 20) x)"
            + ORDER,
        "SELECT * FROM (SELECT * FROM t) x WHERE id = 5",
        "SELECT * FROM (SELECT * FROM t" + ORDER + ") x LIMIT 50000, 20",
        "SELECT EXISTS (SELECT 1 FROM t), EXISTS (SELECT * FROM u WHERE k < 0)"
      })
  void idiomsReadFewRows(String sql) {
    twin.agree(sql);
    assertThat(shards.rowsReadBy(() -> twin.gateway().rows(sql))).isLessThan(5_000);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM p JOIN t ON t.k = p.k WHERE mail LIKE '%7'" + ORDER + " LIMIT 10, 10",
        "SELECT id, w FROM t JOIN u ON u.k = t.v JOIN b ON b.g = u.w WHERE name = 'g2'"
            + ORDER
            + " LIMIT 9",
      })
  void aPageWhoseJoinDropsMostRowsReadsOnlyAPartOfItsTable(String sql) {
    assertThat(shards.rowsReadBy(() -> twin.agree(sql))).isLessThan(ROWS / 2);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, mail FROM t JOIN p ON p.k = t.k ORDER BY create_time DESC, id DESC LIMIT 20",
        "SELECT id, mail FROM t JOIN p ON p.k = t.k WHERE mail = 'own' ORDER BY id LIMIT 3",
        "SELECT id, w FROM t LEFT JOIN u ON u.k = t.v ORDER BY id DESC LIMIT 5, 20",
        "SELECT id, w FROM t JOIN p ON p.k = t.v JOIN u ON u.k = p.k WHERE t.k = 7 ORDER BY id",
        "SELECT id FROM t WHERE EXISTS (SELECT * FROM u WHERE u.k = t.v AND w > 4)"
            + ORDER
            + " LIMIT 9"
      })
  void aJoinReadsFewRowsUnderReadCommittedAfterAWrite(String sql) {
    twin.agree(
        READ_COMMITTED,
        "BEGIN",
        "UPDATE t SET k = 7 WHERE id = " + (ROWS - 2),
        "UPDATE p SET mail = 'own' WHERE k = 7");
    assertThat(shards.rowsReadBy(() -> twin.agree(sql))).isLessThan(12_000);
    try (Twin other = deployment.twin()) {
      other.agree("SELECT id FROM t WHERE id = " + (ROWS - 1) + " FOR UPDATE NOWAIT");
    }
    twin.agree("ROLLBACK");
  }

  @Test
  void aSourceWarnsUnderReadCommittedAfterAWrite() {
    String sql = "SELECT -SUM(w), (SELECT 1 FROM p LIMIT 1) FROM u WHERE k < 50 AND w = '3x'";
    twin.agree(READ_COMMITTED, "BEGIN", "UPDATE u SET w = 3 WHERE k = 7");
    twin.gateway().rows(sql);
    assertThat(twin.gateway().rows("SHOW WARNINGS").toString()).contains("'3x'");
    twin.agree("ROLLBACK");
  }

  /** With more rows than travel inline, an attempt has to empty its temporary tables. */
  @ParameterizedTest
  @ValueSource(ints = {2, 400})
  void aKeyThatChangesUnderReadCommittedStillFindsItsPartner(int rows) {
    String sql =
        "SELECT COUNT(*), COUNT(b.k), COUNT(DISTINCT a.k) FROM u a LEFT JOIN u b ON b.k = a.w WHERE a.k < "
            + rows;
    twin.agree(READ_COMMITTED, "BEGIN", "UPDATE p SET mail = 'own' WHERE k = 7");
    String restore =
        "UPDATE u SET w = %d WHERE k = 1"
            .formatted(twin.oracle().number("SELECT w FROM u WHERE k = 1"));
    try (Writers writer =
        new Writers(
            1,
            i -> deployment.connect(),
            (client, round) -> client.run("UPDATE u SET w = " + round % 4000 + " WHERE k = 1"))) {
      for (int i = 0; i < 8; i++) {
        writer.awaitRounds(1);
        twin.agree(sql);
      }
      writer.finish();
    } finally {
      twin.agree("ROLLBACK");
      twin.gateway().run(restore);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT k, (SELECT v FROM t WHERE g = p.k ORDER BY id DESC LIMIT 1) FROM p ORDER BY k LIMIT 9",
        "SELECT k, (SELECT id FROM t WHERE g = u.k AND v > 9 ORDER BY id LIMIT 2, 1) FROM u"
            + " WHERE k IN (1, 2, 99) ORDER BY k",
        "SELECT -p.k, id FROM p JOIN t ON t.g = p.k ORDER BY p.k, id DESC LIMIT 3, 9",
        "SELECT -p.k, id FROM p JOIN t ON t.g = p.k WHERE p.k = 1 ORDER BY p.k LIMIT 9, 9",
        "SELECT -u.k, id FROM u LEFT JOIN t ON t.g = u.k ORDER BY u.k, id LIMIT 9",
        "SELECT p.k, id FROM p JOIN t ON t.g = p.k ORDER BY p.k, id LIMIT 4 FOR UPDATE"
      })
  void onlyTheFirstOfManyPartnersAreGathered(String sql) {
    assertThat(shards.rowsReadBy(() -> twin.agree(sql))).isLessThan(ROWS / 3);
    twin.agree(READ_COMMITTED, "BEGIN", "DELETE FROM t WHERE id IN (1, " + (ROWS - 1) + ")");
    assertThat(shards.rowsReadBy(() -> twin.agree(sql))).isLessThan(ROWS / 3);
    twin.agree("ROLLBACK");
  }

  @Test
  void partnersThatAnotherConditionTestsAreAllGathered() {
    twin.agree(
        "SELECT p.k, id FROM p JOIN t ON t.g = p.k AND id > p.k + 900 WHERE p.k = 1 ORDER BY p.k, id LIMIT 3",
        "SELECT (SELECT id FROM t WHERE g = u.k AND id > u.k * 900 ORDER BY id LIMIT 1) FROM u WHERE k = 1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " AND p.k > 40"})
  void aJoinedPageLocksLittleMoreThanItsRows(String filter) {
    twin.agree(
        "BEGIN",
        "SELECT id, mail FROM t JOIN p ON p.k = t.v" + filter + " ORDER BY id LIMIT 5 FOR UPDATE");
    int first = filter.isEmpty() ? 3 : 43;
    try (Twin other = deployment.twin()) {
      other.failAlike("SELECT * FROM t WHERE id = " + first + " FOR UPDATE NOWAIT");
      other.failAlike("SELECT * FROM p WHERE k = " + first + " FOR UPDATE NOWAIT");
      other.gateway().rows("SELECT * FROM t WHERE id = 300 FOR UPDATE NOWAIT");
      other.gateway().rows("SELECT * FROM p WHERE k = 300 FOR UPDATE NOWAIT");
    }
    twin.agree("ROLLBACK");
  }

  @Test
  void foundRowsComeFromTheCounters() {
    String page = "SELECT SQL_CALC_FOUND_ROWS * FROM t" + ORDER + " LIMIT 50000, 20";
    assertThat(shards.rowsReadBy(() -> twin.agree(page, "SELECT FOUND_ROWS()"))).isLessThan(5_000);
    twin.agree("SELECT SQL_CALC_FOUND_ROWS k FROM p ORDER BY k LIMIT 2", "SELECT FOUND_ROWS()");
  }

  @Test
  void aJoinWithoutOrphansIsCountedAndPagedLikeItsTable() {
    String count = "SELECT COUNT(*) FROM t JOIN p ON p.k = t.g";
    String page = "SELECT id, mail FROM t JOIN p ON p.k = t.g" + ORDER + " LIMIT 5000, 20";
    twin.agree(count, page);
    assertThat(shards.rowsReadBy(() -> twin.gateway().rows(count))).isLessThan(5_000);
    assertThat(shards.rowsReadBy(() -> twin.gateway().rows(page))).isLessThan(5_000);
    twin.agree("BEGIN", "DELETE FROM p WHERE k = 3", count, page, "ROLLBACK");
  }

  @Test
  void rowsAreGroupedBeforeTheyAreJoined() {
    // The rows of both sides together would pass gather_rows.
    twin.agree(
        "SELECT mail, COUNT(*), SUM(a.v), AVG(a.v), MAX(a.create_time) FROM t a JOIN p ON p.k = a.g"
            + " WHERE a.g IN (SELECT v FROM t) GROUP BY mail ORDER BY mail");
  }

  @Test
  void aDeepPageOfAnInnerJoinIsProbed() {
    String sql = "SELECT * FROM t JOIN b USING (g) JOIN u USING (k)" + ORDER + " LIMIT 30000, 20";
    twin.agree(sql);
    assertThat(twin.gateway().plan(sql)).startsWith("TwoPhasePage");
  }

  @Test
  void pagesOfTiedRowsNeitherRepeatNorDrop() {
    List<String> seen = new ArrayList<>();
    for (int page = 0; page < 10; page++) {
      seen.addAll(
          twin.gateway()
              .column("SELECT k FROM u WHERE k < 100 ORDER BY w % 2 LIMIT " + page * 10 + ", 10"));
    }
    assertThat(seen).hasSize(100).doesNotHaveDuplicates();
  }

  @Test
  void pastItsLimitAGatherSaysWhyAndChangesNothing() {
    twin.agree("SELECT SUM(n) FROM (SELECT ROW_NUMBER() OVER (ORDER BY v, id) * id AS n FROM t) x");
    String join = " FROM t a JOIN t z ON z.id = a.id + 1";
    for (String sql :
        List.of("SELECT COUNT(*)" + join, "INSERT INTO u SELECT a.id + 9000, 1" + join)) {
      Answer.Failure failure = twin.gateway().failure(sql);
      assertThat(failure.code()).isEqualTo(1041);
      assertThat(failure.message()).contains(LIMIT + " rows", "at t", "limits.gather_rows");
    }
    twin.agree("SELECT COUNT(*), SUM(w) FROM u");
  }

  @Test
  void largeWritesAreDoneOrUndoneWhole() {
    twin.agree("BEGIN", "INSERT INTO u SELECT id + 9000, v FROM t WHERE id < 5000");
    // The duplicate comes in a late batch.
    String failing = "INSERT INTO u SELECT 30000 - id * 3, v FROM t WHERE id < 6000 ORDER BY id";
    Twin.assertSame(failing, twin.gateway().answer(failing), twin.oracle().failure(failing));
    twin.agree(
        "UPDATE u JOIN t USING (k) SET w = w + 1 WHERE t.v < 9",
        "DELETE FROM u ORDER BY w DESC, k LIMIT 1500");
    twin.agree("SELECT COUNT(*), SUM(w), SUM(k) FROM u", "ROLLBACK");
  }

  @Test
  void aGatherSeesItsTransactionsSnapshot() {
    try (Twin other = deployment.twin()) {
      String sql = "SELECT COUNT(*), SUM(w), MAX(mail) FROM u JOIN p USING (k) WHERE u.k < 50";
      twin.agree("START TRANSACTION READ ONLY", sql);
      other.agree("UPDATE u SET w = w + 1 WHERE k < 50", "UPDATE p SET mail = 'z' WHERE k = 1");
      twin.agree(sql, "COMMIT", sql);
    }
  }

  @Test
  void aLockingGatherHoldsItsRows() {
    twin.agree(
        "BEGIN", "SELECT u.k FROM u JOIN p USING (k) WHERE u.k IN (1, 2, 3) ORDER BY 1 FOR UPDATE");
    try (Twin other = deployment.twin()) {
      other.failAlike("SELECT * FROM u WHERE k = 2 FOR UPDATE NOWAIT");
      other.failAlike("SELECT * FROM p WHERE k = 2 FOR UPDATE NOWAIT");
    }
    twin.agree("ROLLBACK");
  }

  @Test
  void onlyTheRowsThatAStatementMeansAreLocked() {
    twin.agree("BEGIN", "SELECT u.k FROM u JOIN p USING (k) WHERE u.k = 2 FOR UPDATE OF u");
    twin.agree(
        "UPDATE u SET w = w WHERE k IN (SELECT k FROM p WHERE k = 7)",
        "UPDATE u JOIN p USING (k) SET w = w WHERE p.k = 8");
    try (Twin other = deployment.twin()) {
      other.agree(
          "SELECT * FROM p WHERE k = 2 FOR UPDATE NOWAIT",
          "SELECT * FROM u WHERE k = 900 FOR UPDATE NOWAIT",
          "SELECT * FROM p WHERE k = 8 FOR SHARE NOWAIT");
      other.failAlike("SELECT * FROM p WHERE k = 8 FOR UPDATE NOWAIT");
    }
    twin.agree("ROLLBACK");
  }

  @Test
  void whatProgramsInHomeSeeAndSetIsTheClients() {
    twin.create("log", "id INT AUTO_INCREMENT PRIMARY KEY, v BIGINT");
    twin.agree(
        "INSERT INTO log VALUES (NULL, 1)",
        "CREATE TRIGGER noting BEFORE INSERT ON log FOR EACH ROW SET NEW.v = LAST_INSERT_ID(), @seen = NEW.id",
        "CREATE FUNCTION latest() RETURNS BIGINT NO SQL RETURN LAST_INSERT_ID()",
        "INSERT INTO log SELECT k, w FROM u WHERE k = 40",
        "SELECT @seen + 0, LAST_INSERT_ID()",
        "SELECT * FROM log",
        "SELECT latest(), COUNT(*) FROM u",
        "DROP FUNCTION latest",
        "DROP TABLE log");
    try (Twin other = deployment.twin()) {
      other.agree("SELECT @seen IS NULL, COUNT(*) FROM p");
    }
  }

  @Test
  void aReadOnlyUserGathersButCannotWriteThatWay() {
    twin.gateway()
        .run("CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM p; RETURN 1; END");
    try (Client report =
        new MySql(deployment.gateway().port(), "report", "secret").connect("gather")) {
      assertThat(report.number("SELECT MAX(w + k) FROM u WHERE k = 3999 OR k = 3998"))
          .isEqualTo(4001);
      assertThat(report.failure("SELECT wipe() FROM u LIMIT 1").code()).isEqualTo(1792);
    }
    twin.gateway().run("DROP FUNCTION wipe");
    twin.agree("SELECT COUNT(*) FROM p");
  }

  @Test
  void moreClientsThanConnectionsGatherAtOnce() {
    String sql =
        "SELECT w, COUNT(*), MAX(mail) FROM u JOIN p USING (k) WHERE u.k BETWEEN 100 AND 130 GROUP BY w ORDER BY w";
    List<List<String>> expected = twin.oracle().rows(sql);
    try (Writers clients =
        new Writers(
            20,
            i -> deployment.connect(),
            (client, round) -> assertThat(client.rows(sql)).isEqualTo(expected))) {
      clients.awaitRounds(200);
      clients.finish();
    }
  }

  @Test
  void jsonThatTextCannotCarryIsRefused() {
    twin.agree(
        "ALTER TABLE u ADD j JSON", "UPDATE u SET j = JSON_ARRAY(DATE '2024-01-01') WHERE k = 1");
    try {
      twin.refused("SELECT JSON_TYPE(j->'$[0]') FROM u JOIN p USING (k)");
    } finally {
      twin.agree("ALTER TABLE u DROP j");
    }
  }

  @Test
  void explainAnalyzeAddsRoundsRowsAndTime() {
    assertThat(twin.gateway().plan("ANALYZE SELECT w, -SUM(k) FROM u WHERE k >= 100 GROUP BY w"))
        .containsPattern("^Gather \\(rounds=\\d+ received=63 rows=7 time=[\\d.]+ ms\\)")
        .containsPattern("Scatter u \\(rounds=1 received=56 rows=56 time=");
    assertThat(twin.gateway().plan("ANALYZE SELECT * FROM t" + ORDER + " LIMIT 50000, 20"))
        .containsPattern("^TwoPhasePage .* \\(rounds=[1-9] received=\\d+ rows=20 time=");
  }
}
