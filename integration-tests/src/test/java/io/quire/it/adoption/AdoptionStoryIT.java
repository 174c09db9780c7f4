package io.quire.it.adoption;

import static io.quire.it.adoption.OldShop.COUNT;
import static io.quire.it.adoption.OldShop.TABLES;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Init;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Plans;
import io.quire.it.rig.Program;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * Quire comes to a live system of 64 tables, and leaves again. The servers have the binary log and
 * GTIDs on, its account has no SUPER, and the old application never stops writing.
 */
@LongRun
class AdoptionStoryIT {
  private static final String PASSWORD = "pw";
  private static final String TRUST = "log_bin_trust_function_creators";
  private static final int SWAPPED = 7;
  private static final int BUSY = 40;

  private List<MySql> servers;
  private Deployment deployment;
  private OldShop shop;

  @Test
  void fromInitToUninstall() {
    try (LocalServer first = managed("story-first");
        LocalServer second = managed("story-second");
        Deployment quire = new Deployment("story", "", MySql.of(first), MySql.of(second));
        OldShop old = new OldShop(quire)) {
      servers = List.of(MySql.of(first), MySql.of(second));
      deployment = quire;
      shop = old;
      List<String> before = shop.schema();

      init();
      tryReadOnly(before);
      goWithoutTriggers();
      onBoth("SET GLOBAL " + TRUST + " = ON");
      install();
      swapOneTable();
      repair();
      uninstall();

      System.out.println("Direct transactions, of which none failed: " + shop.finish());
      shop.shard(SWAPPED).run("ALTER TABLE " + OldShop.name(SWAPPED) + " DROP note");
      assertThat(shop.schema()).isEqualTo(before);
    }
  }

  private static LocalServer managed(String name) {
    return Servers.local(
        name,
        "--gtid-mode=ON",
        "--enforce-gtid-consistency=ON",
        "--performance-schema=ON",
        "--innodb-file-per-table=ON");
  }

  private void init() {
    onBoth(
        "CREATE USER modest IDENTIFIED BY '" + PASSWORD + "'",
        "GRANT SELECT ON `story\\__`.* TO modest",
        "GRANT ALL ON story.* TO modest");
    Init init = Init.run(Map.of(), "--home", url(0, "story"), url(0, "story_0"), url(1, "story_1"));
    assertThat(init.map()).contains("method: mod", "shard_key: user_id");
    init.applyTo(deployment, PASSWORD);
    deployment.setMap(
        deployment
            .map()
            .replace("shard_key: user_id", "shard_key: user_id\n    count_by: [status]"));
  }

  private void tryReadOnly(List<String> before) {
    deployment.serve("--read-only");
    answersAreRight(0);
    assertThat(shop.schema()).filteredOn(name -> !name.startsWith("home.")).isEqualTo(before);
  }

  private void goWithoutTriggers() {
    onBoth(
        "GRANT ALL ON `story\\__`.* TO modest",
        "GRANT SELECT ON performance_schema.* TO modest",
        "GRANT XA_RECOVER_ADMIN ON *.* TO modest");
    Program.Outcome refused = deployment.attempt("install", "--rest", "0");
    assertThat(refused.status()).isEqualTo(1);
    assertThat(refused.err()).contains(TRUST);
    assertThat(deployment.command("check")).contains(TRUST + " is off", "counts scan");
    deployment.serve();
    answersAreRight(0);
  }

  private void install() {
    whileComparing(
        () -> {
          interrupt("install", "--rest", "0");
          answersAreRight(BUSY);
          assertThat(
                  deployment
                      .command("install", "--rest", "0")
                      .lines()
                      .filter(line -> line.endsWith("already counted")))
              .hasSize(BUSY);
        });
    answersAreRight(TABLES);
  }

  /** Kills a command while it waits for a long transaction, which reads first and then writes. */
  private void interrupt(String command, String... arguments) {
    String table = OldShop.name(BUSY);
    try (Shards checkout = deployment.shards()) {
      checkout.s1().run("BEGIN", "SELECT * FROM " + table + " LIMIT 1");
      try (Program running = deployment.begin(command, arguments)) {
        Await.until(
            command + " waits or ends",
            () -> running.log().contains("uses s1." + table) || !running.isAlive());
        assertThat(running.isAlive()).as(running.log()).isTrue();
        checkout.s1().run("DELETE FROM " + table + " WHERE id = -1");
        shop.awaitLap();
        running.signal("KILL");
      }
      checkout.s1().run("COMMIT");
    }
  }

  /** The window in which answers may be wrong lasts from the swap until it is noticed. */
  private void swapOneTable() {
    shop.copyAndRename(SWAPPED, "note INT");
    long swapped = System.nanoTime();
    try (Client client = deployment.connect()) {
      Await.until("the swapped table is scanned", () -> Plans.scanned(client, COUNT) == 1);
      System.out.println(
          "The swap was noticed after %d ms"
              .formatted(Duration.ofNanos(System.nanoTime() - swapped).toMillis()));
      Await.until(
          "both changes are warned of",
          () ->
              deployment.process().log().contains(OldShop.name(SWAPPED) + " is scanned until")
                  && deployment.process().log().contains("only those common to all"));
      assertThat(client.rows("SELECT * FROM orders LIMIT 9000")).allMatch(row -> row.size() == 4);
    }
    answersAreRight(TABLES - 1);
    awaitDistrusted(1);
  }

  private void repair() {
    whileComparing(() -> deployment.command("install", OldShop.name(SWAPPED)));
    // Quire's triggers had followed the old table.
    shop.shard(SWAPPED).run("DELETE FROM _old");
    answersAreRight(TABLES);
    awaitDistrusted(0);
    shop.shard(SWAPPED).run("DROP TABLE _old");
  }

  private void awaitDistrusted(int tables) {
    AdminClient admin = AdminClient.of(deployment);
    Await.until(
        "the metric says " + tables, () -> admin.metric("quire_counter_distrusted") == tables);
  }

  private void uninstall() {
    whileComparing(
        () -> {
          interrupt("uninstall");
          // The busy table still has its triggers, but is no longer believed.
          answersAreRight(TABLES - BUSY - 1);
          deployment.command("uninstall");
        });
    // EXPLAIN went with the stub. That no counter is left or comes back shows in the schema.
    shop.awaitLap();
    try (Twin twin = deployment.twin()) {
      shop.compareCountsAndPages(twin);
    }
  }

  /** Only counts, since DDL waits for the comparing transaction and pages would prolong it. */
  private void whileComparing(Runnable step) {
    try (Twin twin = deployment.twin();
        Writers comparing =
            new Writers(
                1,
                reader -> twin.gateway(),
                (client, round) -> {
                  shop.compareCounts(twin);
                  shop.awaitLap();
                })) {
      step.run();
      comparing.finish();
    }
  }

  private void answersAreRight(int counted) {
    shop.awaitLap();
    try (Twin twin = deployment.twin()) {
      Await.until(
          counted + " tables are counted by their counters",
          () -> Plans.scanned(twin.gateway(), COUNT) == TABLES - counted);
      shop.compareCountsAndPages(twin);
    }
  }

  private String url(int server, String database) {
    return new MySql(servers.get(server).port(), "modest", PASSWORD).url(database);
  }

  private void onBoth(String... statements) {
    for (MySql server : servers) {
      try (Client client = server.connect("")) {
        client.run(statements);
      }
    }
  }
}
