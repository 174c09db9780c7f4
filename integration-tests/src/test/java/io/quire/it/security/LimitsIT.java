package io.quire.it.security;

import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.server.Gateway;
import io.quire.it.rig.Await;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Parameter;
import io.quire.it.rig.Replies;
import io.quire.it.rig.Wire;
import io.quire.it.rig.Workspace;
import io.quire.protocol.wire.AuthPlugin;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.ErrorPacket;
import io.quire.router.config.MapReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Each limit admits what is just within it and refuses what is just past it, for that client alone.
 */
class LimitsIT {
  private static final String DATABASE = "limits_met";
  private static final String SHA2 = AuthPlugin.CACHING_SHA2.wireName();

  private static Deployment deployment;

  @AutoClose private Gateway gateway;
  @AutoClose private Wire bystander;
  @AutoClose private Wire wire;
  private MySql account;

  @BeforeAll
  static void load() {
    deployment = new Deployment(DATABASE, eightTables("t", "mod", "id"));
  }

  /** Each test has a gateway in this process, with its own limits. */
  private void serve(String limits) throws IOException {
    Path map =
        Files.writeString(
            Workspace.path("limited.yaml"), deployment.map() + "limits: { " + limits + " }");
    MySql app = deployment.gateway();
    gateway = Gateway.start(MapReader.read(map, Map.of("APP_PASSWORD", app.password())));
    account = new MySql(gateway.port(), app.user(), app.password());
    bystander = connect();
    wire = connect();
    bystander.query("CREATE TABLE IF NOT EXISTS t (id INT PRIMARY KEY)");
    bystander.query("INSERT IGNORE INTO t VALUES (0), (1), (2), (3), (4), (5), (6), (7)");
  }

  @AfterEach
  void othersAreUnaffected() throws IOException {
    assertThat(bystander.query("SELECT COUNT(*) FROM t")).contains("row \\018");
  }

  private Wire connect() throws IOException {
    return Wire.to(account, DATABASE, Wire.USUAL);
  }

  private static void succeeds(List<String> reply) {
    assertThat(reply).noneMatch(line -> line.startsWith("error"));
  }

  @ParameterizedTest
  @ValueSource(ints = {1024, 17 << 20})
  void packetBytes(int limit) throws IOException {
    serve("packet_bytes: " + limit);
    succeeds(wire.query("DO 1" + " ".repeat(limit - 5)));
    assertThat(wire.query("DO 1" + " ".repeat(limit - 4))).containsExactly("error 1153");
    assertThat(wire.readToEnd()).isEmpty();
  }

  @Test
  void nesting() throws IOException {
    serve("nesting: 1000");
    String within = "t.id = 1 OR (t.id > 0 AND ".repeat(1000) + "t.id = 2" + ")".repeat(1000);
    for (String start :
        List.of(
            "SELECT id FROM t",
            "SELECT SUM(id) FROM t",
            "SELECT t.id FROM t JOIN t u ON u.id = t.id",
            "SELECT t.id FROM t JOIN t u ON u.id = t.id + 1",
            "UPDATE t SET id = id",
            "UPDATE t JOIN t u ON u.id = t.id SET t.id = t.id")) {
      // The second finds the first one's plan.
      for (int i = 0; i < 2; i++) {
        assertThat(wire.query(start + " WHERE " + within))
            .as(start)
            .doesNotContain("error 1041", "error 1105");
      }
    }
    succeeds(
        wire.query("SELECT id FROM t WHERE " + "(".repeat(1000) + "id = 2" + ")".repeat(1000)));
    String past = "SELECT " + "(".repeat(1001) + "1" + ")".repeat(1001);
    assertThat(wire.query(past)).containsExactly("error 1041");
    assertThat(wire.prepare(past).lines()).containsExactly("error 1041");
  }

  @Test
  void clientConnections() throws IOException {
    serve("client_connections: 2");
    assertThat(isAdmitted()).isFalse();
    wire.close();
    Await.until("there is room again", this::isAdmitted);
  }

