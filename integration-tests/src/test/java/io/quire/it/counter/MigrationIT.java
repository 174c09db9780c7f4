package io.quire.it.counter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Plans;
import io.quire.it.rig.Program;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * Counters in format 1, with unfolded deltas and a prepared branch, as the first release left them.
 */
class MigrationIT {
  private static final String COUNT = "SELECT COUNT(*) FROM o";
  private static final String OLD_DELTAS = "SELECT COUNT(*) FROM _quire_deltas";

  @AutoClose
  private final Deployment deployment =
      new Deployment(
              "migration",
              """
              o: { method: mod, shard_key: id, count_by: [status], cache: true, physical: ["s0.o_{0..1}", "s1.o_{2..3}"] }
              p: { method: mod, shard_key: id, physical: [s0.p_0, s1.p_1] }
              """)
          .withTimeouts("counterCheck=300");

  @Test
  void areScannedUntilAnInstallThatCanBeResumedMigratesThem() throws IOException {
    try (Shards shards = deployment.shards()) {
      load("home", shards.home());
      load("s0", shards.s0());
      load("s1", shards.s1());
    }
    try (Twin twin = deployment.serve().twin();
        Shards shards = deployment.shards()) {
      writeTheSameRows(twin.oracle());
      answersAgree(twin, 4);
      assertThat(deployment.process().log())
          .contains("s1.o_3 is scanned: its counter is in an earlier release's format");

      oldDeltasStayFew(twin, shards);
      interruptInstall(twin, shards);

      assertThat(deployment.command("install", "o", "--rest", "0").lines())
          .filteredOn(line -> line.endsWith("already counted"))
          .hasSize(3);
      twin.agree("UPDATE o SET status = 0 WHERE id % 5 = 0", "INSERT INTO p VALUES (4), (5)");
      answersAgree(twin, 0);
      assertThat(shards.objects()).contains("s0._quire_deltas", "s1._quire_deltas");

      deployment.command("install", "--rest", "0");
      assertThat(shards.objects())
          .noneMatch(name -> name.endsWith("._quire_deltas") || name.endsWith("._quire_counts"));
      twin.agree("DELETE FROM p WHERE id = 1");
      shards.awaitFolding();
      answersAgree(twin, 0);
      assertThat(Plans.scanned(twin.gateway(), "SELECT COUNT(*) FROM p")).isZero();
    }
  }

  private static void load(String database, Client client) throws IOException {
    try (InputStream file =
        MigrationIT.class.getResourceAsStream("/first-release-counters/" + database + ".sql")) {
      new String(file.readAllBytes(), UTF_8)
          .lines()
          .filter(line -> !line.startsWith("--"))
          .forEach(client::run);
    }
  }

  /** What that release and the direct writers were sent. */
  private static void writeTheSameRows(Client oracle) {
    oracle.run(
        "CREATE TABLE o (id BIGINT PRIMARY KEY, status INT NOT NULL, create_time DATETIME NOT NULL, KEY (create_time, id))",
        "CREATE TABLE p (id INT PRIMARY KEY)");
    oracle.fill(
        "o",
        240,
        i ->
            "%d, %d, '2024-01-01' + INTERVAL %d MINUTE"
                .formatted(i + 1, (i + 1) % 3, (i + 1) * 37 % 200));
    oracle.run(
        "INSERT INTO p VALUES (1), (2), (3)",
        "INSERT INTO o VALUES (1000, 1, '2024-01-01 01:00'), (1002, 1, '2024-01-01 01:00'), (2000, 2, '2024-01-01 00:30')",
        "DELETE FROM o WHERE id % 4 = 1 AND id < 20",
        "UPDATE o SET status = 2 WHERE id % 4 = 3 AND id < 30");
  }

  private static void oldDeltasStayFew(Twin twin, Shards shards) {
    String row = "%d, %d, '2025-01-01'";
    // Each status makes a delta of its own.
    for (Client client : List.of(shards.s0(), twin.oracle())) {
      String table = client.equals(twin.oracle()) ? "o" : "o_0";
      client.fill(table, 12_000, i -> row.formatted(4000 + 4 * i, i));
      client.run("DELETE FROM " + table + " WHERE id > 5000");
    }
    Await.until("the old deltas are swept", () -> shards.s0().number(OLD_DELTAS) <= 10_000);
    assertThat(shards.s0().rows("SELECT * FROM _quire_counters")).isEmpty();
    answersAgree(twin, 4);
  }

  private void interruptInstall(Twin twin, Shards shards) {
    shards.s1().run("BEGIN", "INSERT INTO o_3 VALUES (3003, 1, '2024-01-01')");
    try (Program install = deployment.begin("install", "o", "--rest", "0")) {
      Await.until(
          "install waits or ends",
          () -> install.log().contains("uses s1.o_3") || !install.isAlive());
      assertThat(install.isAlive()).as(install.log()).isTrue();
      twin.agree("DELETE FROM o WHERE id IN (100, 101, 102, 103)");
      install.signal("KILL");
    }
    shards.s1().run("ROLLBACK");
    answersAgree(twin, 1);
  }

  private static void answersAgree(Twin twin, int scanned) {
    Await.until(
        scanned + " tables are scanned", () -> Plans.scanned(twin.gateway(), COUNT) == scanned);
    twin.agree(
        COUNT,
        COUNT + " WHERE status = 1",
        COUNT + " WHERE create_time >= '2024-01-01 01:00'",
        "SELECT COUNT(*) FROM p",
        "SELECT * FROM o ORDER BY create_time, id LIMIT 200, 20",
        "SELECT * FROM o ORDER BY id");
  }
}
