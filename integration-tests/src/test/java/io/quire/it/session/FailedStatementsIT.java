package io.quire.it.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a statement that fails does to the client's transaction, and to its next one. */
class FailedStatementsIT {
  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            "failed",
            """
            t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1] }
            u: { method: mod, shard_key: k, physical: [s0.u_0, s1.u_1] }
            """);
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "k INT PRIMARY KEY, v INT");
      twin.create("p", "k INT PRIMARY KEY");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ALTER TABLE t ADD COLUMN",
        "ALTER TABLE t ALGORITHM = none",
        "ALTER TABLE t ADD v INT",
        "ALTER TABLE p ADD COLUMN",
        "ALTER TABLE missing ADD a INT",
        "CREATE INDEX i ON t ()",
        "CREATE TABLE u (k INT,)",
        "CREATE TABLE u (k INT, k INT)",
        "CREATE TABLE x (a DECIMAL(70, 2))",
        "CREATE TABLE x (a INT DEFAULT 'x')",
        "CREATE TABLE x SELECT missing FROM p",
        "CREATE TABLE x SELECT ?",
        "CREATE VIEW w AS SELECT FROM p",
        "CREATE VIEW w AS SELECT missing FROM p",
        "CREATE DEFINER = 7 VIEW w AS SELECT 1",
        "CREATE PROCEDURE f() LEAVE nothing",
        "CREATE DATABASE IF NOT EXISTS failed nonsense",
        "DROP TABLE p, p",
        "DROP TABLE t, t",
        "DROP PROCEDURE f g",
        "DROP PROCEDURE missing",
        "TRUNCATE p p",
        "RENAME TABLE p",
        "ANALYZE TABLE p UPDATE",
        "LOCK TABLES t",
        "LOCK TABLES p READ, p READ",
        "LOCK TABLES missing READ",
        "UNLOCK TABLES p",
        "BEGIN now",
        "START TRANSACTION READ ONLY,",
        "COMMIT AND",
        "SET autocommit = = 1",
        "SET SESSION @@autocommit = 1"
      })
  void onlyWhatMySqlHasParsedCommits(String sql) {
    try (Twin twin = deployment.twin()) {
      twin.agree("DELETE FROM t", "SET autocommit = 0", "INSERT INTO t VALUES (1, 1), (2, 2)");
      if (sql.startsWith("SET")) {
        twin.gateway().failure(sql);
      } else {
        Twin.assertSame(sql, twin.gateway().answer(sql), twin.oracle().failure(sql));
      }
      twin.agree("ROLLBACK", "SELECT * FROM t");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ALTER TABLE t MODIFY k VARCHAR(10)",
        "ALTER TABLE t RENAME COLUMN k TO j",
        "ALTER TABLE t RENAME TO x",
        "CREATE TABLE u (other INT)",
        "CREATE TEMPORARY TABLE u LIKE t"
      })
  void whatTheGatewayRefusesCommitsNothing(String sql) {
    try (Client client = deployment.connect()) {
      client.run("DELETE FROM t", "BEGIN", "INSERT INTO t VALUES (1, 1), (2, 2)");
      assertThat(client.failure(sql).code()).isIn(Twin.NOT_SUPPORTED, 1005);
      assertThat(client.number("SELECT COUNT(*) FROM t")).isEqualTo(2);
      client.run("ROLLBACK");
      assertThat(client.rows("SELECT * FROM t")).isEmpty();
    }
  }

  @Test
  void aChangeThatIsMadeStillCommits() {
    try (Twin twin = deployment.twin()) {
      for (String sql :
          List.of(
              "CREATE TABLE u (k INT) CHARSET latin1", "ALTER TABLE u ADD w INT", "DROP TABLE u")) {
        twin.agree("DELETE FROM t", "BEGIN", "INSERT INTO t VALUES (1, 1), (2, 2)", sql);
        twin.agree("ROLLBACK", "SELECT * FROM t");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE FROM t WHERE k = 1",
        "DELETE FROM t",
        "DELETE FROM p",
        "SELECT missing FROM t",
        "SELECT * FROM missing",
        "SELECT FROM t",
        "SELECT EXP(1000 * k) FROM t"
      })
  void readOnlyHoldsUntilATransactionHasBegun(String failing) {
    for (String autocommit : List.of("1", "0")) {
      try (Twin twin = deployment.twin()) {
        twin.agree("DELETE FROM t", "INSERT INTO t VALUES (1, 1), (2, 2)");
        twin.agree("SET autocommit = " + autocommit, "SET TRANSACTION READ ONLY");
        for (String sql :
            List.of(
                failing,
                "DELETE FROM t WHERE k = 1",
                "SET TRANSACTION READ WRITE",
                "DELETE FROM t")) {
          Twin.assertSame(sql, twin.gateway().answer(sql), twin.oracle().answer(sql));
        }
      }
    }
  }
}
