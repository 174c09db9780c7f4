package io.quire.it.transaction;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Plans;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Replication;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/**
 * Home and one shard are on a server with a real replica. The other shard is elsewhere, so it keeps
 * rows whose ids a lagging replica has never heard of.
 */
@LongRun
class PromotionIT {
  private static final String COUNT = "SELECT COUNT(*) FROM t";
  private static final int LAGGING_ROWS = 2500;

  /** Every id that a client was given, also for rows that were lost since. */
  private final List<Long> ids = new ArrayList<>();

  private int batches;

  @Test
  void aReplicaHasTheSameCountersAndCanBePromotedThoughItLags() throws IOException {
    try (LocalServer one = Replication.server("source", 1);
        LocalServer other = Replication.server("replica", 2);
        Client source = MySql.of(one).connect("");
        Client replica = MySql.of(other).connect("")) {
      Replication.start(one, source, replica);
      source.run("CREATE USER gateway IDENTIFIED BY 'pw'", "GRANT ALL ON *.* TO gateway");
      MySql primary = new MySql(one.port(), "gateway", "pw");
      try (Relay address = new Relay(primary);
          Deployment first = deployment(address);
          Deployment second = first.sibling()) {
        try (Client client = first.serve().connect();
            Shards shards = first.shards()) {
          client.run(
              "CREATE TABLE t (id BIGINT AUTO_INCREMENT PRIMARY KEY, user_id INT NOT NULL, batch INT NOT NULL,"
                  + " status INT, create_time DATETIME, KEY (create_time, id))");
          insert(first, 900);
          client.run("UPDATE t SET status = 2 WHERE id < 300", "DELETE FROM t WHERE id % 7 = 0");
          shards.awaitFolding();
          insert(second.serve(), 50);
        }
        replicaCatchesUp(source, replica);

        replica.run("STOP REPLICA");
        insert(first, LAGGING_ROWS);
        insert(second, LAGGING_ROWS);
        long beforeTheCrash = answersEqualTheRows(first);
        address.cut();
        replica.run("RESET REPLICA ALL", "SET GLOBAL read_only = OFF");
        address.leadTo(new MySql(other.port(), "gateway", "pw"));
        address.restore();

        assertThat(answersEqualTheRows(first)).isEqualTo(beforeTheCrash - LAGGING_ROWS);
        answersEqualTheRows(second);
        // A gateway that remembers nothing takes the first block.
        idsStayUnique(second.serve(), first);

        // And back without a crash, to a server that lacks all those rows. No connection breaks.
        address.leadTo(primary);
        replica.run("SET GLOBAL super_read_only = ON");
        for (Deployment gateway : List.of(first, second)) {
          try (Shards shards = gateway.shards()) {
            Await.until(
                "the gateway has left the read-only server",
                () -> count(gateway) == shards.scan("t"));
          }
        }
        idsStayUnique(first, second);
      }
    }
  }

  private static Deployment deployment(Relay address) {
    return new Deployment(
        "promotion",
        eightTables("t", "mod", "user_id", "count_by: [status]"),
        address.server(),
        Servers.shared().second());
  }

  private static void replicaCatchesUp(Client source, Client replica) {
    Await.until(
        "the replica has the source's counters", () -> counters(replica).equals(counters(source)));
    assertThat(
            replica.number(
                "SELECT _quire_rows FROM promotion_0._quire_counter_t_0 WHERE _quire_kind = 100"))
        .isPositive();
  }

  private static List<Answer> counters(Client server) {
    return List.of(
            "counters",
            "seals",
            "installs",
            "counter_t_0",
            "groups_t_0",
            "counter_t_3",
            "groups_t_3")
        .stream()
        .map(table -> server.answer("SELECT * FROM promotion_0._quire_" + table))
        .toList();
  }

  private void idsStayUnique(Deployment... gateways) {
    for (Deployment gateway : gateways) {
      insert(gateway, LAGGING_ROWS);
    }
    assertThat(ids.stream().distinct().count()).as("different ids").isEqualTo(ids.size());
    for (Deployment gateway : gateways) {
      answersEqualTheRows(gateway);
    }
    try (Shards shards = gateways[0].shards();
        Client client = gateways[0].connect()) {
      shards.awaitFolding();
      Await.until("no table is scanned", () -> Plans.scanned(client, COUNT) == 0);
    }
  }

  /** One statement with as many rows for each server. A try that a failover fails adds none. */
  private void insert(Deployment gateway, int rows) {
    int batch = batches++;
    List<String> values =
        IntStream.range(0, rows)
            .mapToObj(
                i ->
                    "(%d, %d, %d, %s)"
                        .formatted(i % 2 * 4 + i / 2 % 4, batch, i % 3, time(60L * i)))
            .toList();
    String sql =
        "INSERT INTO t (user_id, batch, status, create_time) VALUES " + String.join(", ", values);
    try (Client client = gateway.connect()) {
      Await.until("the rows are taken", () -> client.answer(sql) instanceof Answer.Affected);
      List<String> given = client.column("SELECT id FROM t WHERE batch = " + batch);
      assertThat(given).hasSize(rows);
      given.forEach(id -> ids.add(Long.parseLong(id)));
    }
  }

  /** The first count that is no error must be right. */
  private static long answersEqualTheRows(Deployment gateway) {
    long count = count(gateway);
    try (Shards shards = gateway.shards();
        Client client = gateway.connect()) {
      assertThat(count).isEqualTo(shards.scan("t"));
      String ordered = "SELECT id FROM t ORDER BY create_time, id";
      assertThat(client.column(ordered + " LIMIT 2000, 20"))
          .isEqualTo(client.column(ordered).subList(2000, 2020));
    }
    return count;
  }

  private static long count(Deployment gateway) {
    long[] count = {-1};
    try (Client client = gateway.connect()) {
      Await.until(
          "the gateway counts",
          () -> {
            if (client.answer(COUNT) instanceof Answer.Rows rows) {
              count[0] = Long.parseLong(rows.rows().get(0).get(0));
            }
            return count[0] >= 0;
          });
    }
    return count[0];
  }
}
