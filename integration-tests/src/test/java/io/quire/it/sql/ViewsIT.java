package io.quire.it.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Dialogue;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.sql.ResultSetMetaData;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Views over sharded tables. */
class ViewsIT {
  private static final String MAP =
      """
        t: {method: hash, shard_key: k, physical: ["s0.t_{0..1}", "s1.t_{2..3}"], count_by: [state]}
        u: {method: hash, shard_key: k, physical: ["s0.u_{0..1}", "s1.u_{2..3}"]}
      """;
  private static final String VIEWS =
      """
      whole AS SELECT * FROM t
      paid (n, owner, at) AS SELECT id, k, create_time FROM t WHERE state = 1
      swapped AS SELECT id AS k, k AS id, s AS `select` FROM t o WHERE id % 3 <> 0 OR k = 1
      computed AS SELECT id, k + 1 AS k, 2 AS two, id / 3 AS third, CONCAT(s, '!') AS loud, DATE(create_time) AS day FROM t
      sorted AS SELECT id, k FROM t ORDER BY k DESC, id DESC
      totals (who, n, most) AS SELECT k, COUNT(*) AS c, MAX(id) FROM t GROUP BY k HAVING c > 1 ORDER BY k DESC
      joined AS SELECT t.id, t.k, u.w, p.name FROM t JOIN u ON u.k = t.k LEFT JOIN p ON p.id = t.state
      optioned AS SELECT id, k FROM t WITH CHECK OPTION
      together AS SELECT t.id, t.k, u.w FROM t JOIN u USING (k)
      nested AS SELECT n * 2 AS twice, owner FROM paid WHERE n > 10
      deep AS SELECT twice, most FROM nested JOIN totals ON who = owner
      both_ AS SELECT id, k FROM t WHERE id < 5 UNION SELECT w, k FROM u
      top AS SELECT id FROM t ORDER BY id DESC LIMIT 7
      common AS WITH w AS (SELECT k FROM u) SELECT id, (SELECT COUNT(*) FROM w WHERE w.k = t.k) AS c FROM t
      ranked AS SELECT id, RANK() OVER (PARTITION BY k ORDER BY id) AS r FROM t
      """;

