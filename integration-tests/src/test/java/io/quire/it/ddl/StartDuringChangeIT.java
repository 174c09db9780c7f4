package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** What happens beside a running ALTER skips no check, and ends none of its precautions. */
class StartDuringChangeIT {
  private static final String NAME = "start_during_change";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();
  @AutoClose private final Shards holders = deployment.shards();
  @AutoClose private final Client changer = deployment.connect();

  @BeforeAll
  static void serve() {
    deployment =
        new Deployment(
                NAME,
                """
                t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1, s1.t_2] }
                u: { method: mod, shard_key: id, physical: [s0.u_0] }
                mixed: { method: union, physical: [s0.u_0, s1.t_2] }
                """)
            .serve();
  }

  @Test
  void aUnionStaysOutOfServiceWhenAnotherOfItsTablesIsAnnounced() {
    twin.create("t", "id INT PRIMARY KEY, v INT");
    twin.create("u", "id INT PRIMARY KEY, v INT");
    try (Deployment other = deployment.sibling().serve();
        Client second = other.connect()) {
      during(
          changer,
          "ALTER TABLE t MODIFY v VARCHAR(20)",
          () -> {
            // The reload makes this stub again, and tells the others so.
            shards.home().run("DROP TABLE u");
            second.run("RELOAD QUIRE MAP");
            assertUnionRefused(twin.gateway());
            assertUnionRefused(second);
          });
      twin.agree("INSERT INTO t VALUES (2, 'x')");
      for (Client client : List.of(twin.gateway(), second)) {
        assertThat(client.column("SELECT v FROM mixed")).containsExactly("x");
      }
    }
  }

  @Test
  void aUnionStaysOutOfServiceWhileAGatewayThatLacksItChangesOneOfItsTables() {
    twin.create("t", "id INT PRIMARY KEY, v INT");
    twin.create("u", "id INT PRIMARY KEY, v INT");
    try (Deployment other = deployment.sibling()) {
      other.setMap(other.map().replaceFirst("(?m)^ *mixed:.*\n", ""));
      try (Client second = other.serve().connect()) {
        during(
            second,
            "ALTER TABLE t MODIFY v VARCHAR(20)",
            () -> {
              twin.agree("ALTER TABLE u ADD w INT");
              assertUnionRefused(twin.gateway());
            });
      }
    }
    twin.agree("INSERT INTO t VALUES (2, 'x')");
    assertThat(twin.gateway().column("SELECT v FROM mixed")).containsExactly("x");
  }

  @Test
  void aMapWhoseHostHasOtherRowsIsRefused() {
    twin.create("t", "id INT PRIMARY KEY, v INT");
    Servers servers = Servers.shared();
    String copy = NAME + "_1";
    Client wrongHost = shards.s0();
    wrongHost.run(
        "CREATE DATABASE " + copy,
        "CREATE TABLE " + copy + ".t_1 LIKE t_0",
        "CREATE TABLE " + copy + ".t_2 LIKE t_0",
        "INSERT INTO " + copy + ".t_1 VALUES (3, 3)");
    try (Deployment late = deployment.sibling()) {
      late.setMap(late.map().replace(servers.second().url(copy), servers.first().url(copy)));
      during(
          changer,
          "ALTER TABLE t ADD w INT",
          () -> assertThat(late.refusalToServe()).contains("misplaced row"));
    } finally {
      wrongHost.run("DROP DATABASE " + copy);
    }
  }

  /** In autocommit the statement would first wait for the change. */
  private static void assertUnionRefused(Client client) {
    client.run("BEGIN");
    try {
      assertThat(client.failure("SELECT * FROM mixed ORDER BY v").message())
          .contains("being changed");
    } finally {
      client.run("ROLLBACK");
    }
  }

  /** Runs steps while a change waits for a transaction on the second physical table. */
  private void during(Client client, String change, Runnable steps) {
    holders.s1().run("BEGIN", "SELECT * FROM t_1");
    client.run("SET lock_wait_timeout = 600");
    CompletableFuture<Answer> answer =
        CompletableFuture.supplyAsync(
            () -> client.answer(change), task -> new Thread(task).start());
    try {
      Await.until(
          "the change waits",
          () ->
              shards.s1().rows("SHOW PROCESSLIST").stream()
                  .map(List::toString)
                  .anyMatch(row -> row.contains("metadata lock") && row.contains(NAME)));
      steps.run();
    } finally {
      holders.s1().run("COMMIT");
      answer.join();
    }
    assertThat(answer.join()).isInstanceOf(Answer.Affected.class);
    twin.oracle().run(change);
  }
}
