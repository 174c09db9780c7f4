package io.quire.it.page;

import static io.quire.it.rig.Deployment.eightTables;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * MySQL's bug 119198 reads an index's equal values forwards under a descending order and a LIMIT.
 * The oracle's table has no such index, so it sorts, and its answer is right.
 */
class DescendingTiesIT {
  private static final String TIMES = " WHERE create_time IN ('2024-01-02', '2024-01-04')";

  @Test
  void tiesDescendByThePrimaryKey() {
    try (Deployment deployment = new Deployment("ties", eightTables("t", "mod", "k")).serve();
        Twin twin = deployment.twin()) {
      twin.create("t", "id INT PRIMARY KEY, k INT, create_time DATETIME, g INT");
      twin.gateway().run("ALTER TABLE t ADD KEY (create_time), ADD KEY (g)");
      twin.fill(
          "t", 4000, i -> "%d, %d, '2024-01-%02d', %d".formatted(i, i % 8, 1 + i % 23, i % 29));
      twin.create("p", "id INT PRIMARY KEY");
      for (String limit : List.of(" LIMIT 1", " LIMIT 6", " LIMIT 200, 5")) {
        String byTime = " ORDER BY create_time DESC, id DESC" + limit;
        twin.agree(
            "SELECT * FROM t" + TIMES + byTime,
            "SELECT * FROM t" + TIMES + " AND k = 3" + byTime,
            "SELECT * FROM t WHERE g IN (3, 4) ORDER BY g DESC, id DESC" + limit,
            "SELECT * FROM t WHERE g >= 3 AND g <= 3 ORDER BY g DESC, id DESC" + limit,
            "SELECT t.* FROM t LEFT JOIN p ON p.id = t.k"
                + TIMES
                + " ORDER BY t.create_time DESC, t.id DESC"
                + limit,
            "SELECT SUM(id) FROM (SELECT id FROM t" + TIMES + byTime + ") AS page");
      }
      twin.agree(
          "DELETE FROM t" + TIMES + " ORDER BY create_time DESC, id DESC LIMIT 3",
          "SELECT SUM(id) FROM t");
    }
  }
}
