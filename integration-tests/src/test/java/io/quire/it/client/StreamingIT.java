package io.quire.it.client;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Results larger than the gateway's memory, clients that stall, and packets over 16 MB. */
class StreamingIT {
  private static final int ROWS = 20_000;

  /** Makes a whole result three times the size of the gateway's heap. */
  private static final int ROW_BYTES = 3 * (Deployment.HEAP_MEGABYTES << 20) / ROWS;

  private static final String WIDE = "SELECT id, REPEAT('x', " + ROW_BYTES + ") FROM ";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void load() {
    deployment =
        new Deployment(
            "streaming", eightTables("t", "hash", "id") + eightTables("large", "mod", "id"));
    try (Twin twin = deployment.serve().twin()) {
      for (String table : List.of("t", "plain")) {
        twin.create(table, "id INT PRIMARY KEY, create_time DATETIME, KEY (create_time, id)");
        twin.fill(table, ROWS, i -> i + ", '2024-01-01' - INTERVAL " + i + " MINUTE");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"plain", "t", "t ORDER BY id", "t ORDER BY create_time, id LIMIT 2000, 18000"})
  @LongRun
  void aStalledClientGetsEveryRowAndHoldsUpNobody(String from) throws SQLException {
    List<String> ids = new ArrayList<>();
    try (Client slow = deployment.connect();
        Statement statement = streaming(slow);
        ResultSet rows = statement.executeQuery(WIDE + from)) {
      awaitQuietServers();
      twin.agree("SELECT COUNT(*) FROM t", "SELECT * FROM t ORDER BY id LIMIT 3");
      while (rows.next()) {
        ids.add(rows.getString(1));
        assertThat(rows.getBytes(2)).hasSize(ROW_BYTES);
      }
    }
    List<String> expected = twin.oracle().column("SELECT id FROM " + from);
    assertThat(from.contains("ORDER BY") ? ids : ids.stream().sorted().toList())
        .isEqualTo(from.contains("ORDER BY") ? expected : expected.stream().sorted().toList());
  }

  @Test
  void serversWaitForAStalledClientAndAreFreedWhenItLeaves() throws SQLException {
    long before = shards.status("Bytes_sent");
    Client slow = deployment.connect();
    assertThat(streaming(slow).executeQuery(WIDE + "t").next()).isTrue();
    awaitQuietServers();
    assertThat(shards.status("Bytes_sent") - before).isLessThan((long) ROWS * ROW_BYTES / 4);

    slow.jdbc().abort(Runnable::run);
    String running =
        "SELECT COUNT(*) FROM information_schema.processlist"
            + " WHERE info LIKE '%REPEAT(%' AND id <> CONNECTION_ID()";
    Await.until("the servers drop the query", () -> shards.sum(running) == 0);
    twin.agree("SELECT * FROM t ORDER BY id LIMIT 3");
  }

  /** A packet holds 2^24 - 1 bytes; rows of about that size end on both sides of the boundary. */
  @Test
  void statementsAndRowsMaySpanPackets() {
    int packet = (1 << 24) - 1;
    twin.create("large", "id INT PRIMARY KEY, body LONGTEXT");
    twin.agree("INSERT INTO large VALUES (1, 'a'), (6, '" + "b".repeat(packet + 10) + "')");
    twin.agree("SELECT * FROM large", "SELECT body FROM large ORDER BY id DESC");
    for (int length = packet - 5; length <= packet - 3; length++) {
      twin.agree("SELECT LEFT(body, " + length + ") AS part FROM large ORDER BY id");
    }
  }

  private static Statement streaming(Client client) throws SQLException {
    Statement statement = client.jdbc().createStatement();
    statement.setFetchSize(Integer.MIN_VALUE);
    return statement;
  }

  /** Waits for a whole second, by a server's clock, in which the servers send next to nothing. */
  private void awaitQuietServers() {
    String clock = "SELECT FLOOR(UNIX_TIMESTAMP(NOW(3)) * 1000)";
    Await.until(
        "the servers stop sending",
        () -> {
          long sent = shards.status("Bytes_sent");
          long end = shards.s0().number(clock) + 1000;
          Await.until("a second passes", () -> shards.s0().number(clock) >= end);
          return shards.status("Bytes_sent") - sent < 5L * ROW_BYTES;
        });
  }
}
