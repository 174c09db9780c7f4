package io.quire.it.listing;

import static io.quire.it.rig.Deployment.eightTables;
import static java.util.concurrent.CompletableFuture.supplyAsync;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.EveryType;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Stored listings, as clients read and refresh them. The oracle keeps each as a plain table. */
class ListingsIT {
  private static final int READ_ONLY = 1288;
  private static final int BUYERS = 3_000;
  private static final String TOP =
      "SELECT user_id, SUM(amount) AS spent, COUNT(*) AS n FROM orders GROUP BY user_id ORDER BY spent DESC, user_id";
  private static final String ORDER = " ORDER BY spent DESC, user_id";

  /** By listing, the query. */
  private static final Map<String, String> FORMS =
      Map.of(
          "typed",
          "SELECT * FROM every ORDER BY id DESC",
          "computed",
          "SELECT id, de / 7 AS q, 1 / (id - 1) AS z, CONCAT('é', ch) AS c, NULL AS nil, da + INTERVAL 1 DAY AS d FROM every ORDER BY 2, 1",
          "hidden_order",
          "SELECT o.id, t.label FROM orders o JOIN tiers t ON t.id = o.user_id % 2 ORDER BY o.amount DESC, o.id LIMIT 5, 40",
          "unioned",
          "WITH few AS (SELECT id FROM orders WHERE id < 9) SELECT id FROM few UNION ALL SELECT id + 100 FROM tiers ORDER BY id DESC",
          "few_in_brackets",
          "WITH c AS (SELECT id FROM orders) (SELECT id FROM c ORDER BY id DESC LIMIT 2, 5)",
          "union_of_brackets",
          "(SELECT id FROM orders ORDER BY id DESC LIMIT 1) UNION (SELECT id FROM tiers WHERE id IN (1))",
          "plain",
          "SELECT label AS `名 前` FROM tiers ORDER BY label DESC -- only home",
          "stacked",
          "SELECT n, MAX(spent) FROM top GROUP BY n ORDER BY MAX(spent), n",
          "nothing",
          "SELECT id FROM orders WHERE id < 0 ORDER BY id");

  /** The last group is too long, and comes after some 2,000 groups with this value each. */
  private static final String CONCATENATED =
      "SELECT LEAST(id, 2000) AS k, %s AS v, GROUP_CONCAT(id) FROM orders GROUP BY k ORDER BY k";

  /** Its fifth row raises an error, which a refresh that stops at the fourth never sees. */
  private static final String ENDLESS =
      "SELECT id, IF(id < 5, 0, 9223372036854775807) + id AS n FROM orders WHERE id BETWEEN 1 AND 9 ORDER BY id";

  @AutoClose
  private static final Deployment SHOP =
      new Deployment(
          "listings",
          eightTables("orders", "mod", "user_id")
              + "every: { method: mod, shard_key: id, physical: [s0.every_0, s1.every_1] }\n");

  @AutoClose private static Shards shards;
  @AutoClose private static Twin twin;
  private static Client gateway;

  @BeforeAll
  static void load() {
    shards = SHOP.shards();
    SHOP.setMap(
        SHOP.map()
            + "listings:\n"
            + entry("top", TOP, "")
            + entry("capped", "SELECT id FROM notes ORDER BY id", ", max_rows: 3")
            + entry("shifting", "SELECT * FROM notes ORDER BY id", "")
            + entry("cut", CONCATENATED.formatted("0"), "")
            + entry("cut_late", CONCATENATED.formatted("AVG(amount / 7) + 1 / MIN(id - id)"), "")
            + entry("cut_unseen", CONCATENATED.formatted("SUM(CONCAT(id, 'x'))"), "")
            + entry("bare", ENDLESS, ", max_rows: 3")
            + entry("bracketed", "((" + ENDLESS + "))", ", max_rows: 3")
            + entry("with_brackets", "WITH c AS (SELECT 1) (" + ENDLESS + ")", ", max_rows: 3")
            + entry("broken", "SELECT * FROM absent", "")
            + entry("taken", "SELECT * FROM later", "")
            + FORMS.entrySet().stream()
                .map(each -> entry(each.getKey(), each.getValue(), ""))
                .collect(joining()));
    twin = SHOP.serve().twin();
    gateway = twin.gateway();
    twin.create(
        "orders", "id INT PRIMARY KEY, user_id INT NOT NULL, amount DECIMAL(8, 2) NOT NULL");
    twin.fill("orders", 2 * BUYERS, i -> "%d, %d, %d.25".formatted(i, i % BUYERS, i * 31 % 97));
    twin.create("tiers", "id INT PRIMARY KEY, label VARCHAR(9) NOT NULL");
    twin.agree("INSERT INTO tiers VALUES (0, 'even'), (1, 'odd')", "SET sql_mode = ''");
    twin.create("every", EveryType.definition());
    twin.fill("every", EveryType.ROWS, EveryType::row);
    refresh("top", TOP);
  }

