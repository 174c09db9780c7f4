package io.quire.it.lookup;

import static io.quire.it.lookup.LookupPlans.asked;
import static io.quire.it.lookup.LookupPlans.awaitAsked;
import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** An index is built beside writers, and is not believed once it may have missed rows. */
class LookupUpkeepIT {
  private static final int ROWS = 8800;
  private static final String WITHOUT = eightTables("t", "mod", "user_id", "counter: false");
  private static final String WITH =
      eightTables("t", "mod", "user_id", "counter: false", "lookup: [no]");
  private static final String BY_NO = "SELECT id FROM t WHERE no = 'no-5'";
  private static final String ENTRIES =
      "SELECT COUNT(*) FROM _quire_lookup_t WHERE value_hash >= 0";

  @AutoClose
  private final Deployment deployment =
      new Deployment("lookup_upkeep", WITH).withoutTls().withTimeouts("counterCheck=1000");

  @AutoClose private final Shards shards = deployment.shards();

  private String perTable = "";

  @AfterEach
  void restoreServer() {
    shards.s0().run("SET GLOBAL innodb_file_per_table = " + perTable);
  }

  @BeforeEach
  void shardByHand() {
    // Only a table with a file of its own can be exchanged with a partition.
    perTable = shards.s0().column("SELECT @@innodb_file_per_table").get(0);
    shards.s0().run("SET GLOBAL innodb_file_per_table = ON");
    shards.onEachTable(
        "CREATE TABLE t_%d (user_id INT, id VARCHAR(9), no VARCHAR(20), PRIMARY KEY (user_id, id), KEY (no))");
    for (int table = 0; table < 8; table++) {
      int first = table;
      shards.of(table).fill("t_" + table, ROWS / 8, i -> row(8 * i + first));
    }
  }

  private static String row(int number) {
    return "%d, 'é%2$d', 'no-%2$d'".formatted(number % 24, number);
  }

  @Test
  void installRunsBesideWritersAndUninstallLeavesNothing() throws Exception {
    assertThat(deployment.command("check")).contains("the lookup index in s0 is not built");
    assertThat(deployment.command("install", "--print")).contains("_quire_lookup_update_t_7");
    try (Client client = deployment.serve().connect()) {
      assertThat(asked(client, BY_NO)).isEqualTo(8);
      AtomicBoolean done = new AtomicBoolean();
      ExecutorService threads = Executors.newCachedThreadPool();
      List<Future<?>> writers =
          IntStream.range(0, 4)
              .<Future<?>>mapToObj(n -> threads.submit(() -> write(2 * n, done)))
              .toList();
      try {
        deployment.command("install", "--rest", "0");
        awaitAsked(client, BY_NO, 1);
      } finally {
        done.set(true);
        threads.shutdown();
      }
      for (Future<?> writer : writers) {
        writer.get();
      }
      assertThat(shards.sum(ENTRIES)).isEqualTo(shards.scan("t"));
      List<String> all = client.column("SELECT no FROM t");
      for (int from = 0; from < all.size(); from += 1000) {
        List<String> some = all.subList(from, Math.min(all.size(), from + 1000));
        assertThat(
                client.column("SELECT no FROM t WHERE no IN ('" + String.join("', '", some) + "')"))
            .containsExactlyInAnyOrderElementsOf(some);
      }
      assertThat(deployment.command("install")).contains("already indexed").doesNotContain(" rows");
      assertThat(deployment.command("check")).doesNotContain("is not built");

      deployment.command("uninstall", "s1.t_5");
      shards.s1().run("UPDATE t_5 SET no = 'unseen' WHERE no = 'no-5'");
      assertThat(client.column("SELECT id FROM t WHERE no = 'unseen'")).containsExactly("é5");
    }
    deployment.stop();
    deployment.command("uninstall");
    assertThat(shards.objects()).noneMatch(name -> name.contains("_quire"));
  }

  /** Changes one table directly. No statement may fail, as it would in a deadlock. */
  private void write(int table, AtomicBoolean done) {
    Random random = new Random(table);
    try (Shards direct = deployment.shards()) {
      for (int turn = 0; !done.get(); turn++) {
        int number = 8 * random.nextInt(ROWS / 8) + table;
        String where = " WHERE user_id = %d AND id = 'é%d'".formatted(number % 24, number);
        direct
            .of(table)
            .run(
                "DELETE FROM t_" + table + where,
                "INSERT INTO t_%d VALUES (%s)".formatted(table, row(number)),
                "UPDATE t_%d SET no = 'w%1$d-%d'%s".formatted(table, turn, where),
                "DO SLEEP(0.005)");
      }
    }
  }

