package io.quire.it.counter;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.counter.store.CounterTable;
import io.quire.counter.store.Header;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Program;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Writers;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** The stored trees and groups follow the rows, whatever their shape, and with no DDL. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class FoldingIT {
  private static final List<String> TABLES =
      List.of("bursts", "ties", "shops", "locked", "beside", "wrong", "unlogged");
  private static final List<String> KINDS =
      List.of("y", "b", "d", "m", "raw", "word", "note", "s", "e");
  private static final String NOON = "'2024-05-01 12:00:00'";

  @AutoClose
  private final Deployment deployment =
      new Deployment(
              "folding",
              TABLES.stream()
                      .map(
                          "%s: { method: mod, shard_key: id, physical: [s0.%1$s_0], sort_by: [amount], count_by: [status, shop] }\n"
                              ::formatted)
                      .collect(Collectors.joining())
                  + "kinds: { method: mod, shard_key: id, physical: [s0.kinds_0], count_by: %s }\n"
                      .formatted(KINDS)
                  + "unranked: { method: mod, shard_key: id, physical: [s0.unranked_0], count_by: [id] }\n")
          .withoutTls()
          .withTimeouts("compaction=200");

  @AutoClose private final Shards shards = deployment.shards();
  private final Client direct = shards.s0();
  private final Random random = new Random(17);
  private List<List<String>> definitions = List.of();

  @BeforeAll
  void createTables() {
    deployment.setMap(deployment.map() + "rank_rebuild: 300ms\n");
    try (Client gateway = deployment.serve().connect()) {
      for (String table : TABLES) {
        gateway.run(
            "CREATE TABLE "
                + table
                + " (id INT PRIMARY KEY, create_time DATETIME NOT NULL, amount DECIMAL(9, 2), status INT,"
                + " shop VARCHAR(20) COLLATE utf8mb4_general_ci, KEY (create_time), KEY (amount),"
                + " KEY (shop, create_time), KEY (shop, amount))");
      }
      // A key of text leaves ties in the ranked order, and a TEXT makes every batch small.
      gateway.run(
          "CREATE TABLE kinds (code VARCHAR(9) PRIMARY KEY, id INT, create_time TIMESTAMP(3) NULL, y YEAR, b BIT(64), d DATE NOT NULL,"
              + " m DECIMAL(6, 2), raw VARBINARY(4), word CHAR(6) CHARACTER SET latin1, note TEXT,"
              + " s SET('a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i'), e ENUM('x', 'y'), KEY (create_time))",
          "CREATE TABLE unranked (code VARCHAR(9) PRIMARY KEY, id INT, KEY (id))");
    }
    definitions = definitions();
  }

  @AfterEach
  void noUpkeepHasRunDdlOrFailed() {
    assertThat(definitions()).hasSize(3 * (TABLES.size() + 2)).isEqualTo(definitions);
    assertThat(deployment.process().log()).doesNotContain("Cannot fold", "Cannot rearrange");
  }

  @Test
  void burstsSkewAndMassDeletes() {
    try (Writers writers =
        new Writers(
            3,
            i -> deployment.connect(),
            (client, round) ->
                client.run(
                    "INSERT INTO bursts VALUES (%s)".formatted(row(100_000 + round, round, "'a'")),
                    "UPDATE bursts SET amount = amount + 1, status = 9 WHERE id = "
                        + (100_000 + round / 2)))) {
      // Into the past, and nine in ten within one minute.
      fill("bursts", 11_000, i -> row(i, -random.nextInt(i % 10 == 0 ? 9_000_000 : 60), "'b'"));
      new StoredCounts(direct, "bursts_0");
      assertThat(deployment.command("recount", "bursts", "--rest", "0")).contains("as counted");
      writers.awaitRounds(100);
      writers.finish();
    }
    int nodes = settled("bursts").nodes();
    direct.run("DELETE FROM bursts_0 WHERE id % 40 > 0");
    assertThat(settled("bursts").nodes()).isLessThan(nodes / 4);
    direct.run("DELETE FROM bursts_0");
    assertThat(settled("bursts").nodes()).isEqualTo(2);
  }

  @Test
  @LongRun
  void twoHundredThousandRowsOfOneTimestamp() {
    fill("ties", 1, i -> row(1_000_000, 1, "'a'"));
    settled("ties");
    direct.run("BEGIN");
    fill("ties", 200_000, i -> row(i * 7 % 200_000, 0, "'a'"));
    direct.run("COMMIT");
    // Most of the deltas are still there.
    assertThat(deployment.command("recount", "ties", "--rest", "0"))
        .contains("200001 rows, as counted");
    settled("ties");
    assertThat(deployment.command("recount", "ties", "--rest", "0"))
        .contains("200001 rows, as counted");
    settled("ties");
  }

  @Test
  void aColumnGrowsFromFewValuesToMany() {
    fill("shops", 700, i -> row(i, i, i < 5 ? "NULL" : i % 2 == 0 ? "'big'" : "'BIG'"));
    assertThat(settled("shops").header().scoped()).isEmpty();

    fill("shops", 400, i -> row(1_000 + i, i, "'s" + i + "'"));
    assertThat(settled("shops").shops()).hasSize(402);
    fill("shops", 200, i -> row(2_000 + i, i, (i % 2 == 0 ? "'s" : "'S") + (350 + i / 2) + "'"));
    StoredCounts complete = settled("shops");
    assertThat(complete.header().scoped()).containsExactly("shop");
    assertThat(complete.shops()).hasSize(452);

    fill("shops", 800, i -> row(3_000 + i, i, "'t" + i + "'"));
    StoredCounts partial = settled("shops");
    assertThat(partial.header().partial()).containsExactly("shop");
    assertThat(partial.shops()).containsExactly("big");

    fill("shops", 700, i -> row(4_000 + i, i, i % 2 == 0 ? "'t7'" : "'T7'"));
    Await.until("it has a scope", () -> new StoredCounts(direct, "shops_0").shops().contains("t7"));
    direct.run("UPDATE shops_0 SET shop = 'Big', amount = -amount WHERE id % 9 = 0");
    assertThat(settled("shops").shops()).containsOnly("big", "t7");
    assertThat(deployment.command("recount", "shops", "--rest", "0")).contains("as counted");
    assertThat(settled("shops").shops()).containsOnly("big", "t7");
  }

  @Test
  @LongRun
  void columnsOfEveryKindKeepTheirValuesUnderTiedKeys() {
    direct.run("SET sql_mode = 'ALLOW_INVALID_DATES'");
    for (int round = 0; round < 2; round++) {
      String code = "'" + round + "-";
      fill("kinds", 450, i -> code + i + "', " + valuesOfEveryKind(i % 5 == 0 ? i : 0, i % 270));
      awaitFolding("kinds");
      KINDS.forEach(column -> assertGroups("kinds", KINDS.indexOf(column) + 1, column));
    }
    direct.run("SET sql_mode = DEFAULT");
    assertThat(deployment.command("recount", "kinds", "--rest", "0")).contains("as counted");
    assertThat(header("kinds").scoped()).hasSize(KINDS.size() - 1).doesNotContain("e");
    // Only a build while nobody folds meets more deltas than it holds in memory.
    try (Shards holder = deployment.shards()) {
      String lock = CounterTable.foldLock("kinds_0").nameSql();
      assertThat(holder.s0().number("SELECT GET_LOCK(" + lock + ", 60)")).isOne();
      direct.run("DELETE FROM kinds_0 WHERE code LIKE '0-%'");
      Program recount = deployment.begin("recount", "kinds", "--rest", "0");
      Await.until(
          "it waits for the lock",
          () ->
              direct.number(
                      "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User lock'")
                  > 0);
      holder.s0().run("DO RELEASE_ALL_LOCKS()");
      assertThat(recount.outcome().out()).contains("450 rows, as counted");
    }
    awaitFolding("kinds");
    KINDS.forEach(column -> assertGroups("kinds", KINDS.indexOf(column) + 1, column));
  }

  @Test
  void aTableWithoutARankedOrderStillHasGroups() {
    fill("unranked", 600, i -> "'a" + i + "', " + i / 2);
    awaitFolding("unranked");
    assertGroups("unranked", 1, "id");
    fill("unranked", 1_100, i -> "'b" + i + "', " + i);
    awaitFolding("unranked");
    fill("unranked", 600, i -> "'c" + i + "', 7");
    String groups = "SELECT id, _quire_rows FROM _quire_groups_unranked_0 WHERE _quire_family = 1";
    Await.until("it has a scope", () -> direct.rows(groups).equals(List.of(List.of("7", "603"))));
  }

  @Test
  void neitherALockedTableNorAnOpenWriterHoldsUpOthers() {
    try (Shards locker = deployment.shards();
        Shards writer = deployment.shards()) {
      writer.s0().run("BEGIN", "INSERT INTO beside_0 VALUES (%s)".formatted(row(0, 0, "'a'")));
      locker.s0().run("LOCK TABLES locked_0 WRITE");
      locker.s0().fill("locked_0", 50, i -> row(i, i, "'a'"));
      for (int round = 1; round <= 3; round++) {
        int first = 100 * round;
        fill("beside", 100, i -> row(first + i, i, "'a'"));
        settled("beside");
      }
      locker.s0().run("UNLOCK TABLES");
      writer.s0().run("COMMIT");
    }
    settled("locked");
    settled("beside");
  }

  @Test
  void wrongCountsAreRebuiltAndUnreadyDeltasAreDiscarded() {
    fill("wrong", 300, i -> row(i, i, "'a'"));
    settled("wrong");
    direct.run(
        "INSERT INTO _quire_counter_wrong_0 (_quire_kind, _quire_id, _quire_rows, id, create_time, status, shop)"
            + " VALUES (128, UUID_SHORT(), 1, 7, '2020-01-01', 1, 'a'), (128, UUID_SHORT(), -1, 7, '2030-01-01', 1, 'a')");
    assertThat(deployment.command("recount", "wrong", "--rest", "0")).doesNotContain("as counted");
    settled("wrong");

    condemn("it was altered");
    fill("wrong", 300, i -> row(1_000 + i, i, "'b'"));
    Await.until("the deltas are discarded", () -> deltas("wrong") == 0);
    assertThat(isReady("wrong")).isFalse();
    condemn("rebuilding: its counts were wrong");
    Await.until("it is rebuilt", () -> isReady("wrong"));
    settled("wrong");
  }

  @Test
  void unloggedDeltasStayOutOfTheFoldedCounts() {
    fill("unlogged", 1, i -> row(9_000, 9_000, "'a'"));
    settled("unlogged");
    fill("unlogged", 100, i -> row(i, i, "'a'"));
    // As the trigger writes them on a server whose log the writer has turned off.
    direct.run("BEGIN");
    fill("unlogged", 100, i -> row(1_000 + i, i, "'b'"));
    direct.run(
        "UPDATE _quire_counter_unlogged_0 SET _quire_kind = 127 WHERE _quire_kind > 127 AND id >= 1000",
        "COMMIT");
    fill("unlogged", 200, i -> row(2_000 + i, i / 2, "'a'"));
    settled("unlogged");
    assertThat(deployment.command("recount", "unlogged", "--rest", "0"))
        .contains("401 rows, as counted");
    settled("unlogged");
    assertThat(
            direct.number(
                "SELECT _quire_rows FROM _quire_counter_unlogged_0 WHERE _quire_kind = 100"))
        .isEqualTo(301);
  }

  private String row(int id, int second, String shop) {
    String amount = id % 50 == 0 ? "NULL" : (random.nextInt(200_000) - 1_000) + " / 100";
    return "%s, %s + INTERVAL %s SECOND, %s, %s, %s"
        .formatted(id, NOON, second, amount, id % 3 == 0 ? "NULL" : id % 4, shop);
  }

  private static String valuesOfEveryKind(int second, int value) {
    return "%s DIV 260, %s + INTERVAL %s SECOND, %s, ~%1$s, '%s', %s / 4, %s, '%s', %s, %1$s, %s"
        .formatted(
            value,
            NOON,
            second,
            value == 0 || value > 255 ? 0 : 1_900 + value,
            value == 0 ? "0000-00-00" : (2_000 + value) + "-02-31",
            value - 100,
            value == 0 ? "''" : "X'ff%04x'".formatted(value),
            (second % 2 == 0 ? "é" : "E") + value,
            value == 0 ? "NULL" : "REPEAT('ü', 300 + " + value + ")",
            1 + value % 2);
  }

  /** Each value has its rows, in the family of its column or else of the whole table. */
  private void assertGroups(String table, int family, String column) {
    String sql =
        "SELECT SHA2(%s, 224) AS v, SUM(%s) AS n FROM %s_0 WHERE %s GROUP BY v HAVING n <> 0 ORDER BY v";
    String chosen = "_quire_family = " + (header(table).scoped().contains(column) ? family : 0);
    assertThat(direct.rows(sql.formatted(column, "_quire_rows", "_quire_groups_" + table, chosen)))
        .as(column)
        .isNotEmpty()
        .isEqualTo(direct.rows(sql.formatted(column, 1, table, "TRUE")));
  }

  private void fill(String table, int count, IntFunction<String> row) {
    direct.fill(table + "_0", count, row);
  }

  private Header header(String table) {
    String sql = "SELECT HEX(_quire_data) FROM _quire_counter_%s_0 WHERE _quire_kind = 100";
    return Header.decode(HexFormat.of().parseHex(direct.column(sql.formatted(table)).get(0)));
  }

  private void awaitFolding(String table) {
    Await.until(table + " is folded", () -> deltas(table) == 0 && !header(table).coarse());
  }

  /** Waits until nothing is left to do, and checks what is stored. */
  private StoredCounts settled(String table) {
    awaitFolding(table);
    StoredCounts stored = new StoredCounts(direct, table + "_0");
    assertThat(stored.largestBucket()).isLessThanOrEqualTo(32);
    Await.until(
        "old nodes are gone",
        () -> stored.strayNodes() == 0 || new StoredCounts(direct, table + "_0").strayNodes() == 0);
    return stored;
  }

  private long deltas(String table) {
    return direct.number(
        "SELECT EXISTS (SELECT 1 FROM _quire_counter_%s_0 WHERE _quire_kind > 127 AND _quire_id > 0)"
            .formatted(table));
  }

  private boolean isReady(String table) {
    return direct.number(
            "SELECT COUNT(*) FROM _quire_counters WHERE table_name = '%s_0'".formatted(table))
        == 1;
  }

  private void condemn(String flaw) {
    direct.run(
        "BEGIN",
        "UPDATE _quire_seals SET incarnation = -1, flaw = '%s' WHERE table_name = 'wrong_0'"
            .formatted(flaw),
        "DELETE FROM _quire_counters WHERE table_name = 'wrong_0'",
        "COMMIT");
  }

  private List<List<String>> definitions() {
    return direct.rows(
        "SELECT trigger_name, created, create_time FROM information_schema.triggers JOIN information_schema.tables"
            + " ON table_schema = trigger_schema AND table_name = event_object_table WHERE trigger_schema = DATABASE() ORDER BY 1");
  }
}