  private boolean isAdmitted() {
    try (Wire another = new Wire(account)) {
      return !ErrorPacket.matches(another.greeting())
          || ErrorPacket.parse(another.greeting()).code() != 1040;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Test
  void serverConnections() throws IOException {
    serve("server_connections: 1");
    wire.query("BEGIN");
    succeeds(wire.query("SELECT * FROM t FOR UPDATE"));
    assertThat(bystander.query("SELECT * FROM t")).containsExactly("error 1429");
    succeeds(bystander.query("KILL " + wire.id()));
  }

  @Test
  void preparedStatements() throws IOException {
    serve("prepared_statements: 2");
    int first = wire.prepare("DO 1").id();
    assertThat(wire.prepare("DO 2").id()).isPositive();
    assertThat(wire.prepare("DO 3").lines()).containsExactly("error 1461");
    assertThat(bystander.prepare("DO 3").id()).isPositive();
    assertThat(wire.send(CommandCode.STMT_CLOSE, first).prepare("DO 3").id()).isPositive();
  }

  @Test
  void preparedBytes() throws IOException {
    serve("prepared_bytes: 1K");
    assertThat(wire.prepare("DO '" + "x".repeat(1020) + "'").lines()).containsExactly("error 1461");
    int full = wire.prepare("DO '" + "x".repeat(1019) + "'").id();
    assertThat(full).isPositive();
    assertThat(wire.prepare("DO 1").lines()).containsExactly("error 1461");
    assertThat(wire.send(CommandCode.STMT_CLOSE, full).prepare("DO 1").id()).isPositive();
  }

  @Test
  void longDataBytes() throws IOException {
    serve("long_data_bytes: 1K");
    int length = wire.prepare("SELECT LENGTH(?)").id();
    wire.sendLongData(length, 0, new byte[1024]);
    wire.sendLongData(length, 0, new byte[1]);
    assertThat(wire.execute(length, Parameter.sentAhead(ColumnType.BLOB)))
        .containsExactly("error 1041");
    wire.sendLongData(length, 0, new byte[1024]);
    succeeds(wire.execute(length, Parameter.sentAhead(ColumnType.BLOB)));
  }

  @Test
  void openCursors() throws IOException {
    serve("open_cursors: 1");
    int first = wire.prepare("SELECT * FROM t").id();
    int second = wire.prepare("SELECT * FROM t").id();
    succeeds(wire.openCursor(first));
    assertThat(wire.openCursor(second)).containsExactly("error 1041");
    succeeds(wire.fetch(first, 9));
    succeeds(wire.openCursor(second));
  }

  @Test
  void spillBytes() throws IOException {
    serve("spill_bytes: 1M");
    int wide = wire.prepare("SELECT REPEAT('x', ?) FROM t").id();
    succeeds(wire.openCursor(wide, Parameter.integer((1 << 17) - 10)));
    assertThat(wire.openCursor(wide, Parameter.integer((1 << 17) - 9))).endsWith("error 1041");
    succeeds(wire.openCursor(wide, Parameter.integer(1)));
  }

  @Test
  void loginSeconds() throws IOException {
    serve("login_seconds: 3");
    try (Wire silent = new Wire(account)) {
      assertThat(Replies.ending(silent.read())).isEqualTo("error 1159");
      assertThat(silent.readToEnd()).isEmpty();
    }
  }

  @Test
  void loginFailures() throws IOException {
    serve("login_failures: 2, login_failure_seconds: 3600");
    assertThat(logIn("app", "wrong")).isEqualTo("error 1045");
    assertThat(logIn("app", account.password())).startsWith("ok");
    assertThat(logIn("app", "wrong")).isEqualTo("error 1045");
    assertThat(logIn("app", account.password())).isEqualTo("error 1129");
    assertThat(logIn("report", "secret")).startsWith("ok");
  }

  @Test
  void loginFailureSeconds() throws IOException {
    serve("login_failures: 1, login_failure_seconds: 1");
    assertThat(logIn("app", "wrong")).isEqualTo("error 1045");
    Await.until("the block ends", () -> logIn("app", account.password()).startsWith("ok"));
  }

  private String logIn(String user, String password) {
    try (Wire attempt = new Wire(new MySql(account.port(), user, password))) {
      return attempt.logIn(DATABASE, Wire.USUAL, SHA2);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
