package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import org.junit.jupiter.api.Test;

/** What a change of 256 physical tables costs beyond the DDL that each of them needs. */
class ManyTablesDdlIT {
  private static final int TABLES = 256;
  private static final String CREATE =
      "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, create_time DATETIME, KEY (create_time, id))";

  @Test
  void createAndDropSendAFewStatementsForEachTable() {
    try (Deployment deployment =
            new Deployment(
                    "many_ddl",
                    "t: { method: mod, shard_key: id, physical: [\"s0.t_{0..127}\", \"s1.t_{128..255}\"] }")
                .withoutTls()
                .serve();
        Client client = deployment.connect();
        Shards shards = deployment.shards()) {
      long create = statements(shards, () -> client.run(CREATE));
      assertThat(shards.sum("SELECT COUNT(*) FROM _quire_counters")).isEqualTo(TABLES);
      client.fill("t", 1000, i -> i + 1 + ", '2024-01-01'");
      assertThat(client.number("SELECT COUNT(*) FROM t")).isEqualTo(1000);
      assertThat(deployment.command("check")).contains("256 with a counter");
      long drop = statements(shards, () -> client.run("DROP TABLE t"));
      assertThat(shards.sum("SELECT COUNT(*) FROM _quire_seals")).isZero();
      // The table, its counter, three triggers and its next id; and the gateway's own polling
      // meanwhile.
      assertThat(create).isLessThan(TABLES * 20);
      assertThat(drop).isLessThan(TABLES * 20);
    }
  }

  @Test
  void whatAnEarlierTableOfThatNameLeftIsNotCounted() {
    try (Deployment deployment =
            new Deployment("made_again", Deployment.eightTables("t", "mod", "id")).serve();
        Client client = deployment.connect();
        Shards shards = deployment.shards()) {
      client.run(CREATE, "INSERT INTO t VALUES (9, NOW())");
      shards.awaitFolding();
      shards
          .s0()
          .run(
              "CREATE TABLE kept LIKE _quire_counter_t_1",
              "INSERT INTO kept SELECT * FROM _quire_counter_t_1");
      client.run("DROP TABLE t");
      assertThat(shards.objects()).noneMatch(name -> name.contains("_quire_counter_"));
      shards.s0().run("RENAME TABLE kept TO _quire_counter_t_1");
      shards.s1().run("CREATE TABLE _quire_groups_t_6 (other INT)");
      client.run(CREATE, "INSERT INTO t VALUES (1, NOW()), (6, NOW())");
      assertThat(shards.sum("SELECT COUNT(*) FROM _quire_counters")).isEqualTo(8);
      assertThat(client.number("SELECT COUNT(*) FROM t")).isEqualTo(2);
    }
  }

  private static long statements(Shards shards, Runnable action) {
    long before = shards.status("Questions");
    action.run();
    return shards.status("Questions") - before;
  }
}
