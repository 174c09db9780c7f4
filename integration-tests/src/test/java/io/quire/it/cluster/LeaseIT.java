package io.quire.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Gateways that share nothing but their databases never route by a stale schema. */
class LeaseIT {
  private static final int UNREACHABLE = 1429;

  @AutoClose private static final Relay toHome = new Relay(Servers.shared().first());

  @AutoClose
  private static final Deployment changer =
      new Deployment(
              "lease",
              """
              t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }
              u: { method: mod, shard_key: id, physical: [s0.u_0, s1.u_1] }
              """)
          .serve();

  /** It reaches home and s0 through the relay, and s1 directly. */
  @AutoClose private static final Deployment follower = changer.sibling();

  @AutoClose private final Client a = changer.connect();
  @AutoClose private final Client b = follower.connect();
  @AutoClose private final Shards shards = changer.shards();

  @BeforeAll
  static void startTheFollower() {
    follower.setMap(
        follower
            .map()
            .replace(
                ":" + Servers.shared().first().port() + "/", ":" + toHome.server().port() + "/"));
    follower.serve();
  }

  @Test
  @LongRun
  void aGatewayWithoutHomeServesLiveShardsUntilAChangeMissesIt() {
    a.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)");
    String onLiveShard = "SELECT * FROM t WHERE id = 1";
    assertThat(b.rows(onLiveShard)).containsExactly(List.of("1"));
    assertThat(a.number("SELECT CONNECTION_ID()")).isNotEqualTo(b.number("SELECT CONNECTION_ID()"));
    toHome.cut();
    try {
      long leaseOver = System.nanoTime() + TimeUnit.SECONDS.toNanos(6);
      Await.until(
          "home's lease is over",
          () -> {
            boolean over = System.nanoTime() - leaseOver > 0;
            assertThat(b.rows(onLiveShard)).containsExactly(List.of("1"));
            return over;
          });

      a.run("ALTER TABLE t ADD v INT DEFAULT 7");
      Answer.Failure refusal = b.failure(onLiveShard);
      assertThat(refusal.code()).isEqualTo(UNREACHABLE);
      assertThat(refusal.message()).contains("schema", "home");
    } finally {
      toHome.restore();
    }
    assertThat(b.rows(onLiveShard)).containsExactly(List.of("1", "7"));
    Await.until("its pool has found home again", () -> b.answer("DO 1") instanceof Answer.Affected);
  }

  @Test
  void othersServeWhatIsCommonDuringAChangeAndAfterItsGatewayDies() {
    a.run("CREATE TABLE u (id INT PRIMARY KEY, old INT)", "INSERT INTO u VALUES (1, 1), (2, 2)");
    String change = "ALTER TABLE u DROP old, ADD fresh INT DEFAULT 7";
    shards.s1().run("BEGIN", "SELECT * FROM u_1");
    CompletableFuture<Answer> altering =
        CompletableFuture.supplyAsync(() -> a.answer(change), task -> new Thread(task).start());
    Await.until(
        "the first table is altered",
        () -> shards.s0().column("SHOW COLUMNS FROM u_0").contains("fresh"));
    assertThat(b.rows("SELECT * FROM u WHERE id = 2")).containsExactly(List.of("2"));

    changer.kill();
    assertThat(altering.join()).isInstanceOf(Answer.Failure.class);
    shards.s1().run("COMMIT");
    assertThat(b.rows("SELECT * FROM u ORDER BY id")).containsExactly(List.of("1"), List.of("2"));

    changer.serve();
    b.run(change);
    try (Client restarted = changer.connect()) {
      assertThat(restarted.rows("SELECT * FROM u ORDER BY id"))
          .containsExactly(List.of("1", "7"), List.of("2", "7"));
    }
    assertThat(shards.home().number("SELECT COUNT(*) FROM _quire_gateways"))
        .as("gateways on the roll")
        .isEqualTo(2);
  }
}
