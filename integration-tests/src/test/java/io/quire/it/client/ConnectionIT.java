package io.quire.it.client;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Program;
import io.quire.it.rig.StockClients;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Logging in, the state of a session, and statements that pass through to home. */
class ConnectionIT {
  private static final int ACCESS_DENIED = 1045;

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();

  @BeforeAll
  static void load() {
    deployment = new Deployment("sessions", eightTables("t", "mod", "id"));
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY, at TIMESTAMP NULL");
      twin.fill("t", 16, i -> i + ", '2024-01-01 00:00:00'");
    }
  }

  private static MySql account(String user, String password) {
    return new MySql(deployment.gateway().port(), user, password);
  }

  @Test
  void onlyAListedUserWithItsPasswordLogsIn() {
    for (MySql wrong :
        List.of(account("app", "secret"), account("app", ""), account("nobody", "secret"))) {
      assertThatThrownBy(() -> wrong.connect("sessions"))
          .cause()
          .isInstanceOfSatisfying(
              SQLException.class, e -> assertThat(e.getErrorCode()).isEqualTo(ACCESS_DENIED));
    }
    Program.Outcome refused = StockClients.mysql(account("app", "no"), "sessions", List.of("DO 1"));
    assertThat(refused.err()).contains("ERROR " + ACCESS_DENIED);
  }

  @Test
  void aReadOnlyUserChangesNothing() {
    twin.create("notes", "id INT");
    try (Client report = account("report", "secret").connect("sessions")) {
      assertThat(report.number("SELECT COUNT(*) FROM t")).isEqualTo(16);
      for (String write :
          List.of(
              "DELETE FROM t",
              "TRUNCATE t",
              "DROP TABLE t",
              "INSERT INTO notes VALUES (1)",
              "DROP TABLE notes")) {
        report.failure(write);
      }
    }
    twin.agree("SELECT * FROM t", "SELECT * FROM notes", "DROP TABLE notes");
  }

  @Test
  void answersPingAndUse() throws SQLException {
    try (Client client = deployment.gateway().connect("")) {
      assertThat(client.jdbc().isValid(0)).isTrue();
      client.run("USE sessions");
      assertThat(client.column("SELECT DATABASE()")).containsExactly("sessions");
      assertThat(client.column("SELECT DATABASE() FROM t WHERE id = 7"))
          .containsExactly("sessions");
      assertThat(client.failure("USE sessions_0").message()).contains("sessions_0");
      assertThat(client.number("SELECT COUNT(*) FROM t")).isEqualTo(16);
    }
    assertThatThrownBy(() -> deployment.gateway().connect("sessions_0"))
        .cause()
        .hasMessageContaining("sessions_0");
  }

  @Test
  void plainTablesPassThroughWithAllOfMySql() {
    twin.create("plain", "id INT AUTO_INCREMENT PRIMARY KEY, g INT, doc JSON");
    twin.agree(
        "INSERT INTO plain (g, doc) VALUES (1, '{\"n\": 1.10}'), (1, NULL), (2, '[]')",
        "SELECT LAST_INSERT_ID()",
        "ALTER TABLE plain ADD t INT",
        "SELECT g, COUNT(*), MAX(t) FROM plain GROUP BY g",
        "SELECT a.doc, b.id FROM plain a JOIN plain b USING (g) WHERE a.id IN (SELECT 1)",
        "SELECT 't', 1 + 1 AS t",
        "SHOW TABLES",
        "DESCRIBE t",
        "DROP TABLE plain");
  }

  @Test
  void resultColumnsNameTheLogicalTable() throws SQLException {
    for (String filter : List.of("id = 7", "id > 0 ORDER BY at, id")) {
      try (PreparedStatement query =
              twin.gateway().jdbc().prepareStatement("SELECT id FROM t WHERE " + filter);
          ResultSet rows = query.executeQuery()) {
        assertThat(rows.getMetaData().getTableName(1)).isEqualTo("t");
        assertThat(rows.getMetaData().getCatalogName(1)).isEqualTo("sessions");
      }
    }
  }

  @Test
  void settingsReachEveryShardAndNoOtherClient() {
    String times = "SELECT id, at, @@sql_mode FROM t";
    try (Twin other = deployment.twin()) {
      twin.agree("SET time_zone = '+09:00', sql_mode = 'ANSI_QUOTES'");
      for (int i = 0; i < 3; i++) {
        twin.agree(times, "SELECT @@time_zone");
        other.agree(times, "SELECT @@time_zone");
      }
      twin.failAlike("SET time_zone = 'nowhere'");
      twin.agree(times, "SET time_zone = DEFAULT", times);
    }
  }

  @Test
  void userVariablesStayWithTheirClient() {
    twin.agree("SET @mine = 7");
    try (Twin other = deployment.twin()) {
      other.agree("SELECT @mine IS NULL");
    }
    twin.agree("SELECT @mine");
    twin.close();
    try (Twin next = deployment.twin()) {
      next.agree("SELECT @mine IS NULL");
    }
  }

  @Test
  void moreClientsThanServerConnectionsAllGetTheirOwnAnswers() {
    try (Writers readers =
        new Writers(
            80,
            reader -> deployment.connect(),
            (client, round) ->
                assertThat(client.column("SELECT id + " + round + " FROM t ORDER BY id LIMIT 3, 2"))
                    .containsExactly("" + (round + 3), "" + (round + 4)))) {
      readers.awaitRounds(1000);
      readers.finish();
    }
  }
}
