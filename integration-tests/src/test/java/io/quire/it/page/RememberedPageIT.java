package io.quire.it.page;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.session.TwoConnections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Deep pages that are asked for on a guess, and in prepared statements. */
class RememberedPageIT {
  private static final int ROWS = 2_000;
  private static final int DEADLOCK = 1213;
  private static final String PAGE = " FROM t ORDER BY create_time, id LIMIT 1000, 20";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
            "remembered",
            eightTables("t", "mod", "id")
                + "u: { method: mod, shard_key: id, physical: [s0.u_0, s1.u_1] }\n");
    try (Twin twin = deployment.serve().twin()) {
      twin.create("u", "id INT PRIMARY KEY");
    }
  }

  private void load(String timeType, IntFunction<String> time) {
    twin.create(
        "t", "id INT PRIMARY KEY, create_time " + timeType + " NULL, KEY (create_time, id)");
    twin.fill("t", ROWS, i -> i + ", " + time.apply(i));
  }

  private void visit(String page) {
    twin.agree(page, page, page);
  }

  @ParameterizedTest
  @ValueSource(strings = {"DATE", "DATETIME(6)"})
  void boundsMeanTheSameAsParameters(String type) {
    List<String> times =
        List.of(
            "NULL",
            "'0000-00-00'",
            "'0001-01-01'",
            "'2020-00-15'",
            "'2020-02-29 00:59:59.999999'",
            "'2020-02-29 01:00:00'",
            "'2020-02-31'",
            "'2020-03-01'",
            "'9999-12-31 23:00:00'",
            "'9999-12-31 23:59:59.4'");
    twin.agree("SET sql_mode = 'ALLOW_INVALID_DATES'");
    load(type, i -> times.get(i * times.size() / ROWS));
    twin.agree("SET sql_mode = DEFAULT, time_zone = '+05:45'");
    for (String order : List.of("create_time, id", "create_time DESC, id DESC")) {
      for (int offset = 190; offset < ROWS; offset += 100) {
        visit("SELECT * FROM t ORDER BY " + order + " LIMIT " + offset + ", 20");
      }
    }
  }

  @Test
  void aDeadlockOfAWrongGuessEndsTheTransaction() {
    load("DATETIME", i -> time(200L * i));
    visit("SELECT *" + PAGE);
    twin.agree("DELETE FROM t WHERE id = 3");
    bothLoseADeadlock("SELECT *" + PAGE);
  }

  @Test
  void aDeadlockWhilePreparingEndsTheTransaction() {
    load("DATETIME", i -> time(200L * i));
    visit("SELECT *" + PAGE);
    bothLoseADeadlock("SELECT id AS never_prepared" + PAGE);
  }

  private void bothLoseADeadlock(String page) {
    twin.agree("DELETE FROM u", "BEGIN", "INSERT INTO u VALUES (0)");
    try (Client oracle = deployment.oracle()) {
      loseADeadlock(twin.oracle(), page, oracle, "RENAME TABLE t TO u", twin.oracle());
    }
    loseADeadlock(twin.gateway(), page, shards.s0(), "RENAME TABLE t_0 TO u_0", shards.home());
    twin.agree("COMMIT", "SELECT * FROM u", page);
  }

  /** The RENAME locks the page's table and waits for the reader's. In the end it is refused. */
  private static void loseADeadlock(
      Client reader, String page, Client renamer, String rename, Client watcher) {
    CompletableFuture<Answer> renamed = TwoConnections.inBackground(renamer, rename);
    Await.until(
        "the RENAME waits",
        () ->
            watcher.number(
                    "SELECT COUNT(*) FROM information_schema.processlist"
                        + " WHERE state LIKE '%metadata lock' AND info LIKE 'RENAME%'")
                > 0);
    assertThat(reader.failure(page).code()).isEqualTo(DEADLOCK);
    assertThat(renamed.join()).isInstanceOf(Answer.Failure.class);
  }

  @Test
  void aGuessFromAnEarlierTableNeitherFailsNorScans() {
    for (String type : List.of("TIMESTAMP", "DATETIME", "TIMESTAMP", "DATE")) {
      load(type, i -> time(200L * i));
      visit("SELECT *" + PAGE);
    }
    load("TIMESTAMP", i -> time(200L * i));
    // This tells the gateway of the new buckets, but leaves it the whole list's old counts.
    visit("SELECT * FROM t WHERE create_time > '2024-01-02' ORDER BY create_time, id LIMIT 900, 9");
    shards.awaitFolding();
    assertThat(shards.rowsReadBy(() -> twin.gateway().run("SELECT *" + PAGE))).isLessThan(ROWS);
  }

  @Test
  void longTextsAreNotKept() {
    load("DATETIME", i -> time(200L * i));
    String comment = "x".repeat((Deployment.HEAP_MEGABYTES << 20) / 100);
    // A new gateway has new connections, with room for statements.
    try (Twin fresh = deployment.serve().twin()) {
      for (int i = 0; i < 10; i++) {
        fresh.agree("/* " + i + comment + " */ SELECT *" + PAGE);
      }
    }
  }
}
