package io.quire.it.sql;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.EveryType;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A query that is repeated has a kept plan, and the same answer. */
class PlanCacheIT {
  /** The first is planned, the second has the server prepare it, and the third executes that. */
  private static final int TIMES = 3;

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
            "points",
            eightTables("t", "mod", "id")
                + eightTables("kinds", "hash", "id")
                + eightTables("days", "hash", "day")
                + eightTables("tokens", "hash", "id")
                + eightTables("wide", "mod", "id")
                + eightTables("altered", "mod", "id")
                + eightTables("words", "mod", "id"));
    deployment.serve();
    try (Twin twin = deployment.twin()) {
      twin.create(
          "t", "id BIGINT UNSIGNED PRIMARY KEY, n TINYINT, s VARCHAR(9), at TIMESTAMP NULL");
      twin.fill("t", 40, i -> "%d, %d, 'é%d', '2024-01-01'".formatted(i, i % 3, i));
      twin.create("kinds", EveryType.definition());
      twin.agree("SET sql_mode = ''");
      twin.fill("kinds", EveryType.ROWS, EveryType::row);
    }
  }

  private static void repeat(Twin twin, String query, Object... values) {
    for (int i = 0; i < TIMES; i++) {
      for (Object value : values) {
        twin.agree(query.replace("#", value.toString()));
      }
    }
  }

  /** A new gateway has new connections, with room for statements. */
  private static Twin fresh(String... options) {
    return deployment.serve().twin(options);
  }

  @Test
  void everyTypeComesAsFromATextQuery() {
    String exact = String.join(", ", EveryType.printedAlike());
    try (Twin text = fresh();
        Twin binary = deployment.twin(Client.BINARY);
        Shards shards = deployment.shards()) {
      long executed = shards.status("Com_stmt_execute");
      repeat(text, "SELECT " + exact + " FROM kinds WHERE id = #", 0, 1, 2, 3, 4);
      assertThat(shards.status("Com_stmt_execute") - executed).isGreaterThanOrEqualTo(5);
      for (String columns : EveryType.PRINTED_OTHERWISE) {
        repeat(text, "SELECT " + columns + " FROM kinds WHERE id = #", 0, 1, 2);
      }
      repeat(binary, "SELECT * FROM kinds WHERE id = #", 0, 1, 2, 3, 4);
    }
  }

  @Test
  void eachValueFindsItsOwnTableAndRows() {
    try (Twin twin = fresh()) {
      repeat(
          twin,
          "SELECT * FROM t WHERE id = #",
          0,
          1,
          7,
          8,
          "0013",
          99,
          -1,
          "3.0",
          "3.5",
          "1e1",
          "'5'",
          "18446744073709551615");
      repeat(twin, "SELECT s FROM t x WHERE (n = # AND x.id = 1#)", 0, 1, 2, 300);
      repeat(twin, "SELECT s FROM t WHERE id = # AND id = 4", 4, 5, 12);
      repeat(twin, "SELECT s FROM t WHERE id = # OR id = 4 ORDER BY id", 4, 5, 12);
      repeat(twin, "SELECT n = # FROM t WHERE id = 4", 0, 1);
      repeat(twin, "SELECT s FROM t WHERE id = 4 LIMIT #", 0, 1);
      twin.agree("SELECT s FROM t WHERE id = 4", "SELECT FOUND_ROWS()");
      twin.agree("SELECT s FROM t WHERE id = 99", "SELECT FOUND_ROWS()");
    }
  }

  @Test
  void anyConstantOfAFilterMayChange() {
    Object[] values = {3, 4, 12, 127, 300, "3.0", "4.5", "'3'", "'4'", "'5x'", "'é5'", "'it''s'"};
    try (Twin twin = fresh()) {
      for (String query :
          List.of(
              "SELECT id, n + 1, 'a' = 'b' FROM t WHERE id = # AND s <> 'é4'",
              "SELECT id FROM t WHERE id = 4 AND n < # AND at >= '2024-01-01'",
              "SELECT id FROM t WHERE id = 4 AND n < #",
              "SELECT id FROM t WHERE id IN (#, 12) ORDER BY 1 DESC",
              "SELECT id FROM t WHERE id BETWEEN 2 AND # ORDER BY id LIMIT 1, 3",
              "SELECT id FROM t WHERE s = # ORDER BY id",
              "SELECT DISTINCT n FROM t WHERE id IN (#, 4) ORDER BY n",
              "SELECT n, SUM(id) FROM t WHERE id = # GROUP BY n",
              "SELECT a.s, b.n FROM t a JOIN t b ON a.id = b.id WHERE a.id = # AND b.n < 2",
              "SELECT a.s FROM t a JOIN t b ON a.id = b.id WHERE b.id = #",
              "SELECT a.s, b.n FROM t a LEFT JOIN t b ON a.id = b.id AND b.id = # WHERE a.id = 4",
              "SELECT s FROM t WHERE id IN (SELECT u.n FROM t u WHERE u.id = #)",
              "SELECT s FROM t a WHERE id = 4 AND id IN (SELECT id FROM t WHERE id < #)",
              "SELECT * FROM (SELECT id, n = 1 FROM t WHERE id = # LIMIT 1) d",
              "SELECT s FROM t a WHERE id = # AND EXISTS (SELECT 1 FROM t WHERE id = a.id AND n = 1)")) {
        for (Object value : values) {
          twin.agree(query.replace("#", value.toString()));
        }
      }
    }
  }

  @Test
  void datesAndBytesFindTheirOwnTables() {
    try (Twin twin = fresh()) {
      twin.create("days", "day DATE PRIMARY KEY");
      twin.fill("days", 9, i -> "'2024-01-1%d'".formatted(i));
      twin.create("tokens", "id BINARY(2) PRIMARY KEY");
      twin.fill("tokens", 9, i -> "X'000%d'".formatted(i));
      for (String query :
          List.of(
              "SELECT * FROM days WHERE day = DATE '2024-01-1#'",
              "SELECT * FROM days WHERE day IN (DATE '2024-01-11', DATE '2024-01-1#') ORDER BY day",
              "SELECT * FROM tokens WHERE id = X'000#'",
              "SELECT * FROM tokens WHERE id IN (0x0001, 0x000#) ORDER BY id")) {
        for (int i = 2; i < 8; i++) {
          twin.agree(query.replace("#", Integer.toString(i)));
        }
      }
    }
  }

  @Test
  void stringsAndDatesAreParametersWhereThatMeansTheSame() {
    try (Twin twin = fresh();
        Shards shards = deployment.shards()) {
      twin.create("words", "id INT PRIMARY KEY, s CHAR(4) CHARSET latin1, d DATE, at DATETIME(3)");
      twin.agree("INSERT INTO words VALUES (1, 'a''b', '2024-02-29', '2024-02-29 10:00:00')");
      twin.agree("INSERT INTO words VALUES (9, 'Ab', '2024-02-29', '2024-02-29')");
      long executed = shards.status("Com_stmt_execute");
      String text = "SELECT * FROM words WHERE id = 9 AND s = #";
      repeat(twin, text, "'ab'", "'AB '", "''", "'a''b'", "'ab     x'", "'äb'");
      twin.failAlike(text.replace("#", "'😀'"));
      assertThat(shards.status("Com_stmt_execute") - executed).isGreaterThanOrEqualTo(2 * TIMES);
      for (String column : List.of("d =", "d <", "at =", "at >=")) {
        for (String date :
            List.of("02-29", "02-29", "02-29", "02-29 10:00:00", "02-30", "00-00", "2-29", "x")) {
          String sql = "SELECT * FROM words WHERE id = 1 AND %s '2024-%s'".formatted(column, date);
          Twin.assertSame(sql, twin.gateway().answer(sql), twin.oracle().answer(sql));
        }
      }
    }
  }

  @Test
  void neitherParametersNorUnionsConvertValues() {
    try (Twin twin = fresh()) {
      twin.create("wide", "id INT PRIMARY KEY, s VARCHAR(4) CHARSET utf16, n DECIMAL(65)");
      twin.fill("wide", 16, i -> "%d, 'x', %s".formatted(i, i % 8 == 3 ? "9".repeat(65) : "1"));
      for (String total : List.of("SUM(n)", "AVG(n)")) {
        String sql = "SELECT " + total + " FROM wide";
        Answer answer = twin.gateway().answer(sql);
        // A gather has no column for such a part, and says so.
        if (!(answer instanceof Answer.Failure)) {
          Twin.assertSame(sql, answer, twin.oracle().answer(sql));
        }
      }
      twin.agree("SET character_set_connection = binary");
      repeat(twin, "SELECT id FROM wide WHERE id = 1 AND s < '#'", "ab", "cd");
    }
  }

  @Test
  void aKeptStarDoesNotHideAColumnThatWasAddedDirectly() {
    String query = "SELECT * FROM altered WHERE id IN (#, 2, 4, 5)";
    try (Twin twin = fresh();
        Shards shards = deployment.shards()) {
      twin.create("altered", "id INT PRIMARY KEY");
      twin.fill("altered", 8, Integer::toString);
      repeat(twin, query, 1, 3);
      shards.onEachTable("ALTER TABLE altered_%d ADD n INT");
      // The table is refused if the gateway has just looked, and found only some of them altered.
      if (twin.gateway().answer(query.replace("#", "1")) instanceof Answer.Rows rows) {
        assertThat(rows.columns()).hasSize(2);
      }
    }
  }

  @Test
  void viewsAndNamedStatementsHaveKeptPlans() {
    try (Twin twin = fresh();
        Shards shards = deployment.shards()) {
      twin.agree("CREATE VIEW v AS SELECT id, s FROM t");
      twin.agree("PREPARE p FROM 'SELECT n FROM t WHERE id = ?'");
      long executed = shards.status("Com_stmt_execute");
      for (int id : new int[] {1, 9, 17, 25, 2}) {
        twin.agree("SET @id = " + id, "EXECUTE p USING @id");
      }
      twin.agree("DEALLOCATE PREPARE p");
      repeat(twin, "SELECT s FROM v WHERE id = #", 1, 2, 9);
      assertThat(shards.status("Com_stmt_execute") - executed).isGreaterThanOrEqualTo(TIMES);
      twin.agree("CREATE OR REPLACE VIEW v AS SELECT id, n AS s FROM t");
      repeat(twin, "SELECT s FROM v WHERE id = #", 1, 2, 9);
      twin.agree("DROP VIEW v");
    }
  }

  @Test
  void aTransactionExecutesPreparedStatementsInItsSnapshot() {
    String query = "SELECT n FROM t WHERE id = #";
    try (Twin reader = fresh();
        Twin writer = deployment.twin();
        Shards shards = deployment.shards()) {
      reader.agree("BEGIN");
      repeat(reader, query, 20, 21);
      writer.agree("UPDATE t SET n = n + 1 WHERE id = 20");
      long executed = shards.status("Com_stmt_execute");
      repeat(reader, query, 20, 21);
      assertThat(shards.status("Com_stmt_execute") - executed).isGreaterThanOrEqualTo(2 * TIMES);
      repeat(reader, query + " FOR UPDATE", 20, 21);
      reader.agree("UPDATE t SET n = 50 WHERE id = 21");
      repeat(reader, query, 20, 21);
      reader.agree("ROLLBACK");
    }
  }

  @Test
  void followsTheSessionAndTheSchema() {
    String query = "SELECT * FROM t WHERE id = #";
    try (Twin twin = fresh()) {
      for (List<String> change :
          List.of(
              List.<String>of(),
              List.of("SET time_zone = '+05:00'"),
              List.of("SET character_set_results = latin1"),
              List.of("SET @a = 1", "SET sql_select_limit = 0"),
              List.of("SET sql_select_limit = DEFAULT"),
              List.of("BEGIN", "UPDATE t SET n = 9 WHERE id = 5"),
              List.of("ROLLBACK"),
              List.of("ALTER TABLE t ADD f FLOAT DEFAULT 1.2345678"),
              List.of("ALTER TABLE t DROP f"))) {
        change.forEach(twin::agree);
        repeat(twin, query, 1, 5);
        repeat(twin, "SELECT * FROM t ORDER BY id LIMIT #", 20);
      }
      try (Twin other = deployment.twin()) {
        repeat(other, query, 1, 5);
      }
    }
  }

  @Test
  void aFirstPageHasEveryTypeAsFromATextQuery() {
    String page = "SELECT # FROM kinds ORDER BY id DESC LIMIT 20";
    String exact = String.join(", ", EveryType.printedAlike());
    try (Twin text = fresh();
        Twin binary = deployment.twin(Client.BINARY);
        Shards shards = deployment.shards()) {
      // A UNION warns of the dates that the default mode forbids, and the tables are read again.
      text.agree("SET sql_mode = ''");
      long executed = shards.status("Com_stmt_execute");
      repeat(text, page, exact, exact, exact, exact, exact, exact);
      // One on each server, after the pages that learn the columns and prepare the statements.
      assertThat(shards.status("Com_stmt_execute") - executed)
          .isGreaterThanOrEqualTo(4 * TIMES + 8);
      text.agree("SET sql_mode = DEFAULT");
      repeat(text, page, exact, "*");
      repeat(binary, page, exact, "*");
      repeat(text, page + " OFFSET 1", exact, "*");
    }
  }

  @Test
  void aKeptPlanDoesNotHideUncommittedRows() {
    String page = "SELECT id FROM t ORDER BY id LIMIT #";
    try (Twin reader = deployment.twin();
        Twin writer = deployment.twin()) {
      repeat(reader, page, 20);
      writer.agree("BEGIN", "DELETE FROM t WHERE id = 4");
      repeat(reader, page, 20);
      reader.agree("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED");
      repeat(reader, page, 20);
      writer.agree("ROLLBACK");
    }
  }
}
