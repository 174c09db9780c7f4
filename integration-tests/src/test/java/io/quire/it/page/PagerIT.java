package io.quire.it.page;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Pages;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Pages at every depth over ties, NULLs, filters, skew and changing rows. */
class PagerIT {
  private static final String COLUMNS =
      """
      id BIGINT NOT NULL PRIMARY KEY, k INT NOT NULL, create_time DATETIME, status INT,
      note VARCHAR(20), KEY (create_time, id)""";
  private static final int ROWS = 12_000;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
                "pager",
                eightTables("orders", "hash", "k", "count_by: [status]")
                    + eightTables("t", "mod", "k")
                    + eightTables("uncounted", "mod", "k", "counter: false"))
            .withoutTls();
    try (Twin twin = deployment.serve().twin()) {
      twin.create("orders", COLUMNS);
      twin.fill("orders", ROWS, PagerIT::row);
    }
  }

  /** A sixth of the times are NULL, a sixth are one instant, and the keys are skewed. */
  private static String row(int i) {
    String time =
        switch (scatter(i, 6)) {
          case 0 -> "NULL";
          case 1 -> time(86_400 * 40);
          case 2 -> time(3600L * scatter(i, 30));
          default -> time(97L * scatter(i, 900_000));
        };
    String status = scatter(i, 11) == 0 ? "NULL" : Integer.toString(scatter(i, 4));
    return "%d, %d, %s, %s, 'n%d'"
        .formatted(i * 7919L % 100_003 - 500, scatter(i, 13) * scatter(i, 3), time, status, i % 50);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "WHERE status = 2",
        "WHERE status IS NULL OR status IN (0, 3)",
        "WHERE status <> 1 AND note LIKE 'n1%'",
        "WHERE k IN (0, 4, 6) OR id < 0",
        "WHERE k = 0",
        "WHERE create_time IS NULL",
        "WHERE create_time IS NOT NULL",
        "WHERE create_time > '2024-02-10' OR status = 1",
        "WHERE create_time BETWEEN '2024-01-01 10:30:00' AND '2025-06-01'",
        "WHERE (create_time, id) > ('2024-02-10', 50000)",
        "WHERE id % 2 = 0 XOR status = 1 -- a comment that ends the line\n",
        "WHERE status = 1 /*!50000 OR status = 2 */",
        "WHERE FALSE"
      })
  void pagesUnderAnyFilter(String filter) {
    Pages.agree(twin, "SELECT * FROM orders " + filter, "create_time", "id");
    twin.agree("SELECT COUNT(*) FROM orders " + filter);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT note FROM orders ORDER BY create_time, id",
        "SELECT o.* FROM orders o ORDER BY o.create_time DESC, o.id DESC",
        "SELECT orders.id FROM pager.orders ORDER BY pager.orders.create_time, orders.id",
        "SELECT `id`, `create_time` FROM `orders` ORDER BY 2 ASC, 1 ASC",
        "SELECT id AS n, create_time AS at FROM orders ORDER BY at DESC, n DESC",
        "SELECT id, status AS create_time FROM orders ORDER BY create_time, id",
        "SELECT k AS id, id AS k, create_time FROM orders ORDER BY create_time, k",
        "SELECT -id AS id FROM orders ORDER BY orders.create_time, orders.id",
        "SELECT CONCAT(note, '!'), id+1, DATE(create_time), 'x' FROM orders ORDER BY create_time, id",
        "SELECT id FROM orders ORDER BY create_time DESC, id",
        "SELECT id FROM orders ORDER BY create_time, id DESC",
        "SELECT id FROM orders ORDER BY create_time, status, id",
        "SELECT id FROM orders ORDER BY create_time, id, note DESC",
        "SELECT id FROM orders USE INDEX (PRIMARY) ORDER BY create_time, id",
        "SELECT id FROM orders ORDER BY id DESC"
      })
  void pagesHoweverTheQueryIsWritten(String query) {
    twin.agree(
        query + " LIMIT 7",
        query + " LIMIT 1995, 30",
        query + " LIMIT 30 OFFSET 7777",
        query + " LIMIT 7777, 0",
        query + " LIMIT 3000, 5000",
        query + " LIMIT 11000, 18446744073709551615",
        query + " LIMIT 9000, 3 FOR UPDATE");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " DESC"})
  void anOrderByTimeAloneNeitherRepeatsNorDropsARow(String direction) {
    String query = "SELECT id FROM orders ORDER BY create_time" + direction;
    List<String> seen = new ArrayList<>();
    for (int offset = 0; offset < ROWS; offset += 173) {
      seen.addAll(twin.gateway().column(query + " LIMIT " + offset + ", 173"));
    }
    assertThat(seen).isEqualTo(twin.oracle().column(query + ", id" + direction));
  }

  @Test
  void explainNamesTheStrategyAndTheTables() {
    assertThat(twin.gateway().plan("SELECT * FROM orders ORDER BY create_time, id LIMIT 9000, 20"))
        .contains("TwoPhasePage", "s0.orders_0", "s0.orders_3", "s1.orders_4", "s1.orders_7");
    assertThat(twin.gateway().plan("SELECT * FROM orders ORDER BY note, id")).contains("Merge");
    assertThat(twin.gateway().plan("SELECT * FROM orders")).contains("Concatenate");
    assertThat(twin.gateway().plan("SELECT * FROM orders WHERE k = 4")).contains("SingleTable");
    assertThat(twin.gateway().plan("SELECT COUNT(*) FROM orders")).contains("CounterCount");
    assertThat(twin.gateway().plan("SELECT COUNT(note) FROM orders")).contains("ScanCount");
  }

  @Test
  @LongRun
  void pagesThrough100000RowsWithOneTimestamp() {
    twin.create("t", COLUMNS);
    twin.fill(
        "t", 100_000, i -> i + ", " + scatter(i, 50) * scatter(i, 7) + ", " + time(0) + ", 1, ''");
    Pages.agree(twin, "SELECT id, k FROM t", "create_time", "id");
  }

  @Test
  void pagesWhenSomeOrAllTablesAreEmpty() {
    twin.create("t", COLUMNS);
    Pages.agree(twin, "SELECT * FROM t", "create_time", "id");
    twin.fill("t", 6000, i -> i + ", 5, " + time(600L * scatter(i, 999)) + ", 1, ''");
    Pages.agree(twin, "SELECT * FROM t", "create_time", "id");
    twin.agree("INSERT INTO t VALUES (-1, 0, NULL, 1, ''), (-2, 7, '2030-01-01', 1, '')");
    Pages.agree(twin, "SELECT * FROM t", "create_time", "id");
    twin.agree("DELETE FROM t");
    Pages.agree(twin, "SELECT * FROM t", "create_time", "id");
  }

  @Test
  void pagesWithoutACounter() {
    twin.create("uncounted", COLUMNS);
    twin.fill("uncounted", ROWS, PagerIT::row);
    Pages.agree(twin, "SELECT * FROM uncounted", "create_time", "id");
    twin.agree("SELECT COUNT(*) FROM uncounted");
    assertThat(twin.gateway().plan("SELECT COUNT(*) FROM uncounted")).contains("ScanCount");
  }

  @Test
  void pagesFollowRowsThatMoveInTime() {
    twin.create("t", COLUMNS);
    twin.fill("t", ROWS, PagerIT::row);
    shards.awaitFolding();
    twin.agree(
        "UPDATE t SET create_time = create_time - INTERVAL 400 DAY WHERE id % 3 = 0",
        "UPDATE t SET create_time = IF(create_time IS NULL, '2024-05-05', NULL) WHERE id % 7 = 0",
        "UPDATE t SET id = id + 1000000 WHERE id % 11 = 0 AND id < 1000000",
        "DELETE FROM t WHERE create_time BETWEEN '2024-03-01' AND '2024-09-01'");
    Pages.agree(twin, "SELECT * FROM t", "create_time", "id");
    shards.awaitFolding();
    Pages.agree(twin, "SELECT * FROM t", "create_time", "id");
  }

  @Test
  void aPageThatIsWhereItWasLastSeenTakesOneRound() {
    twin.create("t", COLUMNS);
    twin.fill("t", 3_000, i -> i + ", " + i + ", " + time(200L * i) + ", 1, ''");
    for (String order : List.of("create_time, id", "create_time DESC, id DESC")) {
      String page = "SELECT * FROM t ORDER BY " + order + " LIMIT 1500, 20";
      shards.awaitFolding();
      twin.agree(page, page, page, page);
      // A pooled connection's first use takes a round more.
      Await.until(
          "it takes one round",
          () -> twin.gateway().column("EXPLAIN ANALYZE " + page).get(0).contains("rounds=1"));
      // The same buckets, but one row fewer before them or in them.
      twin.agree("DELETE FROM t WHERE id IN (3, 2997) OR id = 1500", page, page);
    }
  }

  /** Each visit goes by what the one before has left in memory, with deltas folded or not. */
  @ParameterizedTest
  @ValueSource(
      strings = {"", "WHERE status IN (1, 2)", "WHERE create_time >= '2024-01-20 10:30:00'"})
  void aRememberedPageFollowsRowsThatComeAndGoAroundIt(String filter) {
    int nextId = 200_000;
    for (int rows : List.of(1, 300, -150, 40, -191)) {
      for (String order : List.of("create_time, id", "create_time DESC, id DESC")) {
        for (int offset : List.of(2_000, 2_000, 2_020, 4_500, 4_500)) {
          twin.agree(
              "SELECT * FROM orders %s ORDER BY %s LIMIT %d, 20".formatted(filter, order, offset));
        }
      }
      int firstId = nextId;
      nextId += rows;
      if (rows > 0) {
        twin.fill(
            "orders",
            rows,
            i ->
                "%d, %d, %s, %d, ''"
                    .formatted(firstId + i, i, time(290_000L * (i * 7 % 300)), i % 4));
      } else {
        twin.agree("DELETE FROM orders WHERE id >= " + nextId);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"REPEATABLE READ", "READ COMMITTED", "READ UNCOMMITTED", "SERIALIZABLE"})
  void aTransactionPagesOverItsOwnWrites(String level) {
    String page = "SELECT * FROM orders ORDER BY create_time, id LIMIT 6000, 20";
    String count = "SELECT COUNT(*) FROM orders";
    twin.agree("SET SESSION TRANSACTION ISOLATION LEVEL " + level, page, count);
    twin.agree("BEGIN", page, count, "DELETE FROM orders WHERE id % 9 = 0", page, count);
    twin.agree(
        "INSERT INTO orders VALUES (-900, 1, NULL, 0, ''), (-901, 2, NULL, 0, '')", page, count);
    twin.agree("ROLLBACK", page, count);
  }
}
