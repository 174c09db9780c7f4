package io.quire.it.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Rows that the gateway computes first and then writes by their keys end up as in one MySQL. */
class EvaluatedWritesIT {
  private static final String TABLES =
      """
      t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1] }
      c: { method: mod, shard_key: k, physical: [s0.c_0, s1.c_1] }
      """;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("evaluated_writes", TABLES).serve();
  }

  @BeforeEach
  void dropTables() {
    twin.agree("DROP TABLE IF EXISTS c", "DROP TABLE IF EXISTS t");
  }

  private void same(String... statements) {
    for (String sql : statements) {
      assertThat(twin.gateway().answer(sql)).as(sql).isEqualTo(twin.oracle().answer(sql));
      twin.agree("SELECT * FROM t");
    }
  }

  @Test
  void aMovedRowIsGivenNoNewId() {
    twin.create("t", "id INT AUTO_INCREMENT PRIMARY KEY, k INT");
    same("INSERT INTO t (k) VALUES (0), (1), (1)", "UPDATE t SET id = NULL, k = 1 WHERE k = 0");
    twin.refused("INSERT INTO t VALUES (1, 0) ON DUPLICATE KEY UPDATE id = NULL, k = 1");
    same(
        "UPDATE t SET id = DEFAULT, k = 1 WHERE k = 0",
        "UPDATE t SET id = 9 WHERE id = 0",
        "SET sql_mode = ''",
        "UPDATE t SET id = NULL, k = 0 WHERE id = 2");
  }

  @Test
  void computedColumnsHaveTheirTablesCharacterSet() {
    same(
        "CREATE TABLE t (id INT PRIMARY KEY, k INT, a VARCHAR(9) NOT NULL, b VARCHAR(9),"
            + " g VARCHAR(9) AS (TRIM(b)), UNIQUE (g)) CHARSET latin1",
        "INSERT INTO t (id, k, a, b) VALUES (1, 0, 'x', 'é')",
        "INSERT INTO t (id, k, a, b) VALUES (2, 1, 'x', ' é')",
        "CREATE TRIGGER trims BEFORE INSERT ON t FOR EACH ROW SET NEW.a = TRIM(NEW.a)",
        "INSERT INTO t (id, k, a, b) VALUES (3, 1, 'ü', 'y')",
        "UPDATE t SET k = k + 1");
  }

  @Test
  void aDeleteLeavesNoRowThatItsCascadeHasMoved() {
    twin.create("t", "id INT PRIMARY KEY, k INT");
    twin.create(
        "c",
        "id INT PRIMARY KEY, k INT, p INT, FOREIGN KEY (k) REFERENCES c (id) ON DELETE SET NULL,"
            + " FOREIGN KEY (p) REFERENCES t (id) ON DELETE CASCADE");
    twin.agree(
        "INSERT INTO t VALUES (1, 1)",
        "INSERT INTO c VALUES (1, NULL, 1), (2, 1, 1), (3, 2, 1), (4, 3, 1)");
    twin.refused("DELETE FROM c");
    twin.refused("DELETE FROM t");
    twin.agree("SELECT * FROM c", "DELETE FROM c WHERE id = 1", "SELECT * FROM c");

    twin.create(
        "c", "id INT PRIMARY KEY, k INT, FOREIGN KEY (k) REFERENCES t (id) ON DELETE SET NULL");
    twin.agree("INSERT INTO c VALUES (1, 1)");
    twin.refused("DELETE t, c FROM t JOIN c ON c.k = t.id");
    twin.agree("SELECT * FROM c", "SELECT * FROM t");
  }

  @Test
  void replacingAParentByAnEqualRowCountsBoth() {
    twin.create("t", "id INT PRIMARY KEY, k INT");
    twin.create("c", "id INT PRIMARY KEY, k INT, FOREIGN KEY (k) REFERENCES t (id)");
    same("INSERT INTO t VALUES (1, 1)", "REPLACE INTO t VALUES (1, 1)");
  }
}