  @AutoClose private static Deployment deployment;
  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void load() {
    deployment = new Deployment("views", MAP).serve();
    try (Twin twin = deployment.twin()) {
      twin.create(
          "t",
          "id INT PRIMARY KEY, k INT NOT NULL, state INT, s VARCHAR(20) CHARSET utf8mb4, create_time DATETIME NOT NULL, KEY (create_time, id)");
      twin.create("u", "k INT PRIMARY KEY, w INT");
      twin.create("p", "id INT PRIMARY KEY, name VARCHAR(9)");
      List<String> texts = List.of("'a'", "'it''s'", "'é'", "'日本'", "'a\\\\b'", "NULL", "'B'");
      twin.fill(
          "t",
          600,
          i ->
              "%d, %d, %d, %s, '2024-01-01' + INTERVAL %d HOUR"
                  .formatted(i, i % 11, i % 3, texts.get(i % 7), i * 7 % 500));
      twin.fill("u", 8, i -> i + ", " + i * 10);
      twin.agree("INSERT INTO p VALUES (0, 'new'), (1, 'paid')");
      VIEWS.lines().forEach(view -> twin.agree("CREATE VIEW " + view));
      twin.agree("CREATE ALGORITHM = TEMPTABLE VIEW kept AS SELECT id, id / 3 AS third FROM t");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"useServerPrepStmts=false", Client.BINARY})
  void queriesEqualOneMySql(String protocol) {
    String queries =
        """
        SELECT * FROM whole ORDER BY create_time, id LIMIT 400, 5
        SELECT COUNT(*) FROM paid
        SELECT N, paid.Owner, views.paid.at FROM views.paid WHERE owner = 3 OR n < 9 ORDER BY at DESC, n DESC LIMIT 3, 9
        SELECT k, id FROM swapped WHERE k < 30 AND id = 1 ORDER BY k
        SELECT k AS id, id AS k FROM swapped x ORDER BY id, k LIMIT 9
        SELECT k AS id FROM swapped x ORDER BY x.id, id + 0, k LIMIT 9
        SELECT id, COUNT(*) AS k FROM swapped GROUP BY id HAVING k > 36 ORDER BY id
        SELECT id, SUM(k) total FROM swapped GROUP BY id HAVING total > 0 AND id > 2 AND MAX(k) > 590 ORDER BY total
        SELECT `select`, k+id FROM swapped WHERE k < 9
        SELECT k * 2, third * 3, loud FROM computed WHERE NOT k = 3 AND id < 20
        SELECT id FROM computed ORDER BY two, third DESC LIMIT 4
        SELECT two, COUNT(*) FROM computed GROUP BY two
        SELECT day, COUNT(*), SUM(k) FROM computed GROUP BY day ORDER BY day
        SELECT k + 1, COUNT(*) FROM computed GROUP BY k
        SELECT k, COUNT(*) FROM computed GROUP BY k WITH ROLLUP
        SELECT DISTINCT k FROM computed ORDER BY k DESC
        SELECT third * 3 FROM kept WHERE id < 9
        SELECT id FROM sorted LIMIT 5
        SELECT id FROM sorted WHERE k < 5 LIMIT 5
        SELECT id FROM sorted WHERE id < 3 UNION ALL SELECT n FROM paid WHERE n < 9
        SELECT * FROM totals LIMIT 2
        SELECT name, SUM(w) FROM joined WHERE id > 100 GROUP BY name
        SELECT * FROM together WHERE k = 3 ORDER BY id LIMIT 5
        SELECT * FROM paid JOIN u ON u.k = owner WHERE w > 30 AND n < 50
        SELECT u.k, c.two, c.id FROM u LEFT JOIN computed c ON c.id = u.w AND c.k > 7
        SELECT a.n, b.n FROM paid a, paid b WHERE a.n = b.n + 3 AND a.n < 30
        SELECT * FROM swapped JOIN u USING (k)
        SELECT u.* FROM swapped JOIN u ON u.k = swapped.id WHERE swapped.k < 30 ORDER BY k
        SELECT s, name FROM p JOIN whole ON whole.id = p.id
        SELECT k, (SELECT MAX(n) FROM paid WHERE owner = k), (SELECT COUNT(*) FROM nested) FROM u
        SELECT k FROM u WHERE w IN (SELECT twice FROM nested)
        SELECT COUNT(*) FROM (SELECT n FROM paid ORDER BY at) x
        SELECT * FROM (SELECT n + 1, Owner FROM paid) x WHERE `n + 1` < 9
        WITH t AS (SELECT 1 AS id), u AS (SELECT 2 AS k) SELECT COUNT(*) FROM t, together
        (SELECT n FROM paid) ORDER BY n DESC LIMIT 2
        SELECT n, ROW_NUMBER() OVER (ORDER BY at, n) FROM paid ORDER BY n LIMIT 3
        SELECT SQL_CALC_FOUND_ROWS n FROM paid ORDER BY n LIMIT 2
        SELECT FOUND_ROWS()
        SET @most = (SELECT MAX(twice) FROM nested)
        SELECT COUNT(*) INTO @count FROM deep
        SELECT @most, @count
        SELECT n FROM paid WHERE n = 4 FOR UPDATE
        INSERT INTO p SELECT who + 10, n FROM totals
        DELETE FROM p WHERE id IN (SELECT owner + 10 FROM paid)
        """;
    try (Twin client = deployment.twin(protocol)) {
      SoftAssertions.assertSoftly(
          all ->
              Stream.concat(
                      VIEWS.lines().map(view -> "TABLE " + view.split(" ", 2)[0]), queries.lines())
                  .forEach(sql -> all.check(() -> client.agree(sql))));
    }
  }