  @Test
  void changesBehindTheGatewayAreNoticed() {
    deployment.command("install", "--rest", "0");
    try (Client client = deployment.serve().connect()) {
      awaitAsked(client, BY_NO, 1);

      shards
          .s0()
          .run(
              "DROP TRIGGER _quire_lookup_insert_t_1", "INSERT INTO t_1 VALUES (1, 'a', 'missed')");
      assertThat(client.column("SELECT id FROM t WHERE no = 'missed'")).containsExactly("a");
      assertThat(asked(client, BY_NO)).isEqualTo(5);

      shards
          .s1()
          .run(
              "CREATE TABLE new_6 LIKE t_6",
              "INSERT INTO new_6 VALUES (6, 'b', 'swapped')",
              "RENAME TABLE t_6 TO old_6, new_6 TO t_6");
      assertThat(client.answer("UPDATE t SET id = 'B' WHERE no = 'swapped'"))
          .isInstanceOf(Answer.Affected.class);
      assertThat(shards.s1().column("SELECT id FROM t_6")).containsExactly("B");
      assertThat(asked(client, BY_NO)).isEqualTo(8);

      deployment.command("install", "--rest", "0");
      awaitAsked(client, BY_NO, 1);
      assertThat(client.column("SELECT id FROM t WHERE no IN ('missed', 'swapped')"))
          .containsExactlyInAnyOrder("a", "B");
      assertThat(shards.s1().rows("SHOW TRIGGERS LIKE 'old_6'")).isEmpty();

      shards.s1().run("TRUNCATE _quire_lookup_t");
      assertThat(client.column(BY_NO)).containsExactly("é5");
      awaitAsked(client, BY_NO, 1);
      assertThat(client.column(BY_NO)).containsExactly("é5");

      shards
          .s0()
          .run(
              "CREATE TABLE parted LIKE t_2",
              "ALTER TABLE parted PARTITION BY HASH (user_id) PARTITIONS 1",
              "INSERT INTO parted VALUES (2, 'c', 'exchanged')",
              "ALTER TABLE parted EXCHANGE PARTITION p0 WITH TABLE t_2");
      assertThat(client.column("SELECT id FROM t WHERE no = 'exchanged'")).containsExactly("c");
      awaitAsked(client, "SELECT id FROM t WHERE no = 'exchanged'", 1);
      assertThat(client.column("SELECT id FROM t WHERE no = 'exchanged'")).containsExactly("c");

      client.run("ALTER TABLE t ADD UNIQUE KEY one (no)");
      awaitAsked(client, BY_NO, 1);
      client.run("INSERT INTO t VALUES (1, 'd', 'checked')");
      shards
          .s1()
          .run("DROP TRIGGER _quire_lookup_insert_t_5", "INSERT INTO t_5 VALUES (5, 'e', 'taken')");
      assertThat(client.failure("INSERT INTO t VALUES (1, 'f', 'taken')").code()).isEqualTo(1062);

      shards.s0().run("ALTER TABLE t_3 DROP no");
      Await.until(
          "the triggers that would fail its writers are gone",
          () -> shards.s0().rows("SHOW TRIGGERS LIKE 't_3'").isEmpty());
    }
  }

  @Test
  void aGatewayWhoseMapLacksTheKeyKeepsTheIndexRight() {
    deployment.command("install", "--rest", "0");
    try (Deployment plain = deployment.sibling();
        Client client = deployment.serve().connect()) {
      plain.setTables(WITHOUT);
      try (Client unaware = plain.serve().connect()) {
        unaware.run("INSERT INTO t VALUES (7, 'a', 'new')", "ALTER TABLE t ADD note INT");
        awaitAsked(client, BY_NO, 1);
        assertThat(client.column("SELECT id FROM t WHERE no = 'new'")).containsExactly("a");

        unaware.run(
            "ALTER TABLE t MODIFY no VARCHAR(30)", "INSERT INTO t VALUES (6, 'b', 'newer', 0)");
        assertThat(client.column("SELECT id FROM t WHERE no = 'newer'")).containsExactly("b");
      }
      plain.command("install");
      assertThat(shards.objects()).noneMatch(name -> name.contains("lookup"));
    }
  }
}
