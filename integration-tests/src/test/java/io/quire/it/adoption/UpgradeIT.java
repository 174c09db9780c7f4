package io.quire.it.adoption;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Home's registry as format 1 has it, with a stand-in for a gateway of that release. */
class UpgradeIT {
  private static final String JOIN =
      "INSERT INTO _quire_gateways (instance, number, process, joined_at, seen, fenced) VALUES (7, 0, '', 1, %d, '')";

  @Test
  void olderGatewaysAndNewOnesNeverServeSideBySide() {
    try (Deployment gateway = new Deployment("upgrade", eightTables("t", "hash", "id"));
        Shards shards = gateway.shards()) {
      Client home = shards.home();
      gateway.serve().stop();
      home.run(
          "DROP TABLE _quire_gateways",
          "CREATE TABLE _quire_gateways (instance BIGINT NOT NULL PRIMARY KEY, number INT NOT NULL,"
              + " process VARCHAR(128) CHARACTER SET ascii NOT NULL, joined_at BIGINT NOT NULL,"
              + " seen BIGINT NOT NULL, fenced VARCHAR(64) CHARACTER SET ascii NOT NULL)",
          // It has acknowledged every notice, as one that runs would.
          JOIN.formatted(1_000_000));
      assertThat(gateway.command("check")).contains("older release", "without cluster");
      assertThat(gateway.refusalToServe()).contains("older release", "Stop them all");
      assertThat(home.column("SHOW COLUMNS FROM _quire_gateways")).hasSize(6);

      // One that was killed acknowledges nothing.
      home.run("UPDATE _quire_gateways SET seen = 0");
      try (Twin twin = gateway.serve().twin();
          Deployment second = gateway.sibling().serve()) {
        twin.agree(
            "CREATE TABLE t (id INT PRIMARY KEY)",
            "INSERT INTO t VALUES (1), (2)",
            "SELECT * FROM t");
        assertThat(home.failure(JOIN.formatted(-1)).message())
            .contains("older_releases_cannot_join");
        assertThat(List.of(gateway.process().log(), second.process().log()))
            .allMatch(log -> log.contains("2 gateways") && log.contains("without cluster"));
      }
    }
  }
}
