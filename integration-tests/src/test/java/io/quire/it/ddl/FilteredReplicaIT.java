package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Servers;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A replica that takes only some databases judges DDL by the default database alone. */
class FilteredReplicaIT {
  private static final List<String> SHARDS = List.of("filtered_0", "filtered_1");

  @Test
  void aReplicaOfTheShardsAloneGetsAllTheirDdl() {
    try (LocalServer one = Servers.local("filtered-source", "--server-id=1");
        LocalServer other =
            Servers.local(
                "filtered-replica",
                "--server-id=2",
                "--replicate-do-db=filtered_0",
                "--replicate-do-db=filtered_1");
        Client source = MySql.of(one).connect("");
        Client replica = MySql.of(other).connect("")) {
      replica.run(
          "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '%s', SOURCE_PORT = %d, GET_SOURCE_PUBLIC_KEY = 1"
              .formatted(LocalServer.HOST, one.port()),
          "START REPLICA USER = '%s' PASSWORD = '%s'".formatted(one.user(), one.password()));
      try (Deployment deployment =
          new Deployment(
              "filtered",
              """
              t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1, s2.t_2] }
              b: { method: broadcast }
              """,
              MySql.of(one),
              MySql.of(one))) {
        // A second server, so that there are marks for commits too.
        MySql second = Servers.shared().second();
        try (Client client = second.connect("")) {
          client.run("DROP DATABASE IF EXISTS filtered_2", "CREATE DATABASE filtered_2");
        }
        deployment.setMap(
            deployment.map().replace("tables:", "  s2: " + second.url("filtered_2") + "\ntables:"));
        try (Client client = deployment.serve().connect()) {
          for (String sql :
              List.of(
                  "CREATE TABLE t (k INT PRIMARY KEY, create_time DATETIME)",
                  "CREATE TABLE b (k INT PRIMARY KEY)",
                  "ALTER TABLE t ADD v INT",
                  "ALTER TABLE b ADD v INT",
                  "INSERT INTO t VALUES (0, NULL, 7), (1, NULL, 8), (2, NULL, 9)",
                  "CREATE INDEX i ON t (v)",
                  "OPTIMIZE TABLE t",
                  "DROP INDEX i ON t",
                  "TRUNCATE t",
                  "DROP TABLE b")) {
            client.run(sql);
            assertAlike(sql, source, replica);
          }
        }
        deployment.stop();
        deployment.command("uninstall");
        assertAlike("uninstall", source, replica);
      }
    }
  }

  private static void assertAlike(String after, Client source, Client replica) {
    List<String> end = source.rows("SHOW BINARY LOG STATUS").get(0);
    String wait =
        "SELECT IFNULL(SOURCE_POS_WAIT('%s', %s, 1), -2)".formatted(end.get(0), end.get(1));
    Await.until("the replica has caught up or stopped", () -> replica.number(wait) != -1);
    assertThat(contents(replica)).as("after " + after).isEqualTo(contents(source));
  }

  private static List<Object> contents(Client server) {
    List<Object> contents = new ArrayList<>();
    for (String shard : SHARDS) {
      for (String table : server.column("SHOW TABLES FROM " + shard)) {
        contents.add(server.rows("SHOW CREATE TABLE " + shard + "." + table));
        if (!table.startsWith("_quire")) {
          contents.add(server.rows("SELECT * FROM " + shard + "." + table));
        }
      }
      contents.add(server.column("SHOW TRIGGERS FROM " + shard));
    }
    return contents;
  }
}