  @Test
  void readsAsATable() {
    try (Twin prepared = SHOP.twin(Client.BINARY)) {
      for (Twin each : List.of(twin, prepared)) {
        each.agree(
            "SELECT * FROM top",
            "SELECT COUNT(*), count(0) AS total FROM top",
            "SELECT COUNT(*) FROM top WHERE spent > 100",
            "SELECT * FROM top WHERE user_id > 50" + ORDER + " LIMIT 70, 9",
            "SELECT user_id AS spent, spent AS user_id FROM top" + ORDER + " LIMIT 70, 9",
            "SELECT * FROM top ORDER BY spent DESC, user_id DESC LIMIT 70, 9",
            "SELECT *, RANK() OVER (ORDER BY spent) FROM top" + ORDER + " LIMIT 70, 9",
            "SELECT SQL_CALC_FOUND_ROWS * FROM listings.top" + ORDER + " LIMIT 70, 9",
            "SELECT FOUND_ROWS()",
            "SELECT * FROM top t JOIN tiers ON tiers.id = t.user_id",
            "SELECT * FROM top JOIN orders USING (user_id) WHERE spent > 150 ORDER BY id",
            "SELECT id FROM orders WHERE user_id IN (SELECT user_id FROM top WHERE spent < 30)");
      }
    }
    twin.agree(
        "DESCRIBE top",
        "SHOW COLUMNS FROM top",
        "SHOW FULL TABLES LIKE 'top'",
        "SELECT column_name, ordinal_position, column_type FROM information_schema.columns"
            + " WHERE table_schema = DATABASE() AND table_name = 'top'",
        "SET @most = (SELECT MAX(spent) FROM top)",
        "SELECT @most",
        "LOCK TABLES top READ",
        "SELECT * FROM top ORDER BY spent, user_id DESC LIMIT 70, 9",
        "UNLOCK TABLES");
    assertThat(gateway.rows("SHOW INDEX FROM top")).isEmpty();
    assertThat(gateway.column("SHOW TABLES")).noneMatch(name -> name.startsWith("_quire"));
    twin.failAlike("SELECT * FROM top ORDER BY other.spent DESC LIMIT 5, 5");
  }

  @ParameterizedTest
  @ValueSource(strings = {"useServerPrepStmts=false", Client.BINARY})
  void anyPageInItsOrderIsOneLookUp(String protocol) {
    shards.awaitFolding();
    try (Twin reader = SHOP.twin(protocol)) {
      for (int offset : List.of(0, 1, 1_500, BUYERS - 7, BUYERS, 9 * BUYERS)) {
        String limit = " LIMIT " + offset + ", 20";
        assertLookUp(reader, "SELECT * FROM top" + limit, "SELECT * FROM top" + ORDER + limit);
        for (String page :
            List.of(
                "SELECT * FROM top" + ORDER,
                "SELECT t.user_id AS who, spent FROM top t ORDER BY 2 DESC, who ASC",
                "SELECT spent FROM top ORDER BY top.spent DESC",
                "SELECT * FROM top ORDER BY spent, user_id DESC")) {
          assertLookUp(reader, page + limit, page + limit);
        }
      }
      assertLookUp(reader, "SELECT COUNT(*) FROM top", "SELECT COUNT(*) FROM top");
    }
  }

  @Test
  void keepsMySqlsOwnTypesValuesAndOrder() {
    new TreeMap<>(FORMS)
        .forEach(
            (name, query) -> {
              // The second refresh writes over the first one's rows.
              refresh(name, query);
              gateway.run("REFRESH LISTING " + name);
              String types =
                  "SELECT column_name, column_type, collation_name FROM information_schema.columns"
                      + " WHERE table_schema = DATABASE() AND table_name = '%s' ORDER BY ordinal_position"
                          .formatted(name);
              twin.agree(types, "SELECT COUNT(*) FROM " + name);
              assertThat(gateway.rows("SELECT * FROM " + name))
                  .as(name)
                  .isEqualTo(twin.oracle().rows(query));
            });
    twin.agree(
        "SELECT id, fl * 1e0, db FROM typed ORDER BY id DESC LIMIT 1, 3",
        "SELECT * FROM computed ORDER BY q, id LIMIT 1, 3",
        "SELECT * FROM hidden_order ORDER BY id LIMIT 3, 3",
        "SELECT * FROM stacked ORDER BY `MAX(spent)`, n LIMIT 1");
  }

