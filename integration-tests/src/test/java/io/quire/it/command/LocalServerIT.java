package io.quire.it.command;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.gateway.local.LocalServer;
import io.quire.gateway.local.Programs;
import io.quire.it.rig.LongRun;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@LongRun
class LocalServerIT {
  @Test
  void keepsItsDataThroughACrashAndAStop(@TempDir Path temporary) throws Exception {
    Path directory = temporary.resolve("longer-than-a-socket-path-may-be-".repeat(4));
    try (LocalServer server = LocalServer.start(directory, "--max-connections=77")) {
      server.execute("CREATE DATABASE d", "CREATE TABLE d.t (n INT)", "INSERT INTO d.t SET n = 7");
      assertThat(value(server, "SELECT @@max_connections")).isEqualTo("77");
      assertThat(value(server, "SELECT @@character_set_server")).isEqualTo("utf8mb4");
      assertThat(value(server, "SELECT @@bind_address")).isEqualTo("127.0.0.1");
      assertThatThrownBy(() -> LocalServer.start(directory))
          .hasMessageContaining("already running");

      server.kill();
      assertThatThrownBy(() -> value(server, "SELECT 1")).isInstanceOf(SQLException.class);
      server.restart();
      assertThat(value(server, "SELECT n FROM d.t")).isEqualTo("7");
    }
    assertThatThrownBy(() -> LocalServer.start(directory, "--no-such-option"))
        .hasMessageContaining("no-such-option");
    try (LocalServer again = LocalServer.start(directory)) {
      assertThat(value(again, "SELECT n FROM d.t")).isEqualTo("7");
    }
    assertThat(ProcessHandle.allProcesses())
        .noneMatch(p -> p.info().commandLine().orElse("").contains(directory.toString()));
  }

  @Test
  void refusesAChosenServerThatIsNoProgram(@TempDir Path folder) {
    Programs programs = new Programs(Map.of("QUIRE_MYSQLD", folder.resolve("mysqld").toString()));
    assertThatThrownBy(programs::server)
        .isInstanceOf(IOException.class)
        .hasMessageContaining("QUIRE_MYSQLD");
  }

  private static String value(LocalServer server, String query) throws SQLException {
    String url = "jdbc:mysql://127.0.0.1:" + server.port() + "/?allowPublicKeyRetrieval=true";
    try (Connection connection =
            DriverManager.getConnection(url, server.user(), server.password());
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(query)) {
      rows.next();
      return rows.getString(1);
    }
  }
}
