package io.quire.it.counter;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Writers;
import java.io.IOException;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What is left after {@code kill -9}, and what clients are told while a server is away. */
class CrashIT {
  private static final int ROWS = 10_000;
  private static final String COUNT = "SELECT COUNT(*) FROM t";

  @AutoClose private static LocalServer server;

  @AutoClose
  private final Deployment deployment =
      new Deployment(
          "crash", eightTables("t", "mod", "id"), Servers.shared().first(), MySql.of(server));

  @BeforeAll
  static void startServer() {
    server = Servers.local("victim");
  }

  @BeforeEach
  void load() {
    try (Client client = deployment.serve().connect()) {
      client.run(
          "CREATE TABLE t (id BIGINT PRIMARY KEY, create_time DATETIME, KEY (create_time, id))");
      client.fill("t", ROWS, i -> i + ", " + time(60L * i));
    }
  }

  @Test
  @LongRun
  void theCountEqualsAScanAfterTheGatewayIsKilled() {
    for (int crash = 1; crash <= 2; crash++) {
      try (Writers writers = startWriters(crash * 1_000_000)) {
        awaitAFoldUnder(writers);
        deployment.kill();
      }
      deployment.serve();
      countersAgreeWithRows();
    }
  }

  @Test
  void theCountEqualsAScanAfterAServerIsKilled() throws IOException {
    try (Writers writers = startWriters(1_000_000)) {
      awaitAFoldUnder(writers);
      server.kill();
    }
    server.restart();
    countersAgreeWithRows();
  }

  @Test
  void anUnreachableServerGivesAnErrorThatNamesItsShard() throws IOException, SQLException {
    try (Client client = deployment.connect();
        Client inTransaction = deployment.connect();
        Client streaming = deployment.connect();
        Statement statement = streaming.jdbc().createStatement()) {
      inTransaction.run("BEGIN", "INSERT INTO t VALUES (20000, NULL), (20004, NULL)");
      statement.setFetchSize(Integer.MIN_VALUE);
      ResultSet unfinished = statement.executeQuery("SELECT REPEAT('x', 50000) FROM t");
      server.kill();
      try {
        assertThatThrownBy(() -> readToTheEnd(unfinished)).hasMessageContaining("s1");
        for (String sql :
            List.of(
                COUNT,
                "SELECT * FROM t",
                "SELECT * FROM t WHERE id = 7",
                "SELECT * FROM t ORDER BY id LIMIT 1",
                "SELECT * FROM t ORDER BY create_time, id LIMIT 5000, 20",
                "INSERT INTO t VALUES (20008, NULL), (20012, NULL)",
                "DELETE FROM t")) {
          assertThat(client.failure(sql).message()).as(sql).contains("s1");
        }
        assertThat(client.number(COUNT + " WHERE id IN (0, 1, 2, 3)")).isEqualTo(4);
        assertThat(inTransaction.failure(COUNT).message()).contains("s1");
        // Whatever this is told, the half of its transaction on the live server must not stay.
        inTransaction.answer("COMMIT");
        assertThat(deployment.attempt("check").err()).contains("s1");
      } finally {
        server.restart();
      }
      Await.until(
          "the gateway reaches the server", () -> client.answer(COUNT) instanceof Answer.Rows);
      assertThat(client.number(COUNT)).isEqualTo(ROWS);
    }
  }

  private static void readToTheEnd(ResultSet rows) throws SQLException {
    while (rows.next()) {
      assertThat(rows.getBytes(1)).hasSize(50_000);
    }
  }

  private Writers startWriters(int firstId) {
    return new Writers(
        4,
        writer -> deployment.connect(),
        (client, round) -> {
          int id = firstId + round * 3;
          client.run("BEGIN");
          client.fill("t", 3, i -> (id + i) + ", " + time(60L * scatter(id + i, ROWS)));
          client.run("DELETE FROM t WHERE id = " + id, round % 5 == 0 ? "ROLLBACK" : "COMMIT");
        });
  }

  /** So that the crash finds some counts folded, some not, and some uncommitted. */
  private void awaitAFoldUnder(Writers writers) {
    try (Shards shards = deployment.shards()) {
      writers.awaitRounds(100);
      String foldedRows = "SELECT _quire_rows FROM _quire_counter_t_4 WHERE _quire_kind = 100";
      long before = shards.s1().number(foldedRows);
      Await.until("a fold has run", () -> shards.s1().number(foldedRows) != before);
      writers.awaitRounds(20);
    }
  }

  private void countersAgreeWithRows() {
    try (Client client = deployment.connect();
        Shards shards = deployment.shards()) {
      Await.until("the gateway answers", () -> client.answer(COUNT) instanceof Answer.Rows);
      assertThat(client.plan(COUNT)).contains("CounterCount");
      assertThat(client.number(COUNT)).isGreaterThan(ROWS).isEqualTo(shards.scan("t"));
      shards.awaitFolding();
      assertThat(client.number(COUNT)).isEqualTo(shards.scan("t"));
      String ordered = "SELECT id FROM t ORDER BY create_time, id";
      List<String> all = client.column(ordered);
      for (int offset = 1000; offset < ROWS; offset += 1000) {
        assertThat(client.column(ordered + " LIMIT " + offset + ", 20"))
            .isEqualTo(all.subList(offset, offset + 20));
      }
    }
  }
}
