package io.quire.it.adoption;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Program;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Servers of other versions, played by relays that change what a server is asked. */
class ServerVersionsIT {
  private static final String COLLATION = "utf8mb4_0900_ai_ci";
  private static final String WEIGHING = "COLLATE " + COLLATION + ")";
  private static final String OTHER_WEIGHING = "COLLATE utf8mb4_0900_as_ci)";
  private static final String RECORD = "SELECT * FROM _quire_weights";

  /** A stored format: what the documented probe gives. */
  private static final List<String> RECORDED =
      List.of(
          "t", "1", COLLATION, "a0b885d5a75c6e505a840e4ebd4d0df8c462d1fa3a54320032c482866338b2b0");

  @AutoClose private final Relay toHome = new Relay(Servers.shared().first());
  @AutoClose private final Relay toShard = new Relay(Servers.shared().second());

  @AutoClose
  private final Deployment deployment =
      new Deployment(
          "versions",
          "t: { method: hash, shard_key: id, physical: ['s{0..1}.t'] }",
          toHome.server(),
          toShard.server());

  @Test
  void writesAcrossServersNeedCrashSafeXa() {
    toShard.rewrite("SELECT @@version", "SELECT '8.0.29' ");
    String both = "INSERT INTO t VALUES (1), (2), (3), (4), (5), (6), (7), (8)";
    try (Client client = deployment.serve().connect()) {
      client.run("CREATE TABLE t (id INT PRIMARY KEY)", "INSERT INTO t VALUES (0)");
      Answer.Failure refusal = client.failure(both);
      assertThat(refusal.code()).isEqualTo(Twin.NOT_SUPPORTED);
      assertThat(refusal.message()).contains("s1", "8.0.29", "8.0.30");
      assertThat(client.column("SELECT id FROM t")).containsExactly("0");
    }
    toShard.rewrite("SELECT @@version", "SELECT '8.0.30' ");
    try (Client client = deployment.serve().connect()) {
      client.run(both);
    }
  }

  @Test
  void aServerThatWeighsTheKeyOtherwiseIsRefused() {
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id VARCHAR(9) COLLATE " + COLLATION + " PRIMARY KEY");
      twin.fill("t", 40, i -> "'k" + i + "'");
    }
    deployment.stop();
    toShard.rewrite(WEIGHING, OTHER_WEIGHING);
    assertThat(deployment.refusalToServe()).contains("shards.s1", COLLATION);

    // All servers alike, as after an upgrade.
    toHome.rewrite(WEIGHING, OTHER_WEIGHING);
    Program.Outcome check = deployment.attempt("check");
    assertThat(check.status()).isNotZero();
    assertThat(check.out() + check.err()).contains("home has recorded");

    toHome.rewrite(WEIGHING, WEIGHING);
    toShard.rewrite(WEIGHING, WEIGHING);
    try (Shards shards = deployment.shards()) {
      assertThat(shards.home().rows(RECORD)).containsExactly(RECORDED);
      // As the first release left it.
      shards.home().run("DROP TABLE _quire_weights");
      try (Twin twin = deployment.serve().twin()) {
        twin.agree("SELECT * FROM t WHERE id IN ('K1', 'k2', 'k3') ORDER BY id");
      }
      assertThat(shards.home().rows(RECORD)).containsExactly(RECORDED);
    }

    try (Client client = deployment.connect()) {
      upgradeHome(OTHER_WEIGHING);
      Await.until(
          "home is refused",
          () ->
              client.answer("INSERT INTO t VALUES ('new')") instanceof Answer.Failure failure
                  && failure.message().contains("weighs text"));
      upgradeHome(WEIGHING);
      Await.until(
          "home is used again",
          () -> client.answer("INSERT INTO t VALUES ('new')") instanceof Answer.Affected);
      assertThat(client.column("SELECT id FROM t WHERE id LIKE 'new%'")).containsExactly("new");
      client.run("DROP TABLE t");
    }
    try (Shards shards = deployment.shards()) {
      assertThat(shards.home().rows(RECORD)).isEmpty();
      deployment.stop();
      deployment.command("uninstall");
      assertThat(shards.objects()).isEmpty();
    }
  }

  private void upgradeHome(String weighing) {
    toHome.cut();
    toHome.rewrite(WEIGHING, weighing);
    toHome.restore();
  }
}
