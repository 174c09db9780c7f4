package io.quire.it.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Look-ups that share a connection. While the pool is full, all that come are sure to share. */
class PointReadBatchIT extends TwoConnections {
  private static final String LOOK_UP = "SELECT * FROM t WHERE id = ";
  private static final String ON_THE_SERVER = "`t_1` AS `t`";
  private static final int INTERRUPTED = 1317;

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
    bothAgree("BEGIN", "SELECT * FROM n WHERE k = 1 LOCK IN SHARE MODE");
  }

  private Rider board(String sql) {
    return board(deployment.twin(), sql);
  }

  private Rider board(Twin client, String sql) {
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
        .succeedsWithin(Await.PATIENCE)
        .isInstanceOfSatisfying(
            Answer.Failure.class, e -> assertThat(e.code()).isEqualTo(INTERRUPTED));
  }

  @Test
  void eachGetsItsOwnRowUnderItsOwnVariables() {
    // All else is done first, since nobody waits more than 10 seconds for a connection.
    List<Integer> ids = List.of(1, 3, 99, 5, 3);
    List<Twin> clients = ids.stream().map(id -> deployment.twin()).toList();
    clients.subList(3, 5).forEach(client -> client.agree("SET time_zone = '+05:00'"));
    AdminClient admin = AdminClient.of(deployment);
    assertThat(admin.metric("quire_pool_waiting")).isZero();
    fillThePool();
    for (int i = 0; i < ids.size(); i++) {
      board(clients.get(i), LOOK_UP + ids.get(i));
    }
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
    Await.until("each waits apart", () -> admin.metric("quire_pool_waiting") == 2);
    bothAgree("COMMIT");
    riders.forEach(Rider::agrees);
  }

  /** The second run of a query has it prepared. */
  @Test
  void killQueryReachesAQueryThatIsBeingPrepared() {
    String page = "SELECT v FROM t ORDER BY id LIMIT 3";
    twin.agree(page);
    killBehindAChange(4, "t_1", page, ON_THE_SERVER);
    twin.agree(page, page, page);
  }

  @Test
  void killQueryReachesAGatherThatHomeIsChecking() {
    String gathered = "SELECT v + 77 FROM t GROUP BY 1";
    killBehindAChange(0, deployment.database() + ".t", gathered, "v + 77");
    twin.agree(gathered);
  }

  /** A waiting ALTER TABLE holds up even the preparing of a statement. */
  private void killBehindAChange(int shard, String table, String query, String onTheServer) {
    try (Shards others = deployment.shards()) {
      long changer = others.of(shard).number("SELECT CONNECTION_ID()");
      direct.of(shard).run("BEGIN", "SELECT * FROM " + table);
      CompletableFuture<Answer> change =
          inBackground(others.of(shard), "ALTER TABLE " + table + " COMMENT ''");
      try {
        Await.until("the change waits", () -> isWaiting(shard, table + " COMMENT"));
        Rider reader = board(query);
        Await.until("the query waits", () -> isWaiting(shard, onTheServer));
        kill(reader);
      } finally {
        direct.of(shard).run("KILL QUERY " + changer);
        change.join();
        direct.of(shard).run("ROLLBACK");
      }
    }
  }

  private boolean isWaiting(int shard, String text) {
    return direct.of(shard).rows("SHOW FULL PROCESSLIST").stream()
        .map(Object::toString)
        .anyMatch(row -> row.contains("metadata lock") && row.contains(text));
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
