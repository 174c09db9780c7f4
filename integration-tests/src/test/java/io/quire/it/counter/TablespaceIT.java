package io.quire.it.counter;

import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.AdminClient;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Plans;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Workspace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * What needs a server of its own: imports, which crash MySQL under an old snapshot, and FLUSH
 * TABLES.
 */
class TablespaceIT {
  private static final int ROWS = 100;
  private static final String COUNT = "SELECT COUNT(*) FROM ";

  /** It gets files from before some of its rows were deleted. */
  private static final String STALE = "by_time";

  private static final Map<String, String> TABLES =
      Map.of(
          "by_number",
          "(id INT PRIMARY KEY, create_time DATETIME)",
          "by_text",
          "(id VARCHAR(9), create_time DATETIME, PRIMARY KEY (id, create_time))",
          "by_time",
          "(id INT, create_time DATETIME, KEY (create_time))",
          "unindexed",
          "(id INT, create_time DATETIME)",
          "parted",
          "(id INT PRIMARY KEY, create_time DATETIME) PARTITION BY HASH (id) PARTITIONS 2");

  @Test
  void importsLeaveTheServerRunningAndTruncateIsStillNoticed() throws IOException {
    StringBuilder rules = new StringBuilder();
    for (String table : TABLES.keySet()) {
      rules.append("%s: { method: hash, shard_key: id, physical: [s0.%<s_0] }\n".formatted(table));
    }
    try (LocalServer server = Servers.local("imports", "--innodb-file-per-table=ON");
        Deployment deployment =
            new Deployment("imports", rules.toString(), MySql.of(server), MySql.of(server));
        Client shard = MySql.of(server).connect("imports_0")) {
      TABLES.forEach(
          (table, columns) -> {
            shard.run("CREATE TABLE " + table + "_0 " + columns);
            shard.fill(table + "_0", ROWS, i -> i + ", " + time(300L * i));
          });
      deployment.command("install", "--rest", "0");
      try (Client client = deployment.withTimeouts("audit=20").serve().connect()) {
        for (String table : TABLES.keySet()) {
          Await.until(table + " is counted", () -> Plans.scanned(client, COUNT + table) == 0);
        }
        shard.run("FLUSH TABLES");
        for (String table : TABLES.keySet()) {
          assertThat(client.number(COUNT + table)).isEqualTo(ROWS);
          Await.until(table + " is counted", () -> Plans.scanned(client, COUNT + table) == 0);
        }
        for (String table : TABLES.keySet()) {
          exportAndImport(shard, table + "_0", table.equals(STALE) ? "id < 10" : "FALSE");
        }
        Await.until(
            "the rows that came back are counted", () -> client.number(COUNT + STALE) == ROWS);
        for (String table : TABLES.keySet()) {
          assertThat(client.number(COUNT + table)).isEqualTo(ROWS);
          long scanned = table.equals(STALE) ? 1 : 0;
          Await.until(table + " is judged", () -> Plans.scanned(client, COUNT + table) == scanned);
        }
        assertThat(AdminClient.of(deployment).metric("quire_counter_distrusted")).isEqualTo(1);
        for (String table : TABLES.keySet()) {
          shard.run("TRUNCATE " + table + "_0");
          assertThat(client.number(COUNT + table)).as(table).isZero();
          // Some are read while the server has no room for prepared statements.
          shard.run("SET GLOBAL max_prepared_stmt_count = " + (table.startsWith("by_") ? 0 : 999));
        }
      }
    }
  }

  private static void exportAndImport(Client shard, String table, String deletedMeanwhile)
      throws IOException {
    Map<Path, byte[]> files = new HashMap<>();
    shard.run("FLUSH TABLES " + table + " FOR EXPORT");
    try (Stream<Path> all = Files.list(Workspace.path("imports/data/imports_0"))) {
      List<Path> own =
          all.filter(file -> file.getFileName().toString().matches(table + ".*\\.(ibd|cfg)"))
              .toList();
      for (Path file : own) {
        files.put(file, Files.readAllBytes(file));
      }
    }
    shard.run(
        "UNLOCK TABLES",
        "DELETE FROM " + table + " WHERE " + deletedMeanwhile,
        "ALTER TABLE " + table + " DISCARD TABLESPACE");
    for (Map.Entry<Path, byte[]> file : files.entrySet()) {
      Files.write(file.getKey(), file.getValue());
    }
    shard.run("ALTER TABLE " + table + " IMPORT TABLESPACE");
  }
}