  @Test
  void isReadOnly() {
    for (String sql :
        List.of(
            "INSERT INTO top VALUES (1, 1, 1)",
            "REPLACE top SELECT user_id, amount, 1 FROM orders",
            "UPDATE top SET n = 0",
            "UPDATE orders JOIN listings.top t USING (user_id) SET t.n = 0",
            "WITH c AS (SELECT 1) DELETE t FROM top t",
            "LOAD DATA LOCAL INFILE 'x' INTO TABLE top",
            "TRUNCATE top",
            "DROP TABLE tiers, top",
            "ALTER TABLE top ADD x INT",
            "RENAME TABLE top TO other",
            "CREATE TEMPORARY TABLE top (a INT)",
            "CREATE TABLE broken (a INT)",
            "LOCK TABLES top WRITE")) {
      try (Client loader = SHOP.connect("allowLoadLocalInfile=true")) {
        assertThat(loader.failure(sql).code()).as(sql).isEqualTo(READ_ONLY);
      }
    }
    List.of(
            "CREATE VIEW v AS SELECT * FROM top",
            "CREATE INDEX i ON top (n)",
            "RENAME TABLE tiers TO broken",
            "CREATE PROCEDURE p() DELETE FROM top",
            "SELECT * FROM top FOR UPDATE SKIP LOCKED")
        .forEach(twin::refused);
    twin.agree(
        "BEGIN",
        "INSERT INTO tiers SELECT user_id, 'x' FROM top WHERE user_id IN (5, 6)",
        "DELETE FROM orders WHERE user_id IN (SELECT user_id FROM top WHERE spent < 30)",
        "ROLLBACK");
    try (Client report =
        new MySql(SHOP.gateway().port(), "report", "secret").connect(SHOP.database())) {
      assertThat(report.failure("REFRESH LISTING top").code()).isEqualTo(1142);
      assertThat(report.number("SELECT COUNT(*) FROM top")).isEqualTo(BUYERS);
    }
    assertThat(gateway.failure("REFRESH LISTING orders").message()).contains("no listing 'orders'");
  }

  @Test
  void aTransactionKeepsItsResultAndHoldsNoRefreshUp() {
    try (Client early = SHOP.connect();
        Client idle = SHOP.connect()) {
      early.run("BEGIN");
      idle.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
      List<List<String>> old = early.rows("SELECT * FROM top");
      twin.agree("INSERT INTO orders VALUES (-1, -1, 999), (-2, -2, 0)");
      try {
        assertThat(gateway.number("SELECT COUNT(*) FROM top")).isEqualTo(BUYERS);
        refresh("top", TOP);
        twin.agree("SELECT * FROM top" + ORDER);

        for (Client each : List.of(early, idle)) {
          assertThat(each.number("SELECT COUNT(*) FROM top")).isEqualTo(BUYERS);
          assertThat(each.rows("SELECT * FROM top")).isEqualTo(old);
          assertThat(each.rows("SELECT * FROM top ORDER BY spent, user_id DESC LIMIT 1, 1"))
              .containsExactly(old.get(BUYERS - 2));
        }
      } finally {
        twin.agree("DELETE FROM orders WHERE id < 0");
        refresh("top", TOP);
      }
      twin.agree("SELECT * FROM top" + ORDER);
    }
  }

  @Test
  void aDirtyReaderSeesNoHalfOfARefresh() {
    shards.home().run("BEGIN", "UPDATE top SET n = -1 LIMIT 10");
    try (Client dirty = SHOP.connect()) {
      dirty.run("SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED");
      assertThat(dirty.number("SELECT MIN(n) FROM top")).isEqualTo(2);
      assertThat(dirty.number("SELECT MIN(n) FROM top JOIN orders USING (user_id)")).isEqualTo(2);
      dirty.run("BEGIN");
      assertThat(dirty.failure("SELECT MIN(n) FROM top").code()).isEqualTo(Twin.NOT_SUPPORTED);
    } finally {
      shards.home().run("ROLLBACK");
    }
  }

  @Test
  void aFailedRefreshKeepsTheOldResultAndSaysWhy() {
    newNotes();
    assertThat(gateway.answer("REFRESH LISTING capped")).isEqualTo(new Answer.Affected(3));
    gateway.run("INSERT INTO notes (id) VALUES (4)");

    assertThat(gateway.failure("REFRESH LISTING capped").message()).contains("3 rows", "max_rows");
    assertThat(gateway.column("SELECT * FROM capped")).containsExactly("1", "2", "3");
    assertThat(shown("capped").get(6)).contains("max_rows");

    gateway.run("DROP TABLE notes");
    assertThat(gateway.failure("REFRESH LISTING capped").code()).isEqualTo(1146);
    assertThat(gateway.number("SELECT COUNT(*) FROM capped")).isEqualTo(3);
    assertThat(shown("capped").subList(3, 5)).containsExactly("3", "3");

    newNotes();
    gateway.run("REFRESH LISTING capped");
    assertThat(shown("capped").get(1)).isEqualTo("ready");
    assertThat(shown("capped").get(6)).isEmpty();
  }

