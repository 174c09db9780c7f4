package io.quire.it.session;

import static io.quire.it.rig.Talk.alike;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Talk;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Wire;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A warning about a statement comes once, and one about a row once for each row. */
class WarningsIT {
  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            "warnings", "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1, s0.t_2] }");
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY, n INT, w VARCHAR(3), m INT NOT NULL");
      twin.fill("t", 6, id -> id + ", " + id + ", 'x', 0");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM t WHERE n = '1x'",
        "SELECT id FROM t WHERE n IN ('1x', '2x') ORDER BY id",
        "SELECT id FROM t WHERE n + '1x' > 0",
        "SELECT id FROM t WHERE w = 1",
        "SELECT id FROM t WHERE n = '1x' OR w = 1",
        "SELECT id FROM t WHERE w = 1 OR w = 'x'",
        "SELECT CAST('1x' AS SIGNED) FROM t",
        "SELECT id FROM t WHERE n > 1 && BINARY w = 'x' ORDER BY id LIMIT 2",
        "SELECT COUNT(*) FROM t WHERE n = '1x'",
        "SELECT w, SUM(n) FROM t WHERE n > '1x' && n < 9 GROUP BY w",
        "SELECT a.id FROM t a JOIN t b ON a.n = b.id + 1 WHERE BINARY a.w = 'x'",
        "UPDATE t SET n = 7 WHERE n = '1x'",
        "UPDATE t SET n = 7 WHERE n > 1 && n < 9 LIMIT 9",
        "DELETE FROM t WHERE n > 1 && n < 9",
        "INSERT INTO t (id) VALUES (1), (2), (3) ON DUPLICATE KEY UPDATE n = VALUES(n)",
        "INSERT INTO t (id, w) VALUES (11, 'long'), (10, 'long'), (9, 'long')",
        "INSERT INTO t (id, m) VALUES (9, DEFAULT), (10, DEFAULT), (11, DEFAULT)",
        "INSERT INTO t (id) SELECT id + 10 FROM t WHERE n > 1 && n < 9"
      })
  void theyAreCountedAndShownAsOnOneMySql(String sql) throws Exception {
    alike(
        deployment,
        Wire.USUAL,
        (wire, notes) -> {
          wire.query("SET sql_mode = ''");
          wire.query("BEGIN");
          List<String> reply = wire.query(sql);
          notes.add(reply.get(reply.size() - 1));
          notes.addAll(Talk.values(wire.query("SHOW WARNINGS")));
          wire.query("ROLLBACK");
        });
  }
}
