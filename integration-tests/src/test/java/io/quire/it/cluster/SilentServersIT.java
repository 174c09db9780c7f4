package io.quire.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Background jobs share a few threads, and servers that never answer cannot use them up. */
class SilentServersIT {
  /** Three times as many as any kind of job has threads. */
  private static final int FAR_SERVERS = 12;

  private static final String NEAR_TABLE =
      "near: { method: mod, shard_key: id, physical: [s0.near_0, s0.near_1] }\n";

  private final List<Relay> relays = new ArrayList<>();

  @AutoClose
  private final Deployment deployment =
      new Deployment("silent", NEAR_TABLE).withTimeouts("schemaPoll=500,compaction=250");

  @AfterEach
  void closeRelays() throws IOException {
    for (Relay relay : relays) {
      relay.close();
    }
  }

  @Test
  void threadsDoNotGrowWithServersAndSilentOnesHoldUpNoOtherJob() {
    try (Client client = deployment.serve().connect()) {
      client.run("CREATE TABLE near (id INT PRIMARY KEY)");
      compact(client, 1);
    }
    double withTwoServers = threads();
    addFarServers();

    try (Client client = deployment.serve().connect();
        Shards shards = deployment.shards()) {
      client.run("CREATE TABLE far (id INT PRIMARY KEY)");
      // A count has each server's counters checked, and only a check that was made can lapse.
      assertThat(client.number("SELECT COUNT(*) FROM far")).isZero();
      compact(client, 2);
      assertThat(threads()).isLessThan(withTwoServers + FAR_SERVERS);

      // Each falls silent in the middle of a job, which then waits on a thread for its reply.
      AtomicInteger frozen = new AtomicInteger();
      for (Relay relay : relays) {
        relay.before(
            "SELECT UUID_SHORT(),",
            () -> {
              relay.freeze();
              frozen.incrementAndGet();
            });
      }
      Await.until("every far server has had its turn", () -> frozen.get() == FAR_SERVERS);
      for (int id = 3; id < 10; id++) {
        compact(client, id);
      }

      AdminClient admin = AdminClient.of(deployment);
      Await.until(
          "the checks of the far counters have lapsed, and only those",
          () -> admin.metric("quire_counter_distrusted") == FAR_SERVERS);
      assertThat(client.column("EXPLAIN SELECT COUNT(*) FROM near").get(0))
          .contains("CounterCount");

      shards
          .s0()
          .run("ALTER TABLE near_0 ADD v INT DEFAULT 7", "ALTER TABLE near_1 ADD v INT DEFAULT 7");
      Await.until(
          "the new column is served", () -> client.column("SHOW COLUMNS FROM near").contains("v"));

      shards.home().run("DELETE FROM _quire_gateways");
      Await.until(
          "the lease has registered again",
          () -> shards.home().number("SELECT COUNT(*) FROM _quire_gateways") == 1);
      assertThat(client.number("SELECT COUNT(*) FROM near"))
          .as("read again, beside the far table")
          .isEqualTo(9);
      relays.forEach(Relay::cut);
    }
  }

  private void compact(Client client, int id) {
    client.run("INSERT INTO near (id) VALUES (" + id + ")");
    try (Shards shards = deployment.shards()) {
      Await.until("the delta is compacted", () -> Shards.folded(shards.s0()));
    }
  }

  private double threads() {
    return AdminClient.of(deployment).metric("jvm_threads_live_threads");
  }

  /** To the gateway, each relay is another server. */
  private void addFarServers() {
    MySql second = Servers.shared().second();
    StringBuilder shards = new StringBuilder("shards:\n");
    StringJoiner physical = new StringJoiner(", ");
    try (Client direct = second.connect("")) {
      for (int i = 0; i < FAR_SERVERS; i++) {
        String database = "silent_far_" + i;
        direct.run("DROP DATABASE IF EXISTS " + database, "CREATE DATABASE " + database);
        Relay relay = new Relay(second);
        relays.add(relay);
        shards.append("  f%d: %s%n".formatted(i, relay.server().url(database)));
        physical.add("f%1$d.far_%1$d".formatted(i));
      }
    }
    deployment.setTables(
        NEAR_TABLE + "far: { method: mod, shard_key: id, physical: [" + physical + "] }");
    deployment.setMap(deployment.map().replace("shards:\n", shards));
  }
}
