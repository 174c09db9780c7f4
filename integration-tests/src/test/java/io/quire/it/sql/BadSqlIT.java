package io.quire.it.sql;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Wrong SQL gets MySQL's own error, unsupported SQL gets 1235, and neither changes anything. */
class BadSqlIT {
  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void load() {
    deployment = new Deployment("bad_sql", eightTables("t", "mod", "k"));
    try (Twin twin = deployment.serve().twin()) {
      twin.create(
          "t",
          "id INT AUTO_INCREMENT, k INT NOT NULL, create_time DATETIME, v INT, PRIMARY KEY (id, k)");
      twin.fill("t", 40, i -> "%d, %d, '2024-01-01', %d".formatted(i + 1, i % 10, i % 3));
      twin.create("plain", "id INT");
      twin.agree("INSERT INTO plain VALUES (1), (2)");
    }
  }

  @AfterEach
  void nothingHasChangedAndTheConnectionStillWorks() {
    twin.agree("SELECT * FROM t", "SELECT COUNT(*) FROM t", "SELECT * FROM plain", "SHOW TABLES");
    assertThat(shards.home().number("SELECT COUNT(*) FROM t")).as("rows in the stub").isZero();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELEC 1",
        "SELEC * FROM t",
        "SELECT * FROM",
        "SELECT FROM t",
        "SELECT * FROM t WHERE",
        "SELECT * FROM t WHERE k = = 1",
        "SELECT * FROM t WHERE (k = 1",
        "SELECT * FROM t WHERE v = 'open",
        "SELECT * FROM t ORDER BY",
        "SELECT * FROM t ORDER BY create_time, id LIMIT -1",
        "SELECT * FROM t LIMIT 1.5",
        "SELECT * FROM t LIMIT 18446744073709551616",
        "SELECT * FROM t LIMIT 1 nonsense",
        "SELECT * FROM t; DELETE FROM t",
        "SELECT * FROM missing",
        "SELECT nope FROM t",
        "SELECT nope FROM t WHERE k = 1 AND k = 2",
        "SELECT nope FROM t ORDER BY create_time, id LIMIT 9000, 5",
        "SELECT nope FROM t LIMIT 0",
        "SELECT t.id FROM t AS x",
        "SELECT * FROM t WHERE nope = 1 ORDER BY create_time, id LIMIT 9000, 5",
        "SELECT * FROM t ORDER BY nope",
        "SELECT id FROM t ORDER BY 2",
        "SELECT id FROM t ORDER BY x.create_time, x.id LIMIT 9000, 5",
        "SELECT id AS a, v AS a FROM t ORDER BY a",
        "SELECT COUNT(nope) FROM t",
        "SELECT COUNT(x.id) FROM t",
        "SELECT COUNT(*) FROM t ORDER BY nope",
        "SELECT COUNT(*) FROM t USE INDEX (nope)",
        "SELECT ABS() FROM t",
        "SELECT k, v FROM t GROUP BY k",
        "SELECT SUM(COUNT(*)) FROM t",
        "SELECT id FROM t JOIN plain",
        "SELECT * FROM t JOIN missing",
        "SELECT id FROM t UNION SELECT id, k FROM t",
        "SELECT (SELECT id FROM t)",
        "SELECT COUNT(*) FROM (SELECT nope FROM t) x",
        "INSERT INTO t (id, k) SELECT id FROM plain",
        "INSERT INTO t (id, k) SELECT id + 100, NULLIF(id, 2) FROM plain",
        "UPDATE t JOIN plain USING (id) SET nope = 1",
        "INSERT INTO t VALUES (50, 1, NULL, 1), (51, 2",
        "INSERT INTO t VALUES (50, 1, NULL, 1), (51, 2)",
        "INSERT INTO t (id, k, nope) VALUES (50, 1, 1)",
        "INSERT INTO t (id, k, k) VALUES (50, 1, 2)",
        "INSERT INTO t (id, k) VALUES (50, 1), (51, NULL)",
        "INSERT INTO t (id, k) VALUES (50, 'one')",
        "INSERT INTO t (id, k) VALUES (50, 99999999999)",
        "INSERT INTO t (id, k) VALUES (1, 0)",
        "INSERT INTO t (id) VALUES (50)",
        "UPDATE t SET nope = 1",
        "UPDATE t SET WHERE k = 1",
        "DELETE FROM t WHERE nope",
        "DELETE FROM t WHER k = 1",
        "CALL anything()"
      })
  void wrongSqlGetsMySqlsOwnError(String sql) {
    twin.failAlike(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT GET_LOCK('a', 0) FROM t",
        "SELECT DEFAULT(v), SUM(k) FROM t GROUP BY v",
        "INSERT INTO t SET k = (SELECT MIN(id) FROM plain), v = v + 1",
        "UPDATE t SET v = v + 1, create_time = (SELECT NOW() + INTERVAL v DAY FROM plain LIMIT 1)",
        "WITH w AS (SELECT RAND() FROM t) SELECT * FROM w, w x",
        "SET sql_select_limit = (SELECT COUNT(*) FROM t)",
        "RENAME TABLE t TO elsewhere",
        "CREATE TABLE child (FOREIGN KEY (id, k) REFERENCES t (id, k)) AS SELECT * FROM t",
        "CREATE TRIGGER copying AFTER INSERT ON plain FOR EACH ROW DELETE FROM t"
      })
  void unsupportedSqlGets1235(String sql) {
    twin.refused(sql);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT * FROM t_0",
        "SELECT * FROM bad_sql_0.t_0",
        "SELECT * FROM plain JOIN `bad_sql_0` . `t_0` USING (id)",
        "DELETE FROM bad_sql_0.t_0",
        "SELECT * FROM _quire_tables",
        "DROP TABLE _quire_tables",
        "SELECT * FROM bad_sql_0._quire_counters",
        "SELECT * FROM bad_sql_0._quire_counter_t_0",
        "SHOW TABLES FROM bad_sql_0",
        "DROP DATABASE bad_sql_0"
      })
  void whatLiesBehindTheGatewayCannotBeNamed(String sql) {
    assertThat(twin.gateway().answer(sql)).isInstanceOf(Answer.Failure.class);
  }
}
