package io.quire.it.session;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

/** For tests in which clients share two connections a server. */
public abstract class TwoConnections {
  private static final String TABLES =
      "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }\n"
          + "n: { method: mod, shard_key: k, physical: [s0.n_0, s1.n_1] }";

  @AutoClose static Deployment deployment;
  @AutoClose private static Shards shards;

  @AutoClose final Twin twin = deployment.twin();
  @AutoClose final Twin other = deployment.twin();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("sharing", TABLES);
    deployment.setMap(deployment.map() + "limits: { server_connections: 2 }\n");
    shards = deployment.shards();
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY, at TIMESTAMP NULL, v INT");
      twin.create("n", "id INT AUTO_INCREMENT PRIMARY KEY, k INT");
      twin.create("plain", "id INT AUTO_INCREMENT PRIMARY KEY, v INT");
    }
  }

  @BeforeEach
  void refill() {
    twin.agree(
        "DELETE FROM t", "TRUNCATE plain", "INSERT INTO plain VALUES (1, 1), (2, 2), (3, 3)");
    twin.fill("t", 4, i -> i + ", '2024-01-01 00:00:00', 1");
  }

  void bothAgree(String... statements) {
    for (String sql : statements) {
      twin.agree(sql);
      other.agree(sql);
    }
  }

  public static CompletableFuture<Answer> inBackground(Client client, String sql) {
    return CompletableFuture.supplyAsync(
        () -> client.answer(sql), task -> new Thread(task).start());
  }

  static long running(String marker) {
    return shards.sum(
        "SELECT COUNT(*) FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND info LIKE '%"
            + marker
            + "%'");
  }

  /** Both of home's connections can be had at once only if nobody keeps one. */
  static void assertNothingIsPinned() {
    try (Client first = deployment.connect();
        Client second = deployment.connect()) {
      first.run("BEGIN", "SELECT * FROM plain");
      second.run("BEGIN", "SELECT * FROM plain", "COMMIT");
      first.run("COMMIT");
    }
  }
}
