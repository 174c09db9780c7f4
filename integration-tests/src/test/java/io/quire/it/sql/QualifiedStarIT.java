package io.quire.it.sql;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A star that is qualified by its database as well as its table stands for all the columns. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class QualifiedStarIT {
  @AutoClose private Deployment deployment;
  private String database;

  @BeforeAll
  void fill() {
    deployment =
        new Deployment("star", "t: { method: hash, shard_key: k, physical: [s0.t_0, s1.t_1] }\n");
    deployment.serve();
    try (Twin twin = deployment.twin()) {
      database = twin.oracle().rows("SELECT DATABASE()").get(0).get(0);
      twin.agree(
          "CREATE TABLE t (id INT, k INT, v INT, PRIMARY KEY (id, k))",
          "CREATE TABLE p (id INT PRIMARY KEY, w INT, z INT)",
          "INSERT INTO t VALUES (1, 1, 40), (2, 2, 30), (3, 3, 20), (4, 4, 10)",
          "INSERT INTO p VALUES (1, 7, 8), (2, 6, 9), (3, 5, 7)");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT %s.x.* FROM t x ORDER BY id",
        "SELECT %1$s.x.v FROM t x WHERE %1$s.x.k = 2",
        "SELECT %s.p.* FROM p JOIN t USING (id) ORDER BY id",
        "SELECT %s.p.*, t.v FROM p JOIN t USING (id) ORDER BY 2 LIMIT 2",
        "SELECT %s.t.* FROM p JOIN t USING (id) ORDER BY id",
        "SELECT %s.x.* FROM p JOIN t x USING (id) ORDER BY id",
        "SELECT %s.x.*, p.w FROM t x LEFT JOIN p USING (id) ORDER BY 3 LIMIT 2",
        "SELECT %1$s.p.w, %1$s.x.v FROM p JOIN t x ON %1$s.p.id = %1$s.x.k WHERE %1$s.p.z > 7 ORDER BY %1$s.x.v"
      })
  void aQueryGivesThemAll(String query) {
    try (Twin twin = deployment.twin()) {
      String sql = query.formatted(database);
      // A transaction gathers the plain table too.
      twin.agree(sql, "BEGIN", sql, "COMMIT");
    }
  }
}