  @Test
  void aValueThatMySqlCutsShortIsNeverStored() {
    for (String name : List.of("cut", "cut_late")) {
      assertThat(gateway.failure("REFRESH LISTING " + name).message())
          .contains("was cut by GROUP_CONCAT", "group_concat_max_len");
    }
    assertThat(gateway.failure("REFRESH LISTING cut_unseen").message())
        .contains("warnings", "Truncated incorrect DOUBLE");
  }

  @ParameterizedTest
  @ValueSource(strings = {"bare", "bracketed", "with_brackets"})
  void aRefreshStopsOneRowPastMaxRows(String name) {
    assertThat(gateway.failure("REFRESH LISTING " + name).message()).contains("max_rows");
  }

  @Test
  void followsItsSourcesSchema() {
    newNotes();
    gateway.run("REFRESH LISTING shifting", "ALTER TABLE notes ADD extra INT DEFAULT 7");
    try (Client reader = SHOP.connect();
        Client idle = SHOP.connect()) {
      idle.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
      reader.run("BEGIN", "SELECT * FROM shifting");
      CompletableFuture<Answer> refreshed =
          supplyAsync(
              () -> gateway.answer("REFRESH LISTING shifting"), task -> new Thread(task).start());
      Await.until(
          "the swap waits",
          () ->
              shards
                      .home()
                      .number(
                          "SELECT COUNT(*) FROM information_schema.processlist WHERE info LIKE 'RENAME%shifting%'")
                  > 0);

      assertThat(reader.rows("SELECT * FROM shifting LIMIT 1, 1")).containsExactly(List.of("2"));
      reader.run("COMMIT");
      assertThat(refreshed.join()).isEqualTo(new Answer.Affected(3));
      assertThat(reader.rows("SELECT * FROM shifting LIMIT 1, 1"))
          .containsExactly(List.of("2", "7"));
      for (String sql :
          List.of("SELECT * FROM shifting LIMIT 1, 1", "SELECT COUNT(*) FROM shifting")) {
        assertThat(idle.failure(sql).code()).as(sql).isEqualTo(1412);
      }
    }
    assertThat(shards.objects()).noneMatch(name -> name.contains("_quire_draft"));
  }

  @Test
  void oneThatWasNeverFilledIsAnErrorAndNotEmpty() {
    gateway.failure("REFRESH LISTING broken");
    try (Client prepared = SHOP.connect(Client.BINARY)) {
      for (Client each : List.of(gateway, prepared)) {
        for (String sql :
            List.of("SELECT COUNT(*) FROM broken", "SELECT * FROM orders JOIN broken")) {
          assertThat(each.failure(sql).message()).contains("has no result", "absent");
        }
      }
    }
    assertThat(shown("broken").subList(2, 5)).containsOnly(Answer.NULL);
  }

  @Test
  void leavesAUsersTableOfItsNameAlone() {
    shards
        .home()
        .run(
            "CREATE TABLE taken (mine INT)",
            "INSERT INTO taken VALUES (1)",
            "CREATE TABLE later (a INT)");

    assertThat(gateway.failure("REFRESH LISTING taken").code()).isEqualTo(1050);
    assertThat(gateway.failure("SELECT * FROM taken").message()).contains("is no listing");
    assertThat(SHOP.attempt("check").err()).contains("listings.taken", "another name");
    assertThat(shards.home().column("SELECT mine FROM taken")).containsExactly("1");
  }

  private static void newNotes() {
    gateway.run(
        "DROP TABLE IF EXISTS notes",
        "CREATE TABLE notes (id INT PRIMARY KEY)",
        "INSERT INTO notes VALUES (1), (2), (3)");
  }

  /** Background jobs read a few rows now and then, so the least of some tries counts. */
  private static void assertLookUp(Twin reader, String sql, String oracleSql) {
    reader.agreeWith(sql + " /* ORDER BY */", oracleSql);
    assertThat(
            IntStream.range(0, 20)
                .anyMatch(attempt -> shards.rowsReadBy(() -> reader.gateway().run(sql)) <= 22))
        .as("%s reads only its own rows", sql)
        .isTrue();
  }

  private static List<String> shown(String listing) {
    return gateway.rows("SHOW QUIRE LISTINGS").stream()
        .filter(row -> row.get(0).equals(listing))
        .findFirst()
        .orElseThrow();
  }

  private static void refresh(String name, String query) {
    gateway.run("REFRESH LISTING " + name);
    twin.oracle().run("DROP TABLE IF EXISTS " + name, "CREATE TABLE " + name + " AS " + query);
  }

  private static String entry(String name, String query, String more) {
    return "  %s: { query: \"%s\"%s }\n".formatted(name, query, more);
  }
}
