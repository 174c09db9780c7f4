package io.quire.it;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Look-ups that share a connection. While the pool is full, all that come are sure to share. */
class ConvoyIT extends TwoConnections {
  private static final String LOOK_UP = "SELECT * FROM t WHERE id = ";
  private static final String ON_THE_SERVER = "`t_1` AS `t`";
  private static final int INTERRUPTED = 1317;
  private static final Duration SOON = Duration.ofSeconds(8);

  private record Rider(Twin twin, long id, String sql, CompletableFuture<Answer> answer) {
    void agrees() {
      Twin.assertSame(sql, answer.join(), twin.oracle().answer(sql));
      twin.agree("SHOW WARNINGS");
    }
  }

  private final List<Rider> riders = new ArrayList<>();

  @AutoClose private final Client watcher = deployment.connect();
  @AutoClose private final Shards direct = deployment.shards();

  @BeforeEach
  void keepThePlan() {
    twin.agree("INSERT INTO t VALUES (5, '2024-05-05', 5), (7, NULL, 7)", LOOK_UP + 1);
  }

  @AfterEach
  void closeRiders() {
    riders.forEach(rider -> rider.twin.close());
  }

  private void fillThePool() {
    bothAgree("BEGIN", "SELECT * FROM n WHERE k = 1");
  }

  private Rider board(String sql, String... before) {
    Twin client = deployment.twin();
    client.agree(before);
    long id = client.gateway().number("SELECT CONNECTION_ID()");
    Rider rider = new Rider(client, id, sql, inBackground(client.gateway(), sql));
    riders.add(rider);
    Await.until(
        "the look-up has come",
        () ->
            watcher.rows("SHOW PROCESSLIST").stream()
                .anyMatch(row -> row.get(0).equals("" + id) && row.contains(sql)));
    return rider;
  }

  private void kill(Rider rider) {
    watcher.run("KILL QUERY " + rider.id);
    assertThat(rider.answer)
        .succeedsWithin(SOON)
        .isInstanceOfSatisfying(
            Answer.Failure.class, e -> assertThat(e.code()).isEqualTo(INTERRUPTED));
  }

  @Test
  void eachGetsItsOwnRowUnderItsOwnVariables() {
    fillThePool();
    List.of(1, 3, 5, 99).forEach(id -> board(LOOK_UP + id));
    board(LOOK_UP + 5, "SET time_zone = '+05:00'");
    board(LOOK_UP + 3, "SET time_zone = '+05:00'");
    AdminClient admin = AdminClient.of(deployment);
    Await.until("two convoys wait", () -> admin.metric("quire_pool_waiting") == 2);
    bothAgree("COMMIT");
    riders.forEach(Rider::agrees);
  }

  @Test
  void killQueryTakesOnlyItsOwnClientOff() {
    fillThePool();
    Rider first = board(LOOK_UP + 1);
    Rider second = board(LOOK_UP + 3);
    kill(first);
    bothAgree("COMMIT");
    second.agrees();
    first.twin.agree(LOOK_UP + 5, LOOK_UP + 7);
  }

  @Test
  void behindALockTheyGoOnAloneAndCanBeStopped() {
    fillThePool();
    Rider first = board(LOOK_UP + 1);
    Rider second = board(LOOK_UP + 3);
    direct.of(4).run("LOCK TABLES t_1 WRITE");
    bothAgree("COMMIT");
    Await.until("each has a connection", () -> running(ON_THE_SERVER) == 2);
    kill(first);
    Await.until("its query has ended", () -> running(ON_THE_SERVER) == 1);
    direct.of(4).run("UNLOCK TABLES");
    second.agrees();
  }

  @Test
  void theLastToLeaveStopsTheQuery() {
    direct.of(4).run("LOCK TABLES t_1 WRITE");
    Rider only = board(LOOK_UP + 1);
    Await.until("it runs", () -> running(ON_THE_SERVER) == 1);
    kill(only);
    Await.until("its query has ended", () -> running(ON_THE_SERVER) == 0);
    direct.of(4).run("UNLOCK TABLES");
    only.twin.agree(LOOK_UP + 3);
  }

  @Test
  void oneThatLocksItsRowHoldsUpNoOther() {
    twin.agree(LOOK_UP + "1 FOR UPDATE");
    fillThePool();
    board(LOOK_UP + "1 FOR UPDATE");
    board(LOOK_UP + 3);
    AdminClient admin = AdminClient.of(deployment);
    Await.until("each waits apart", SOON, () -> admin.metric("quire_pool_waiting") == 2);
    bothAgree("COMMIT");
    riders.forEach(Rider::agrees);
  }

  /** The second run of a query has it prepared, and a waiting ALTER TABLE holds that up. */
  @Test
  void killQueryReachesAQueryThatIsBeingPrepared() {
    String page = "SELECT v FROM t ORDER BY id LIMIT 3";
    String alter = "ALTER TABLE t_1 COMMENT ''";
    twin.agree(page);
    try (Shards others = deployment.shards()) {
      long changer = others.of(4).number("SELECT CONNECTION_ID()");
      direct.of(4).run("BEGIN", "SELECT * FROM t_1");
      CompletableFuture<Answer> change = inBackground(others.of(4), alter);
      try {
        Await.until("the change waits", () -> running("t_1 COMMENT") == 1);
        Rider reader = board(page);
        Await.until("the page waits", () -> running(ON_THE_SERVER) == 1);
        kill(reader);
      } finally {
        direct.of(4).run("KILL QUERY " + changer);
        change.join();
        direct.of(4).run("ROLLBACK");
      }
    }
    twin.agree(page, page, page);
  }

  @Test
  void eachGetsItsOwnWarnings() {
    String warned = "SELECT /*+ NO_SUCH_HINT */ v FROM t WHERE id = ";
    twin.agree(warned + 1);
    fillThePool();
    board(warned + 3);
    board(LOOK_UP + 5);
    bothAgree("COMMIT");
    assertThat(riders.get(0).answer.join()).isNotInstanceOf(Answer.Failure.class);
    assertThat(riders.get(0).twin.gateway().column("SHOW WARNINGS")).containsExactly("Warning");
    riders.get(1).agrees();
  }
}
