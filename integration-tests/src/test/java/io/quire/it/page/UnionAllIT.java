package io.quire.it.page;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Pages;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Pages of sharded tables that a query joins with UNION ALL. */
class UnionAllIT {
  private static final int ROWS = 4000;
  private static final String BOTH =
      "SELECT id, create_time FROM a UNION ALL SELECT id, create_time FROM b";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            "union_all",
            eightTables("a", "hash", "id")
                + eightTables("b", "range", "id", "bounds: [0, 10, 20, 3000, 3010, 7000, 9000]")
                + "c: { method: hash, shard_key: code, physical: [s1.c_0, s0.c_1] }");
    try (Twin twin = deployment.serve().twin()) {
      twin.agree("SET sql_mode = ''");
      String shared = "f FLOAT, e ENUM('z', 'a'), KEY (create_time)";
      twin.create(
          "a",
          "id INT PRIMARY KEY, create_time DATETIME, note CHAR(4), amount DECIMAL(6, 2), "
              + shared);
      twin.create(
          "b",
          "id BIGINT UNSIGNED PRIMARY KEY, create_time DATETIME NOT NULL, note VARCHAR(30), amount DECIMAL(9, 2), "
              + shared);
      twin.create(
          "c",
          "code VARCHAR(9) PRIMARY KEY, create_time DATETIME, note TEXT, amount DECIMAL(9, 3), "
              + shared);
      twin.fill("a", ROWS, i -> row("" + (2 * i - 99), i, "NULL"));
      twin.fill("b", ROWS, i -> row("" + 2 * i, i, "'0000-00-00'"));
      twin.fill("c", ROWS / 2, i -> row("'c" + i + "'", i, "NULL"));
    }
  }

  /** Times tie within and between the tables, and a quarter of them are one instant. */
  private static String row(String key, int i, String odd) {
    String time = i % 9 == 0 ? odd : time(i % 4 == 0 ? 60_000 : 600L * scatter(i, 300));
    return "%s, %s, 'n%d', %d / 8, %d / 7, %d"
        .formatted(key, time, scatter(i, 40), scatter(i, 500), i, 1 + i % 2);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        BOTH + " ORDER BY create_time, id",
        "SELECT * FROM a UNION ALL SELECT * FROM b ORDER BY create_time DESC, id DESC",
        "SELECT * FROM (" + BOTH + ") AS u ORDER BY u.create_time DESC, id",
        "(SELECT id AS n, 'a' AS kind, NULL, 0 FROM a WHERE amount > 9) UNION ALL"
            + " (SELECT x.id, 'longer ', note, id FROM b x WHERE id < 7500 OR note = 'N1') ORDER BY n DESC",
        "SELECT note, id FROM a WHERE id < 0 UNION ALL SELECT note, id FROM b UNION ALL"
            + " SELECT note, id FROM a WHERE id >= 0 AND create_time < NOW() ORDER BY 1, 2",
        "SELECT id, create_time FROM a WHERE id = 7 UNION ALL SELECT id, create_time FROM b"
            + " WHERE (create_time, id) > ('2024-01-01 03:00:00', 5) ORDER BY create_time, id",
        "SELECT create_time FROM a UNION ALL SELECT create_time FROM c ORDER BY create_time"
      })
  void pagesEqualOneMySql(String query) {
    assertThat(twin.gateway().plan(query + " LIMIT 3000, 20"))
        .contains("UnionPage", "locate: probing");
    int rows = twin.oracle().rows(query).size();
    Pages.offsets(rows).forEach(offset -> twin.agree(query + " LIMIT " + offset + ", 20"));
    twin.agree(query + " LIMIT 2000, 0", query + " LIMIT 18446744073709551615 OFFSET 2900");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id, amount FROM a UNION ALL SELECT 0, amount FROM c ORDER BY amount, id",
        "SELECT id FROM a UNION ALL SELECT code FROM c ORDER BY id",
        "SELECT e, id FROM a UNION ALL SELECT e, id FROM b ORDER BY e, id",
        "SELECT id, id / 3 FROM a UNION ALL SELECT id, amount FROM b ORDER BY id",
        "SELECT id, 'x' AS k FROM a UNION ALL SELECT id, 'b' FROM b ORDER BY k, id",
        "SELECT note FROM a UNION SELECT note FROM b ORDER BY note",
        "SELECT DISTINCT note FROM a UNION ALL SELECT note FROM b ORDER BY note",
        "(SELECT id FROM a ORDER BY id LIMIT 5) UNION ALL SELECT id FROM b ORDER BY id",
        "SELECT id FROM a UNION ALL SELECT 1 ORDER BY id",
        "SELECT id FROM a UNION ALL SELECT id FROM b WHERE RAND() < 2 ORDER BY id",
        BOTH + " ORDER BY -id"
      })
  void whatMySqlWouldConvertOrSortOtherwiseIsGathered(String query) {
    assertThat(twin.gateway().plan(query + " LIMIT 3000, 20")).doesNotContain("UnionPage");
    twin.agree(query + " LIMIT 3000, 20");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " DESC"})
  void tiesNeitherRepeatNorDropARow(String direction) {
    // The first pair's ids compare, so they join the order. The second pair's keys do not.
    for (String other : List.of("id, NULL, create_time FROM b", "NULL, code, create_time FROM c")) {
      String query =
          "SELECT id, NULL, create_time FROM a UNION ALL SELECT %s ORDER BY create_time%s"
              .formatted(other, direction);
      List<List<String>> expected = twin.oracle().rows(query);
      List<List<String>> seen = new ArrayList<>();
      for (int offset = 0, size = 50; offset < expected.size(); offset += size, size += 31) {
        seen.addAll(twin.gateway().rows(query + " LIMIT " + offset + ", " + size));
      }
      assertThat(seen.stream().map(row -> row.get(2)))
          .isEqualTo(expected.stream().map(row -> row.get(2)).toList());
      assertThat(seen.stream().map(List::toString).sorted())
          .isEqualTo(expected.stream().map(List::toString).sorted().toList());
    }
  }

  @Test
  void aDeepPageMovesFewRows() {
    // The servers count what they send for folding too.
    shards.awaitFolding();
    long before = shards.status("Bytes_sent");
    twin.agree("SELECT * FROM a UNION ALL SELECT * FROM b ORDER BY create_time, id LIMIT 7500, 20");
    assertThat(shards.status("Bytes_sent") - before).isLessThan(120_000);
  }

  @Test
  void aPreparedPageHasTheUnionsTypes() throws SQLException {
    String sql =
        "SELECT *, NULL, 1 FROM a WHERE id > ? UNION ALL SELECT *, note, id FROM b ORDER BY create_time, id LIMIT ?, 9";
    try (Twin prepared = deployment.twin("useServerPrepStmts=true")) {
      assertThat(fetch(prepared.gateway(), sql))
          .hasSize(72)
          .isEqualTo(fetch(prepared.oracle(), sql));
    }
  }

  private static List<String> fetch(Client client, String sql) throws SQLException {
    List<String> values = new ArrayList<>();
    try (PreparedStatement statement = client.jdbc().prepareStatement(sql)) {
      statement.setInt(1, 50);
      statement.setInt(2, 5000);
      try (ResultSet rows = statement.executeQuery()) {
        ResultSetMetaData columns = rows.getMetaData();
        while (rows.next()) {
          for (int i = 1; i <= columns.getColumnCount(); i++) {
            values.add(
                columns.getColumnTypeName(i) + columns.getPrecision(i) + " " + rows.getObject(i));
          }
        }
      }
    }
    return values;
  }

  @Test
  void mistakesGetMySqlsErrors() {
    twin.failAlike(BOTH + " ORDER BY note LIMIT 3000, 20");
    twin.failAlike(BOTH + " ORDER BY a.id LIMIT 3000, 20");
    twin.failAlike("SELECT id FROM a UNION ALL SELECT * FROM b ORDER BY id LIMIT 3000, 20");
  }

  @ParameterizedTest
  @ValueSource(strings = {"REPEATABLE READ", "READ COMMITTED"})
  void aTransactionPagesOverItsOwnWrites(String level) {
    String page = BOTH + " ORDER BY create_time, id LIMIT 5000, 20";
    twin.agree("SET SESSION TRANSACTION ISOLATION LEVEL " + level, "BEGIN", page);
    twin.agree("DELETE FROM b WHERE id % 3 = 0", page, "ROLLBACK", page);
  }
}
