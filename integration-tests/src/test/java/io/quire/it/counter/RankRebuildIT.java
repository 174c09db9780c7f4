package io.quire.it.counter;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import io.quire.router.metadata.NamedLock;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The rank index follows its rows, and pages stay right while it does. */
@LongRun
class RankRebuildIT {
  private static final int ROWS = 12_000;
  private static final String PAGE = "SELECT * FROM t ORDER BY create_time, id LIMIT 9000, 20";
  private static final String COUNT = "SELECT COUNT(*) FROM t";

  @AutoClose
  private final Deployment deployment =
      new Deployment("rebuild", "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }\n");

  @AutoClose private final Shards shards = deployment.shards();

  @Test
  void bucketsNarrowWhenTooFullAndWidenWhenTooEmpty() {
    deployment.setMap(deployment.map() + "rank_rebuild: 200ms\n");
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY, create_time DATETIME, KEY (create_time, id)");
      assertThat(countersWith(3600)).isEqualTo(2);
      twin.fill("t", ROWS, i -> i + ", '2024-05-01 10:00:00' + INTERVAL " + i % 3600 + " SECOND");
      try (Writers writers =
          new Writers(
              1,
              i -> deployment.connect(),
              (client, round) -> client.run("BEGIN", "DELETE FROM t WHERE id = 2", "ROLLBACK"))) {
        awaitWidth(twin, 60);
        writers.finish();
      }
      assertThat(twin.gateway().column("EXPLAIN " + PAGE))
          .anyMatch(line -> line.contains("rank index"));

      twin.agree(
          "DELETE FROM t WHERE id > 8500",
          "UPDATE t SET create_time = '2024-05-01' + INTERVAL id HOUR");
      // The rows must change by a quarter before the buckets are counted again.
      shards.awaitFolding();
      twin.fill("t", ROWS, i -> (i + 2 * ROWS) + ", '2030-01-01' + INTERVAL " + i + " HOUR");
      awaitWidth(twin, 3600);

      cutRebuildShort();
      awaitWidth(twin, 3600);
      assertThat(deployment.process().log()).doesNotContain("WARN");

      // Neither of these lets triggers count rightly, so the rebuild must not be finished.
      String body =
          shards
              .s1()
              .column(
                  "SELECT action_statement FROM information_schema.triggers WHERE trigger_schema = DATABASE() AND event_manipulation = 'DELETE'")
              .get(0);
      assertLeftToInstall(twin, "CREATE TRIGGER copied AFTER DELETE ON t_1 FOR EACH ROW " + body);
      awaitWidth(twin, 3600);
      shards.s1().run("CREATE TABLE parents (id INT PRIMARY KEY)", "SET foreign_key_checks = 0");
      assertLeftToInstall(
          twin, "ALTER TABLE t_1 ADD FOREIGN KEY (id) REFERENCES parents (id) ON DELETE CASCADE");
      assertThat(countersWith(3600)).isEqualTo(1);
    }
  }

  /** As a gateway that died in the middle would leave it. */
  private void cutRebuildShort() {
    shards
        .s1()
        .run(
            "BEGIN",
            "UPDATE _quire_seals SET incarnation = -1, flaw = 'rebuilding'",
            "DELETE FROM _quire_counters",
            "COMMIT");
  }

  private void assertLeftToInstall(Twin twin, String change) {
    String lock = NamedLock.inDatabase("counter of t_1").nameSql();
    assertThat(shards.s1().number("SELECT GET_LOCK(" + lock + ", 30)")).isEqualTo(1);
    cutRebuildShort();
    shards.s1().run(change, "DO RELEASE_LOCK(" + lock + ")");
    Await.until(
        "the rebuild has ended",
        () -> shards.sum("SELECT COUNT(*) FROM _quire_seals WHERE flaw = 'rebuilding'") == 0);
    twin.agree("DELETE FROM t ORDER BY id LIMIT 10", COUNT, PAGE);
    assertThat(shards.sum("SELECT COUNT(*) FROM _quire_seals WHERE flaw <> ''")).isEqualTo(1);
    deployment.command("install", "--rest", "0");
  }

  private void awaitWidth(Twin twin, int seconds) {
    Await.until(
        "both tables have buckets of " + seconds + " s",
        () -> {
          twin.agree(COUNT, PAGE);
          return countersWith(seconds) == 2;
        });
    shards.awaitFolding();
    twin.agree(COUNT, PAGE);
  }

  private long countersWith(int seconds) {
    return shards.sum("SELECT COUNT(*) FROM _quire_counters WHERE bucket_seconds = " + seconds);
  }
}