  @Test
  void aWriteThroughAViewOfOneTableWritesThatTable() {
    twin.agree(
        "CREATE VIEW other (w, k) AS SELECT k, w FROM u WHERE k <> 2",
        "CREATE VIEW outer_ AS SELECT w AS a, k AS b, k + 1 AS c FROM other WHERE w < 30",
        "CREATE VIEW checked AS SELECT * FROM u WHERE w > 0 WITH CHECK OPTION",
        "BEGIN");
    for (String write :
        List.of(
            "INSERT INTO other VALUES (20, 1), (21, DEFAULT)",
            "INSERT other SET k = 5, w = 22",
            "REPLACE other (w, k) SELECT owner + 30, n FROM paid WHERE n < 9",
            "UPDATE other SET k = k + w WHERE w < 3 OR other.k = 5",
            "UPDATE outer_ o SET b = c * 2 ORDER BY o.a DESC LIMIT 4",
            "DELETE FROM outer_ WHERE c > 40",
            "DELETE FROM other")) {
      twin.agree(write, "TABLE u");
    }
    twin.failAlike("UPDATE outer_ SET c = 1");
    twin.failAlike("DELETE FROM totals");
    twin.refused("UPDATE checked SET w = 0");
    twin.refused("INSERT INTO other VALUES (2, 1) ON DUPLICATE KEY UPDATE k = 1");
    twin.agree("ROLLBACK", "DROP VIEW other, outer_, checked");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "(k) SELECT id FROM swapped WHERE k < 9 ON DUPLICATE KEY UPDATE w = swapped.k * 100 + id",
        "(k) SELECT owner FROM paid WHERE n < 9 ON DUPLICATE KEY UPDATE w = n + k",
        "(k) SELECT k FROM together WHERE id < 9 ON DUPLICATE KEY UPDATE w = u.w + 1",
        "SELECT owner, n FROM paid WHERE n < 9 ON DUPLICATE KEY UPDATE w = VALUES(w)"
      })
  void anUpsertReadsTheColumnsOfItsView(String rest) {
    twin.agree("BEGIN", "INSERT INTO u " + rest, "TABLE u", "ROLLBACK");
  }

  @Test
  void aWriteMayReadItsOwnTableThroughATemptableView() {
    twin.agree(
        "CREATE OR REPLACE ALGORITHM = TEMPTABLE VIEW copied AS SELECT k, w FROM u",
        "BEGIN",
        "UPDATE u SET w = w + 1 WHERE k IN (SELECT k + 1 FROM copied WHERE w > 30)",
        "UPDATE u SET w = (SELECT MAX(w) FROM copied) WHERE k = 1",
        "INSERT INTO u VALUES (50, (SELECT MAX(w) FROM copied))",
        "INSERT INTO u SELECT k + 100, w FROM copied",
        "DELETE FROM u WHERE EXISTS (SELECT 1 FROM copied WHERE copied.k = u.k + 1)",
        "SELECT * FROM u",
        "ROLLBACK",
        "DROP VIEW copied");
  }

  @Test
  void aSimpleViewIsPlannedLikeItsTable() {
    Map.of(
            "SELECT COUNT(*) FROM paid", "CounterCount",
            "SELECT COUNT(*) FROM whole", "CounterCount",
            "SELECT * FROM paid ORDER BY at, n LIMIT 100000, 5", "TwoPhasePage",
            "SELECT twice FROM nested WHERE owner = 3", "SingleTable",
            "SELECT * FROM together WHERE k = 3", "SingleTable",
            "SELECT n, w FROM paid JOIN u ON u.k = owner", "Concatenate")
        .forEach(
            (sql, operator) -> assertThat(twin.gateway().plan(sql)).as(sql).startsWith(operator));
  }

  @Test
  void mistakesGetMySqlsErrors() {
    twin.agree("SELECT n FROM paid WHERE n = 1");
    Stream.of(
            "SELECT n FROM paid WHERE state = 1",
            "SELECT n FROM paid ORDER BY state",
            "SELECT t.id FROM whole",
            "SELECT k FROM whole, u",
            "SELECT n FROM paid USE INDEX (nothing)",
            "CREATE VIEW whole AS SELECT * FROM t",
            "CREATE VIEW bad AS SELECT nothing FROM t")
        .forEach(twin::failAlike);
  }

  @Test
  void resultsAndMetadataNameTheView() throws Exception {
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (Client client = server.connect("views")) {
            for (String sql :
                List.of(
                    "SELECT N AS x, at, n + 1 FROM paid z",
                    "SELECT N AS x, at, n + 1 FROM paid z",
                    "TABLE computed",
                    "TABLE totals")) {
              ResultSetMetaData columns =
                  client.jdbc().createStatement().executeQuery(sql + " LIMIT 1").getMetaData();
              for (int i = 1; i <= columns.getColumnCount(); i++) {
                notes.add(
                    List.of(
                        sql,
                        columns.getTableName(i),
                        columns.getColumnName(i),
                        columns.getColumnLabel(i),
                        columns.getColumnTypeName(i)));
              }
            }
          }
        });
    twin.agree(
        "SHOW COLUMNS FROM paid",
        "SELECT table_name, view_definition, is_updatable FROM information_schema.views WHERE table_schema = 'views' ORDER BY 1",
        "PREPARE s FROM 'SELECT n FROM paid WHERE owner = ? ORDER BY n LIMIT ?'",
        "SET @a = 3",
        "EXECUTE s USING @a, @a");
  }

  @Test
  void aDefinitionKeepsItsOwnModeAndCollation() {
    twin.agree(
        "SET NAMES utf8mb4 COLLATE utf8mb4_bin, sql_mode = 'ANSI'",
        "CREATE VIEW exact AS SELECT \"id\", 'a' = 'A' AS same, IF(k < 5, 'a', 'B') || 'x' AS word FROM t WHERE id < 20",
        "SET NAMES utf8mb4, sql_mode = DEFAULT",
        "CREATE VIEW quoted AS SELECT id FROM t WHERE s IN ('it''s', 'a\\\\b', '日本', _utf8mb4 'é')");
    for (String setting :
        List.of(
            "NAMES utf8mb4",
            "NAMES latin1",
            "sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'",
            "NAMES utf8mb3")) {
      twin.agree(
          "SET " + setting,
          "TABLE quoted",
          "SELECT * FROM exact ORDER BY word, id",
          "SELECT CONCAT(id, '.') FROM exact");
    }
    twin.refused("SELECT id FROM exact WHERE 'x' = 'X'");
    twin.agree("DROP VIEW exact, quoted");
  }

  @Test
  void everyGatewayFollowsAChangeAtOnce() {
    try (Deployment second = deployment.sibling().serve();
        Twin other = new Twin(second.connect(), deployment.oracle())) {
      for (String change :
          List.of(
              "CREATE VIEW v AS SELECT 1 AS n",
              "CREATE VIEW above AS SELECT n FROM v",
              "CREATE OR REPLACE VIEW v AS SELECT COUNT(*) AS n FROM t",
              "ALTER VIEW v (n) AS SELECT w FROM u",
              "ALTER VIEW v (n) AS SELECT COUNT(*) FROM t WHERE s = 'b'",
              "ALTER VIEW v (n) AS SELECT COUNT(*) FROM t WHERE s = _binary 'b'",
              "ALTER VIEW v AS SELECT id AS n FROM p")) {
        twin.agree(change);
        other.agree("SELECT * FROM v");
        Twin.assertSame(
            change, other.gateway().answer("TABLE above"), other.oracle().answer("TABLE above"));
      }
      twin.agree("DROP VIEW v, above");
      other.failAlike("SELECT * FROM v");
    }
  }

  @Test
  void lockingAViewLocksItsTables() {
    try (Client writer = deployment.connect()) {
      writer.run("SET lock_wait_timeout = 1");
      twin.agree(
          "LOCK TABLES paid READ, joined READ",
          "SELECT COUNT(*) FROM paid",
          "SELECT name, COUNT(*) FROM joined GROUP BY name");
      assertThat(writer.failure("DELETE FROM t WHERE id = -1").code()).isEqualTo(1205);
      twin.agree("UNLOCK TABLES");
      twin.agree("LOCK TABLES p WRITE", "ALTER TABLE p DISABLE KEYS", "DELETE FROM p WHERE id < 0");
      writer.run(
          "CREATE VIEW meanwhile AS SELECT k FROM u", "TABLE meanwhile", "DROP VIEW meanwhile");
      twin.agree("UNLOCK TABLES", "SELECT COUNT(*) FROM joined");
    }
  }

  @Test
  void nothingInHomeReadsTheStubThroughAView() {
    shards
        .home()
        .run(
            "CREATE TRIGGER looks BEFORE INSERT ON p FOR EACH ROW SET NEW.id = (SELECT MAX(id) FROM top)");
    twin.gateway()
        .run(
            "CREATE FUNCTION rows_of() RETURNS INT READS SQL DATA RETURN (SELECT COUNT(*) FROM nested)",
            "CREATE VIEW calls AS SELECT rows_of() AS n",
            "CREATE EVENT later ON SCHEDULE EVERY 1 DAY DISABLE DO SELECT COUNT(*) INTO @n FROM coming");
    Stream.of(
            "SELECT rows_of()",
            "SELECT * FROM calls",
            "INSERT INTO p VALUES (5, 'x')",
            "CREATE VIEW coming AS SELECT * FROM t",
            "CREATE TRIGGER more AFTER DELETE ON p FOR EACH ROW SET @n = (SELECT COUNT(*) FROM paid)",
            "SHOW TABLES WHERE (SELECT COUNT(*) FROM paid)",
            "SELECT * FROM totals FOR UPDATE",
            "UPDATE together SET w = 1")
        .forEach(twin::refused);
    twin.gateway()
        .run("DROP TRIGGER looks", "DROP FUNCTION rows_of", "DROP VIEW calls", "DROP EVENT later");
  }
}
