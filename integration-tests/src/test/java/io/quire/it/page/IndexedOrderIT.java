package io.quire.it.page;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Deployment;
import io.quire.it.rig.Pages;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Pages in the order of any index, and pages that start after a key. */
class IndexedOrderIT {
  private static final int ROWS = 16_000;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void load() {
    deployment = new Deployment("indexed_order", eightTables("t", "hash", "id")).withoutTls();
    try (Twin twin = deployment.serve().twin();
        Shards shards = deployment.shards()) {
      twin.agree("SET sql_mode = ''");
      twin.create(
          "t",
          """
          id INT PRIMARY KEY, create_time DATETIME NOT NULL, status INT, amount DECIMAL(8, 2),
          name VARCHAR(9), f FLOAT, span TIME(1), e ENUM('z', 'it''s', 'a,b'), y YEAR, b BIT(9),
          plain INT, stamp TIMESTAMP NULL, KEY (stamp),
          KEY (create_time, id), KEY (status, amount, id), KEY (amount DESC, name, id DESC),
          KEY (create_time DESC, id), KEY (name), KEY (f), KEY (span), KEY (e), KEY (y), KEY (b)""");
      twin.fill("t", ROWS, IndexedOrderIT::row);
      shards.onEachTable("ANALYZE TABLE t_%d");
      shards.awaitFolding();
    }
  }

  private static String row(int i) {
    return String.join(
        ", ",
        "" + i,
        time(600L * scatter(i, 4000)),
        pick(i, "NULL", "0", "1", "1"),
        scatter(i, 9) == 0 ? "NULL" : scatter(i, 900) + " / 4 - 50",
        pick(i, "NULL", "'a'", "'A'", "'é'", "'b" + scatter(i, 70) + "'"),
        pick(i, "NULL", "0", "1.1", "-1e30", "1e-30", scatter(i, 999) + " / 7"),
        pick(i, "NULL", "'-838:59:59'", "'-00:00:00.5'", "0", "'00:00:07.5'", "'100:02:03'", "-61"),
        pick(i, "NULL", "'no member'", "1", "2", "3"),
        pick(i + 1, "NULL", "0", "1901", "2000", "2155"),
        pick(i + 2, "NULL", "0", "1", "300"),
        "" + scatter(i, 77),
        time(900L * scatter(i, 3000)));
  }

  private static String pick(int row, String... values) {
    return values[scatter(row, values.length)];
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ORDER BY id",
        "ORDER BY name, id",
        "ORDER BY status, amount, id",
        "WHERE status = 1 ORDER BY amount, id",
        "WHERE status IS NULL ORDER BY status DESC, amount, id",
        "WHERE status = 1 AND amount > -20 AND plain < 70 ORDER BY amount, id",
        "ORDER BY amount DESC, name, id DESC",
        "ORDER BY create_time DESC, id",
        "ORDER BY f, id",
        "ORDER BY span, id",
        "ORDER BY e, id",
        "ORDER BY y, id",
        "ORDER BY b, id"
      })
  void anIndexedOrderIsLocatedByProbing(String clauses) {
    for (String each : List.of(clauses, mirrored(clauses))) {
      String query = "SELECT id, amount FROM t " + each + " LIMIT ";
      assertThat(twin.gateway().plan(query + "2000, 20")).contains("TwoPhasePage");
      int rows = (int) twin.oracle().number("SELECT COUNT(*) FROM t " + each);
      Pages.offsets(rows).forEach(offset -> twin.agree(query + offset + ", 20"));
      // Merging would send each table's rows up to the offset.
      long before = shards.status("Bytes_sent");
      twin.agree(query + (rows - 500) + ", 20");
      assertThat(shards.status("Bytes_sent") - before).as("bytes for %s", each).isLessThan(90_000);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ORDER BY plain, id",
        "ORDER BY name",
        "ORDER BY name DESC, id",
        "ORDER BY amount, id",
        "WHERE status IN (0, 1) ORDER BY amount, id",
        "WHERE RAND() < 2 ORDER BY name, id"
      })
  void anOrderThatIsNotIndexedUniqueAndSteadyIsNotProbed(String clauses) {
    assertThat(twin.gateway().plan("SELECT id FROM t " + clauses + " LIMIT 9000, 20"))
        .doesNotContain("TwoPhasePage");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "create_time > @ OR id > 7000 AND create_time = @ ORDER BY create_time, id",
        "create_time <= @ AND (create_time < @ OR id < 7000) ORDER BY create_time DESC, id DESC",
        "(create_time, id) > (@, 7000) ORDER BY create_time, id",
        "ROW(@, '7000') >= ROW(t.create_time, t.id) ORDER BY create_time DESC, id DESC",
        "status = 1 AND (amount, id) >= (60.25, 7000) ORDER BY amount, id",
        "(status, amount, id) < (1, 60.25, 7000) ORDER BY status DESC, amount DESC, id DESC",
        "(stamp, id) > (@, 7000) ORDER BY stamp, id",
        "(name, id) > ('É', 7000) ORDER BY name, id"
      })
  void aPageAfterAKeyReadsFewRows(String clauses) {
    String query = "SELECT * FROM t WHERE " + clauses.replace("@", time(600L * 2000));
    assertThat(shards.rowsReadBy(() -> twin.agree(query + " LIMIT 20"))).isLessThanOrEqualTo(400);
    twin.agree(query + " LIMIT 1500, 20", query + " LIMIT 5000, 20");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "(create_time, id) > (@, 7000)",
        "(create_time, id) <= (@, 7000)",
        "create_time > @ OR id > 7000 AND create_time = @"
      })
  void aCountAfterAKeyReadsFewRows(String filter) {
    String count = "SELECT COUNT(*) FROM t WHERE " + filter.replace("@", time(600L * 2000));
    assertThat(shards.rowsReadBy(() -> twin.agree(count))).isLessThanOrEqualTo(1500);
  }

  private static String mirrored(String clauses) {
    int at = clauses.indexOf("ORDER BY");
    return clauses.substring(0, at)
        + (clauses.substring(at).replace(",", " DESC,") + " DESC").replace(" DESC DESC", "");
  }
}
