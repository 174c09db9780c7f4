package io.quire.it.adoption;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Program;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Writers;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The life of hand-sharded tables under the gateway: check, serve, install, recount, uninstall. */
class AdoptionIT {
  private static final int ROWS = 8000;
  private static final String COUNT = "SELECT COUNT(*) FROM t";

  @AutoClose
  private final Deployment deployment = new Deployment("adoption", eightTables("t", "mod", "id"));

  @AutoClose private final Shards shards = deployment.shards();

  @BeforeEach
  void shardByHand() {
    shards.onEachTable(
        "CREATE TABLE t_%d (id BIGINT PRIMARY KEY, create_time DATETIME, KEY (create_time, id))");
    IntStream.range(0, 8).forEach(n -> shards.of(n).fill("t_" + n, ROWS / 8, i -> row(8 * i + n)));
  }

  private static String row(int id) {
    return id + ", " + time(300L * scatter(id, 5000));
  }

  @Test
  void checkSaysWhatServeWouldCreateAndChangesNothing() {
    List<String> before = shards.objects();
    assertThat(deployment.command("check"))
        .containsPattern("\\bt\\b")
        .doesNotContainIgnoringCase("ADD INDEX");
    assertThat(shards.objects()).isEqualTo(before);
  }

  @Test
  void refusesToServeATableWithMisplacedRows() {
    deployment.setTables(eightTables("t", "hash", "id"));
    List<String> before = shards.objects();
    assertThat(deployment.refusalToServe()).containsPattern("s[01]\\.t_\\d");
    assertThat(deployment.attempt("check").status()).isNotZero();
    assertThat(shards.objects()).doesNotContain("home.t").containsAll(before);

    deployment.setTables(eightTables("t", "mod", "id"));
    shards.s1().run("INSERT INTO t_5 VALUES (-1, NULL)");
    assertThat(deployment.refusalToServe()).contains("s1.t_5");
  }

  @Test
  void refusesToHideAHomeTableThatHoldsRows() {
    shards
        .home()
        .run("CREATE TABLE t (id BIGINT, create_time DATETIME)", "INSERT INTO t SET id = 1");
    assertThat(deployment.refusalToServe()).containsPattern("\\bt\\b").contains("rows");
    assertThat(shards.home().number(COUNT)).isEqualTo(1);
  }

  @Test
  void refusesATableOfWhichAPartIsMissing() {
    shards.s1().run("DROP TABLE t_6");
    assertThat(deployment.refusalToServe()).contains("t_6");
  }

  @Test
  @LongRun
  void installsRecountsAndUninstallsUnderWriters() {
    List<String> before = shards.objects();
    try (Client client = deployment.serve().connect()) {
      answersEqualTheRows(client);
      assertThat(shards.objects())
          .filteredOn(name -> !name.startsWith("home."))
          .containsAll(before)
          .filteredOn(name -> !before.contains(name))
          .containsExactlyInAnyOrder("s1._quire_marks", "s0._quire_moves", "s1._quire_moves");

      underWriters(1_000_000, () -> deployment.command("install", "t"));
      answersEqualTheRows(client);
      assertThat(shards.s1().column("SELECT table_name FROM _quire_counters")).isNotEmpty();
      awaitCheapCounts(client);

      underWriters(
          2_000_000,
          () -> {
            deployment.command("install");
            deployment.command("recount");
          });
      answersEqualTheRows(client);

      // Triggers do not see a TRUNCATE that bypasses the gateway.
      shards.s1().run("TRUNCATE TABLE t_5");
      underWriters(3_000_000, () -> deployment.command("recount", "t"));
      answersEqualTheRows(client);
      awaitCheapCounts(client);

      underWriters(4_000_000, () -> deployment.command("uninstall"));
      answersEqualTheRows(client);
    }
    assertThat(shards.objects()).filteredOn(name -> !name.startsWith("home.")).isEqualTo(before);
    assertThat(shards.objects()).noneMatch(name -> name.contains("_quire"));
  }

  @Test
  void anUnknownTableIsAnErrorThatNamesIt() {
    for (String command : List.of("install", "recount", "uninstall")) {
      Program.Outcome outcome = deployment.attempt(command, "tt");
      assertThat(outcome.status()).as(command).isNotZero();
      assertThat(outcome.err()).contains("tt").doesNotContain("\tat ");
    }
  }

  @Test
  void anAccountThatMayNotCreateTriggersIsToldWhyAndStillGetsExactCounts() {
    for (Client server : List.of(shards.s0(), shards.s1())) {
      server.run(
          "CREATE USER IF NOT EXISTS modest IDENTIFIED BY 'pw'",
          "GRANT ALL ON `adoption%`.* TO modest");
      if (!server.column("SELECT VERSION()").get(0).contains("MariaDB")) {
        server.run("GRANT XA_RECOVER_ADMIN ON *.* TO modest");
      }
    }
    deployment.setMap(deployment.map().replaceAll("mysql://[^@]*@", "mysql://modest:pw@"));
    Program.Outcome install = deployment.attempt("install");
    // The restriction exists only while the binary log is on, which is MySQL's default.
    if (shards.s0().number("SELECT @@log_bin") == 1) {
      assertThat(install.status()).isNotZero();
      assertThat(install.err()).contains("log_bin_trust_function_creators");
      assertThat(shards.objects()).noneMatch(name -> name.contains("_quire_counter_"));
    }
    try (Client client = deployment.serve().connect()) {
      client.run("DELETE FROM t WHERE id < 100");
      answersEqualTheRows(client);
      client.run("DROP TABLE t", "CREATE TABLE t (id BIGINT PRIMARY KEY, create_time DATETIME)");
      client.fill("t", ROWS, AdoptionIT::row);
      answersEqualTheRows(client);
    }
  }

  /** Half of the writers use the gateway; the others are the old application, which does not. */
  private void underWriters(int firstId, Runnable action) {
    try (Writers through =
            new Writers(1, writer -> deployment.connect(), writing("t", firstId, 1));
        Writers direct =
            new Writers(
                1,
                writer -> Servers.shared().first().connect("adoption_0"),
                writing("t_2", firstId + 500_002, 8))) {
      through.awaitRounds(10);
      action.run();
      through.awaitRounds(10);
      through.finish();
      direct.finish();
    }
  }

  private static Writers.Work writing(String table, int firstId, int step) {
    return (client, round) -> {
      int id = firstId + round * step;
      client.run(
          "INSERT INTO " + table + " VALUES (" + row(id) + ")",
          round % 2 == 0
              ? "DELETE FROM " + table + " WHERE id = " + id
              : "UPDATE " + table + " SET create_time = " + time(round) + " WHERE id = " + id);
    };
  }

  private void awaitCheapCounts(Client client) {
    shards.awaitFolding();
    Await.until(
        "the running gateway counts from the counter",
        () -> shards.rowsReadBy(() -> client.number(COUNT)) <= 1000);
  }

  private void answersEqualTheRows(Client client) {
    String ordered = "SELECT id FROM t ORDER BY create_time, id";
    List<String> all = client.column(ordered);
    assertThat(client.number(COUNT)).isEqualTo(shards.scan("t")).isEqualTo(all.size());
    for (int offset = 0; offset + 20 < all.size(); offset += all.size() / 7) {
      assertThat(client.column(ordered + " LIMIT " + offset + ", 20"))
          .isEqualTo(all.subList(offset, offset + 20));
    }
  }
}
