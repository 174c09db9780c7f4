package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A schema change depends on no client, and holds up nothing but other changes of its table. */
class DdlJobIT {
  private static final int INTERRUPTED = 1317;
  private static final String CHANGE = "ALTER TABLE t DROP old, ADD fresh INT DEFAULT 7";
  private static final String ALL = "SELECT * FROM t ORDER BY id";
  private static final String SHARED = "SELECT id, v FROM t ORDER BY id";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();
  @AutoClose private final Shards holders = deployment.shards();
  @AutoClose private final Client changer = deployment.connect();
  private final long changerId = changer.number("SELECT CONNECTION_ID()");

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
                "ddl_jobs",
                """
                t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1, s1.t_2] }
                every: { method: union, physical: [s0.t_0, s1.t_1, s1.t_2] }
                u: { method: mod, shard_key: id, physical: [s0.u_0, s1.u_1] }
                b: { method: broadcast }
                """)
            .withoutTls()
            .serve();
  }

  @BeforeEach
  void load() {
    twin.create("t", "id INT PRIMARY KEY, v INT, old INT");
    twin.fill("t", 9, i -> "%d, %1$d, %1$d".formatted(i));
  }

  /** Sends a change, and returns when it waits for a transaction on this physical table. */
  private CompletableFuture<Answer> held(String change, Client server, String table) {
    server.run("BEGIN", "SELECT * FROM " + table);
    changer.run("SET lock_wait_timeout = 600");
    CompletableFuture<Answer> answer = send(changer, change);
    Await.until(
        "the change waits for " + table,
        () ->
            server.rows("SHOW PROCESSLIST").stream()
                .map(List::toString)
                .anyMatch(
                    row ->
                        row.contains("metadata lock")
                            && row.contains("ALTER TABLE")
                            && row.contains(table)));
    return answer;
  }

  private static CompletableFuture<Answer> send(Client client, String sql) {
    return CompletableFuture.supplyAsync(
        () -> client.answer(sql), task -> new Thread(task).start());
  }

  private void finish(Client holder, CompletableFuture<Answer> change, String sql) {
    holder.run("COMMIT");
    assertThat(change.join()).isInstanceOf(Answer.Affected.class);
    twin.oracle().run(sql);
  }

  @Test
  void aChangeOutlivesItsClient() throws SQLException {
    CompletableFuture<Answer> lost = held(CHANGE, holders.s1(), "t_1");
    changer.jdbc().abort(Runnable::run);
    assertThat(lost.join()).isInstanceOf(Answer.Failure.class);
    Await.until(
        "the gateway has noticed",
        () -> !twin.gateway().column("SHOW PROCESSLIST").contains(Long.toString(changerId)));
    holders.s1().run("COMMIT");

    // It takes its turn after the first, and is refused if that has stopped half way.
    twin.oracle().run(CHANGE);
    twin.agree("ALTER TABLE t ADD later INT", ALL);
    assertThat(shards.home().rows("SELECT * FROM _quire_jobs")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"KILL QUERY ", "KILL "})
  void killStopsAChangeWhichCanThenBeFinished(String kill) {
    CompletableFuture<Answer> killed = held(CHANGE, holders.s1(), "t_1");
    String job = "SELECT description, steps_done, steps FROM _quire_jobs";
    assertThat(shards.home().rows(job)).containsExactly(List.of(CHANGE, "1", "4"));
    twin.gateway().run(kill + changerId);
    Answer.Failure failure = (Answer.Failure) killed.join();
    if (kill.contains("QUERY")) {
      assertThat(failure.code()).isEqualTo(INTERRUPTED);
      assertThat(failure.message()).contains("stopped half way");
    }
    Await.until(
        "the record says why",
        () ->
            shards
                .home()
                .column("SELECT last_error FROM _quire_jobs")
                .get(0)
                .contains("interrupted"));
    holders.s1().run("COMMIT");
    assertThat(twin.gateway().failure("ALTER TABLE t ADD later INT").message()).contains(CHANGE);
    twin.agreeWith(ALL, SHARED);
    twin.gateway().run(CHANGE);
    twin.oracle().run(CHANGE);
    twin.agree(ALL);
  }

  @Test
  void killBeforeTheFirstTableOrInTheQueueChangesNothing() {
    CompletableFuture<Answer> first = held(CHANGE, holders.s0(), "t_0");
    try (Client other = deployment.connect()) {
      long id = other.number("SELECT CONNECTION_ID()");
      CompletableFuture<Answer> queued = send(other, "TRUNCATE t");
      Await.until(
          "it waits",
          () -> twin.gateway().rows("SHOW PROCESSLIST").toString().contains("TRUNCATE t"));
      twin.gateway().run("KILL QUERY " + id);
      assertThat(((Answer.Failure) queued.join()).code()).isEqualTo(INTERRUPTED);
    }
    twin.gateway().run("KILL QUERY " + changerId);
    assertThat(((Answer.Failure) first.join()).code()).isEqualTo(INTERRUPTED);
    holders.s0().run("COMMIT");
    twin.agree(ALL, "ALTER TABLE t ADD later INT", ALL);
  }

  @Test
  void otherTablesAreChangedMeanwhile() {
    CompletableFuture<Answer> change = held(CHANGE, holders.s1(), "t_1");
    CompletableFuture<Void> others =
        CompletableFuture.runAsync(
            () -> {
              twin.create("u", "id INT PRIMARY KEY");
              twin.agree(
                  "INSERT INTO u VALUES (1), (2)",
                  "ALTER TABLE u ADD w INT",
                  "TABLE u",
                  "TRUNCATE u",
                  "DROP TABLE u");
            });
    try {
      Await.until("the other changes have ended", others::isDone);
    } finally {
      finish(holders.s1(), change, CHANGE);
    }
    others.join();
    twin.agree(ALL);
  }

  @Test
  void aGatewayStartsMeanwhileAndServesTheSharedColumns() {
    twin.create("u", "id INT PRIMARY KEY");
    // No physical table has been altered yet, so none shows what is coming.
    CompletableFuture<Answer> change = held(CHANGE, holders.s0(), "t_0");
    try (Deployment late = deployment.sibling().serve();
        Twin second = late.twin()) {
      second.agree("INSERT INTO u VALUES (1), (2)", "TABLE u");
      String offTheHeldTable = " FROM t WHERE id IN (1, 2) ORDER BY id";
      second.agreeWith("SELECT *" + offTheHeldTable, "SELECT id, v" + offTheHeldTable);
      CompletableFuture<Answer> next = send(second.gateway(), "ALTER TABLE t ADD later INT");
      finish(holders.s0(), change, CHANGE);
      assertThat(next.join()).isInstanceOf(Answer.Affected.class);
      second.oracle().run("ALTER TABLE t ADD later INT");
      second.agree(ALL, "SELECT COUNT(*) FROM t");
      second.agreeWith("SELECT * FROM every ORDER BY id", ALL);
      twin.agree(ALL);
    } finally {
      holders.s0().run("COMMIT");
    }
  }

  @Test
  void theGatewayThatMakesAChangeReloadsMeanwhile() {
    CompletableFuture<Answer> change = held(CHANGE, holders.s1(), "t_2");
    CompletableFuture<Answer> reload = send(twin.gateway(), "RELOAD QUIRE MAP");
    try {
      Await.until("the reload has ended", reload::isDone);
      assertThat(reload.join()).isInstanceOf(Answer.Affected.class);
      String offTheHeldTable = " FROM t WHERE id IN (3, 4) ORDER BY id";
      twin.agreeWith("SELECT *" + offTheHeldTable, "SELECT id, v" + offTheHeldTable);
    } finally {
      finish(holders.s1(), change, CHANGE);
    }
    twin.agree(ALL, "INSERT INTO t VALUES (20, 1, 2)", ALL, "SELECT COUNT(*) FROM t");
  }

  @Test
  void aMapThatAddsAUnionOverTheTableWaitsForItsChange() {
    String map = deployment.map();
    CompletableFuture<Answer> change = held(CHANGE, holders.s1(), "t_1");
    deployment.setMap(map + "  two: { method: union, physical: [s0.t_0, s1.t_1] }\n");
    try {
      CompletableFuture<Answer> reload = send(twin.gateway(), "RELOAD QUIRE MAP");
      Await.until(
          "the reload waits",
          () -> shards.home().rows("SHOW PROCESSLIST").toString().contains("User lock"));
      finish(holders.s1(), change, CHANGE);
      assertThat(reload.join()).isInstanceOf(Answer.Affected.class);
      twin.agreeWith(
          "SELECT * FROM two ORDER BY id", "SELECT * FROM t WHERE id % 3 < 2 ORDER BY id");
      deployment.command("uninstall", "two");
    } finally {
      deployment.setMap(map);
      twin.gateway().run("RELOAD QUIRE MAP");
    }
  }

  @Test
  void aGatewayThatLostItsRegistrationRejoinsMeanwhile() {
    try (Deployment other = deployment.sibling().serve();
        Twin second = other.twin()) {
      CompletableFuture<Answer> change = held(CHANGE, holders.s0(), "t_0");
      try {
        shards.home().run("DELETE FROM _quire_gateways");
        Await.until(
            "both are back",
            () ->
                shards.home().number("SELECT COUNT(*) FROM _quire_gateways WHERE seen >= 0") >= 2);
        String offTheHeldTable = " FROM t WHERE id IN (1, 2) ORDER BY id";
        for (Twin each : List.of(twin, second)) {
          each.agreeWith("SELECT *" + offTheHeldTable, "SELECT id, v" + offTheHeldTable);
        }
      } finally {
        finish(holders.s0(), change, CHANGE);
      }
      twin.agree(ALL);
      second.agree(ALL);
    }
  }

  @Test
  void aBroadcastTableIsReadAfterAReloadDuringItsChange() {
    twin.create("b", "id INT PRIMARY KEY");
    twin.agree("INSERT INTO b VALUES (1), (2)");
    String sql = "ALTER TABLE b ADD w INT DEFAULT 7";
    CompletableFuture<Answer> change = held(sql, holders.s1(), "b");
    try {
      twin.gateway().run("RELOAD QUIRE MAP");
      twin.agree("SELECT id FROM b");
    } finally {
      finish(holders.s1(), change, sql);
    }
    twin.agree("INSERT INTO b VALUES (3, 8)", "TABLE b");
    assertThat(shards.s1().rows("TABLE b")).isEqualTo(twin.oracle().rows("TABLE b"));
  }

  @Test
  void theChangeThatAnEarlierReleaseLeftIsFinished() {
    // What the first release leaves when the second physical table refuses CHANGE.

    shards
        .home()
        .run(
            """
            CREATE TABLE IF NOT EXISTS _quire_changes (
              table_name VARCHAR(64) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
              target VARCHAR(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin NOT NULL,
              format_version INT NOT NULL, statement VARCHAR(255) CHARACTER SET utf8mb4 NOT NULL,
              statement_digest VARCHAR(64) NOT NULL, counted INT NOT NULL,
              shape_before VARCHAR(64) NOT NULL, PRIMARY KEY (table_name, target))""");
    for (String target : List.of("s0.t_0", "s1.t_1", "s1.t_2", "home.t")) {
      shards
          .home()
          .run(
              "INSERT INTO _quire_changes VALUES ('t', '%s', 1, '%s', 'a62c052f-777e-31cd-b9a0-48079c839e6b', 1, 'eadbbd1b-4936-3eae-8cad-01fcf302b986')"
                  .formatted(target, CHANGE));
    }
    shards.s0().run("ALTER TABLE t_0 DROP old, ADD fresh INT DEFAULT 7");
    twin.gateway().run("RELOAD QUIRE MAP");
    twin.agreeWith(ALL, SHARED);
    assertThat(twin.gateway().failure("ALTER TABLE t ADD later INT").message()).contains(CHANGE);
    twin.gateway().run(CHANGE);
    twin.oracle().run(CHANGE);
    twin.agree(ALL, "SELECT COUNT(*) FROM t");
    assertThat(shards.home().rows("SELECT * FROM _quire_changes")).isEmpty();
  }
}
