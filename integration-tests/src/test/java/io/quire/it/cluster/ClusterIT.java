package io.quire.it.cluster;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Gateways;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Program;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Writers;
import io.vertx.core.Future;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** Three gateway processes act as one. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ClusterIT {
  private static final int NO_SUCH_TABLE = 1146;
  private static final int INTERRUPTED = 1317;

  /** Folding two shards, refreshing two listings, and recovery. */
  private static final int JOBS = 5;

  /** Longer than a lease, and than a gateway waits for a silent server. */
  private static final Duration PAUSE = Duration.ofSeconds(8);

  @AutoClose
  private static final Gateways gateways =
      new Gateways(
              new Deployment(
                  "cluster",
                  eightTables("t", "hash", "id")
                      + """
                      s: { method: mod, shard_key: id, physical: [s0.s_0, s1.s_1] }
                      whole: { method: union, physical: [s0.s_0, s1.s_1] }
                      p: { method: mod, shard_key: id, physical: [s0.p_0, s1.p_1] }
                      f: { method: mod, shard_key: id, physical: [s0.f_0, s1.f_1] }
                      b: { method: broadcast }
                      """),
              3,
              """
              listings:
                one: { query: SELECT 1 AS n, refresh: 2s }
                two: { query: SELECT 2 AS n, refresh: 2s }
              """)
          .relaying(Servers.shared().second())
          .serve();

  @AutoClose private final Shards shards = gateways.get(0).shards();
  @AutoClose private final Client a = gateways.get(0).connect();
  @AutoClose private final Client b = gateways.get(1).connect();
  @AutoClose private final Client c = gateways.get(2).connect();

  @Test
  void aStatementAfterDdlSeesTheNewSchemaOnEveryGateway() {
    assertThat(b.failure("SELECT * FROM s").code()).isEqualTo(NO_SUCH_TABLE);
    a.run("CREATE TABLE s (id INT AUTO_INCREMENT PRIMARY KEY, v VARCHAR(9) COLLATE utf8mb4_bin)");
    b.run("INSERT INTO s VALUES (1, 'a'), (2, 'B')");
    c.run("PREPARE sorted FROM 'SELECT * FROM s ORDER BY v'");
    assertThat(c.column("EXECUTE sorted")).containsExactly("2", "1");

    b.run("ALTER TABLE s MODIFY v VARCHAR(9) COLLATE utf8mb4_general_ci, ADD w INT DEFAULT 7");
    // A transaction cannot start a statement again, so it shows that the statement waited.
    c.run("BEGIN");
    assertThat(c.rows("EXECUTE sorted"))
        .containsExactly(List.of("1", "a", "7"), List.of("2", "B", "7"));
    c.run("COMMIT");
    assertThat(a.column("SELECT w FROM whole")).containsExactly("7", "7");

    a.run("INSERT INTO s (v) VALUES ('c')");
    c.run("ALTER TABLE s AUTO_INCREMENT = 900000");
    a.run("INSERT INTO s (v) VALUES ('d')");
    assertThat(a.number("SELECT LAST_INSERT_ID()")).isGreaterThanOrEqualTo(900_000);

    c.run("TRUNCATE s");
    assertThat(a.number("SELECT COUNT(*) FROM s")).isZero();
    a.run("DROP TABLE s");
    assertThat(b.failure("SELECT * FROM s").code()).isEqualTo(NO_SUCH_TABLE);
    assertThat(c.failure("SELECT * FROM whole").code()).isEqualTo(NO_SUCH_TABLE);
  }

  @Test
  void aBroadcastTableIsWrittenThroughOneGatewayWhileAnotherAltersIt() {
    a.run("CREATE TABLE b (id INT PRIMARY KEY)");
    try (Writers writers =
        new Writers(
            2,
            i -> gateways.get(i + 1).connect(),
            (client, round) -> client.run("INSERT INTO b (id) VALUES (" + round + ")"))) {
      writers.awaitRounds(5);
      a.run("ALTER TABLE b ADD v INT DEFAULT 3");
      writers.awaitRounds(5);
      writers.finish();
      assertThat(shards.s1().number("SELECT SUM(v) FROM b")).isEqualTo(3L * writers.rounds());
    }
  }

  @Test
  void aUserSeesAndKillsItsOwnConnectionsOnAnyGateway() {
    List<String> ids =
        Stream.of(a, b, c).map(client -> client.column("SELECT CONNECTION_ID()").get(0)).toList();
    assertThat(ids).doesNotHaveDuplicates().allMatch(id -> Long.parseLong(id) <= Integer.MAX_VALUE);
    String slow =
        "SELECT SLEEP(600), 'é' FROM (SELECT 1 UNION SELECT 2) AS two WHERE SLEEP(600) = 0 AND '"
            + "x".repeat(99)
            + "' <> ''";
    CompletableFuture<Answer> sleeping =
        CompletableFuture.supplyAsync(() -> b.answer(slow), task -> new Thread(task).start());
    Await.until(
        "it shows",
        () -> a.rows("SHOW FULL PROCESSLIST").stream().anyMatch(row -> row.get(7).equals(slow)));
    try (Client binary = gateways.get(0).connect(Client.BINARY)) {
      assertThat(binary.rows("SHOW PROCESSLIST"))
          .anySatisfy(
              row ->
                  assertThat(row)
                      .startsWith(ids.get(1), "app", "127.0.0.1", "cluster", "Query")
                      .endsWith(slow.substring(0, 100)))
          .anySatisfy(
              row ->
                  assertThat(row)
                      .startsWith(ids.get(2), "app", "127.0.0.1", "cluster", "Sleep")
                      .endsWith(Answer.NULL));
    }

    try (Client report =
        new MySql(gateways.get(2).gateway().port(), "report", "secret").connect("cluster")) {
      assertThat(report.column("SHOW PROCESSLIST"))
          .isEqualTo(report.column("SELECT CONNECTION_ID()"));
      assertThat(report.failure("KILL " + ids.get(1)).code()).isEqualTo(1095);
    }
    assertThat(a.failure("KILL 2147483000").code()).isEqualTo(1094);
    c.run("KILL QUERY " + ids.get(1));
    assertThat(sleeping.join())
        .isInstanceOfSatisfying(
            Answer.Failure.class, e -> assertThat(e.code()).isEqualTo(INTERRUPTED));
    b.run("DO 1");
    c.run("KILL " + ids.get(1));
    Await.until("it is gone", () -> !a.column("SHOW PROCESSLIST").contains(ids.get(1)));
    assertThat(b.answer("DO 1")).isInstanceOf(Answer.Failure.class);
  }

  @Test
  void eachJobHasOneGatewayAndLeavesOneThatCannotDoIt() {
    Await.until("the jobs are shared out", () -> jobsOf(0) + jobsOf(1) + jobsOf(2) == JOBS);
    a.run("CREATE TABLE f (id INT PRIMARY KEY)");
    AtomicBoolean struck = new AtomicBoolean();
    for (Relay relay : gateways.relays()) {
      relay.before(
          "@quire_folds",
          () -> {
            if (!struck.getAndSet(true)) {
              relay.cut();
            }
          });
    }
    try {
      shards.s1().run("INSERT INTO f_1 VALUES (1)");
      shards.awaitFolding();
      assertThat(gateways.relays()).filteredOn(Relay::isCut).hasSize(1);
    } finally {
      gateways.relays().forEach(Relay::restore);
    }
    for (Client client : List.of(a, b, c)) {
      Await.until("s1 is back", () -> client.answer("SELECT * FROM f") instanceof Answer.Rows);
      assertThat(client.number("SELECT COUNT(*) FROM f")).isOne();
    }
  }

  /** Last, since it leaves only one gateway. */
  @Test
  @Order(Integer.MAX_VALUE)
  @LongRun
  void loadGoesOnThroughAKillAPauseARollingRestartAndDdl() {
    a.run(
        "CREATE TABLE p (id INT PRIMARY KEY, v VARCHAR(9) COLLATE utf8mb4_bin)",
        "INSERT INTO p VALUES (1, 'a'), (2, 'B')",
        "CREATE TABLE plain (id INT PRIMARY KEY)");
    try (ClusterLoad load = new ClusterLoad(gateways, 3)) {
      load.awaitRounds(0, 1, 2);
      Future<?> first = alterThrough(0, "ADD x INT");
      Future<?> second = alterThrough(1, "ADD y INT, ADD KEY by_k (k), FORCE");
      Future.all(first, second).await();
      assertThat(c.rows("SELECT * FROM t LIMIT 1").get(0)).hasSize(5);

      load.lose(2);
      gateways.get(2).kill();
      Future<?> afterTheKill = alterThrough(0, "DROP x");
      load.awaitRounds(0, 1);
      afterTheKill.await();
      gateways.get(2).serve();
      load.regain(2);

      pauseDuringDdl(load);

      for (int gateway = 0; gateway < 3; gateway++) {
        Future<?> meanwhile =
            alterThrough((gateway + 1) % 3, gateway == 1 ? "DROP z" : "ADD z INT");
        load.lose(gateway);
        gateways.get(gateway).serve();
        load.regain(gateway);
        meanwhile.await();
      }
      load.finish(shards);
    }
    gateways.awaitEachOther();
    assertThatTheLastGatewayDoesAllJobs();
  }

  private void pauseDuringDdl(ClusterLoad load) {
    Program paused = gateways.get(1).process();
    int logged = paused.log().length();
    b.run("BEGIN", "INSERT INTO plain VALUES (1)");
    load.lose(1);
    paused.signal("STOP");
    long end = System.nanoTime() + PAUSE.toNanos();
    try {
      a.run("ALTER TABLE p MODIFY v VARCHAR(9) COLLATE utf8mb4_general_ci, ADD w INT DEFAULT 7");
      do {
        load.awaitRounds(0, 2);
      } while (System.nanoTime() - end < 0);
    } finally {
      paused.signal("CONT");
    }
    b.run("COMMIT");
    assertThat(a.column("SELECT id FROM plain")).containsExactly("1");
    assertThat(b.rows("SELECT * FROM p ORDER BY v"))
        .containsExactly(List.of("1", "a", "7"), List.of("2", "B", "7"));
    load.regain(1);
    gateways.awaitEachOther();
    assertThat(paused.log().substring(logged))
        .doesNotContain("stopped answering", "No command codec");
  }

  private void assertThatTheLastGatewayDoesAllJobs() {
    gateways.get(0).kill();
    gateways.get(1).kill();
    String death = shards.home().column("SELECT UTC_TIMESTAMP(6)").get(0);
    shards.s0().run("INSERT INTO p_0 (id) VALUES (4)");
    shards.s1().run("INSERT INTO p_1 (id) VALUES (5)");
    shards.awaitFolding();
    Await.until(
        "the listings are refreshed",
        () ->
            shards
                    .home()
                    .number(
                        "SELECT COUNT(*) FROM _quire_listings WHERE refreshed_at > '" + death + "'")
                == 2);
    Await.until("it has all jobs", () -> jobsOf(2) == JOBS);
  }

  private static double jobsOf(int gateway) {
    return AdminClient.of(gateways.get(gateway)).metric("quire_cluster_jobs");
  }

  private static Future<?> alterThrough(int gateway, String change) {
    return Future.fromCompletionStage(
        CompletableFuture.runAsync(
            () -> {
              try (Client client = gateways.get(gateway).connect()) {
                client.run("ALTER TABLE t " + change);
              }
            },
            task -> new Thread(task).start()));
  }
}
