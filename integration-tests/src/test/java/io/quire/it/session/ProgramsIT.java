package io.quire.it.session;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Dialogue;
import io.quire.it.rig.EveryType;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Program;
import io.quire.it.rig.Samples;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.StockClients;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Workspace;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The programs {@code mysql} and {@code mysqldump}. */
class ProgramsIT {
  private static final String DATABASE = "programs";
  private static final List<String> TABLES = List.of("kinds", "orders", "plain");
  private static final MySql ORACLE = Servers.shared().oracle();

  @AutoClose private static Deployment deployment;

  /** The gateway gets its rows from a dump of the oracle, twice so that tables are also dropped. */
  @BeforeAll
  static void loadADump() {
    deployment =
        new Deployment(
                DATABASE,
                eightTables("kinds", "hash", "id") + eightTables("orders", "hash", "user_id"))
            .serve();
    try (Client oracle = ORACLE.connect(DATABASE)) {
      oracle.run(
          "SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'",
          "CREATE TABLE kinds (" + EveryType.definition() + ")",
          "CREATE TABLE plain LIKE kinds",
          "CREATE TABLE orders (id BIGINT AUTO_INCREMENT PRIMARY KEY, user_id VARCHAR(20), create_time DATETIME,"
              + " note TEXT, twice BIGINT AS (LENGTH(note) * 2), KEY (create_time, id)) AUTO_INCREMENT = 90000");
      oracle.fill("kinds", EveryType.ROWS, EveryType::row);
      oracle.fill("plain", EveryType.ROWS, EveryType::row);
      oracle.fill(
          "orders",
          6000,
          i ->
              "%d, '😀%d', %s, REPEAT('x', %d), DEFAULT"
                  .formatted(i, i % 97, i % 50 == 0 ? "'0000-00-00'" : Samples.time(i), i % 500));
    }
    Path dump = dump(ORACLE, "plain.sql", DATABASE);
    succeed(StockClients.source(deployment.gateway(), DATABASE, dump));
    succeed(StockClients.source(deployment.gateway(), DATABASE, dump));
  }

  @Test
  void aDefaultDumpLoadsIntoShardedTables() {
    try (Twin twin = deployment.twin();
        Shards shards = deployment.shards()) {
      for (String table : TABLES) {
        twin.agree("SELECT * FROM " + table + " ORDER BY id", "SELECT COUNT(*) FROM " + table);
      }
      assertThat(shards.sizes("orders", "TRUE")).doesNotContain(0L);
      twin.agree(
          "SELECT * FROM orders WHERE user_id = '😀7'",
          "SELECT id FROM orders ORDER BY create_time, id LIMIT 5000, 5",
          "BEGIN",
          "INSERT INTO orders (user_id) VALUES ('new')",
          "SELECT LAST_INSERT_ID() >= 90000",
          "ROLLBACK");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"--single-transaction", "--opt", "--hex-blob"})
  void aDumpThroughTheGatewayRestoresToTheSameRows(String option) {
    Path dump = dump(deployment.gateway(), "sharded" + option + ".sql", option, DATABASE);
    try (Client original = ORACLE.connect(DATABASE)) {
      original.run("DROP DATABASE IF EXISTS restored", "CREATE DATABASE restored");
      succeed(StockClients.source(ORACLE, "restored", dump));
      try (Twin copies = new Twin(ORACLE.connect("restored"), ORACLE.connect(DATABASE))) {
        assertThat(copies.gateway().column("SHOW TABLES")).isEqualTo(TABLES);
        for (String table : TABLES) {
          copies.agree(
              "SELECT * FROM " + table + " ORDER BY id", "SHOW FULL COLUMNS FROM " + table);
        }
      }
    }
  }

  @Test
  void theClientRunsAScript() throws Exception {
    Path script =
        Files.writeString(
            Workspace.path("script.sql"),
            """
            -- A comment is a query of its own.
            use programs
            SHOW TABLES; DESCRIBE orders;
            SELECT id, create_time FROM orders ORDER BY create_time, id LIMIT 5000, 3\\G
            SELECT nothing FROM orders;
            SELECT id + '1x' FROM orders WHERE user_id = '😀1' ORDER BY id LIMIT 0;
            SET @a = 1;
            resetconnection
            SELECT @a;
            DELIMITER //
            SELECT COUNT(*) FROM orders; SELECT DATABASE()//
            """);
    List<String> printed =
        Dialogue.alike(
            deployment,
            (server, notes) -> {
              Program.Outcome outcome =
                  StockClients.source(
                      server,
                      DATABASE,
                      script,
                      "--force",
                      "--table",
                      "--comments",
                      "--named-commands",
                      "--default-character-set=utf8mb4");
              notes.add(outcome.err());
              notes.addAll(outcome.out().lines().toList());
            });
    assertThat(printed.toString()).contains("6000", "ERROR 1054");
    assertThat(succeed(StockClients.mysqlWith(deployment.gateway(), "--execute=status")))
        .contains("-Quire", "app@127.0.0.1", "Threads: ");
  }

  @Test
  void compressionIsDeclinedAndAnUnsafeCharacterSetRefused() {
    assertThat(
            succeed(
                StockClients.mysqlWith(
                    deployment.gateway(), "--compress", "--execute=SELECT COUNT(*) FROM orders")))
        .contains("6000");
    assertThat(
            StockClients.mysqlWith(
                    deployment.gateway(), "--default-character-set=gbk", "--execute=DO 1")
                .err())
        .contains("ERROR 1235", "utf8mb4");
  }

  private static Path dump(MySql server, String name, String... options) {
    Path file = Workspace.path(name);
    succeed(
        StockClients.mysqldump(
            server,
            Stream.concat(Stream.of("--result-file=" + file), Stream.of(options))
                .toArray(String[]::new)));
    return file;
  }

  private static String succeed(Program.Outcome outcome) {
    assertThat(outcome.err()).doesNotContainIgnoringCase("error");
    assertThat(outcome.status()).as("%s", outcome).isZero();
    return outcome.out();
  }
}
