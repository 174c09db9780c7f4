package io.quire.it.client;

import static io.quire.it.rig.Deployment.eightTables;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.mysql.cj.jdbc.JdbcStatement;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Dialogue;
import io.quire.it.rig.Parameter;
import io.quire.it.rig.Replies;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Wire;
import io.quire.protocol.wire.AuthPlugin;
import io.quire.protocol.wire.Capability;
import io.quire.protocol.wire.ColumnType;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.PayloadWriter;
import java.io.IOException;
import java.net.SocketException;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Text commands, packet by packet beside one MySQL. */
class ProtocolIT {
  private static final String DATABASE = "protocol";
  private static final byte[] NOTHING = {};

  @AutoClose private static Deployment deployment;

  @BeforeAll
  static void load() {
    deployment = new Deployment(DATABASE, eightTables("t", "mod", "id"));
    try (Twin twin = deployment.serve().twin()) {
      twin.create("t", "id INT PRIMARY KEY, v INT, note VARCHAR(9)");
      twin.fill("t", 16, i -> i + ", 0, 'é'");
      twin.create("plain", "id INT AUTO_INCREMENT PRIMARY KEY");
    }
  }

  private static void agree(int capabilities, String... statements) throws Exception {
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (Wire wire = Wire.to(server, DATABASE, capabilities)) {
            for (String sql : statements) {
              notes.add(sql + " gives " + wire.query(sql));
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(
      ints = {
        Wire.USUAL,
        Wire.WITH_EOF,
        Wire.USUAL | Capability.FOUND_ROWS,
        Wire.USUAL | Capability.QUERY_ATTRIBUTES
      })
  void resultsEndAsTheClientAsked(int capabilities) throws Exception {
    agree(
        capabilities,
        "SELECT * FROM t ORDER BY id",
        "SELECT * FROM t WHERE id = 99",
        "SELECT COUNT(*) FROM t",
        "SELECT 1 / 0",
        "UPDATE t SET v = 0",
        "UPDATE t SET v = 0 WHERE id = 5",
        "INSERT INTO t VALUES (5, 0, 'é') ON DUPLICATE KEY UPDATE v = 0",
        "INSERT INTO plain VALUES (), ()",
        "SELECT $$",
        "",
        "-- only a comment",
        "SELECT 1; SELECT 2",
        "SELECT 1;");
  }

  @Test
  void statusFlagsFollowTheTransaction() throws Exception {
    agree(
        Wire.USUAL,
        "SET autocommit = 0",
        "SELECT @@session.transaction_read_only",
        "SELECT v FROM t WHERE id = 1",
        "UPDATE t SET v = 1 WHERE id IN (1, 6)",
        "ROLLBACK",
        "UPDATE t SET v = 0 WHERE id = 6",
        "SET autocommit = 1",
        "START TRANSACTION READ ONLY",
        "DELETE FROM t",
        "COMMIT",
        "SET sql_mode = 'NO_BACKSLASH_ESCAPES'",
        "SELECT '\\'");
  }

  @ParameterizedTest
  @ValueSource(ints = {Wire.USUAL, Wire.WITH_EOF})
  void severalStatementsRunUpToTheFirstError(int capabilities) throws Exception {
    agree(
        capabilities | Capability.MULTI_STATEMENTS,
        "SELECT ';' FROM t WHERE id = 1; DO 1; SELECT COUNT(*) FROM t; ",
        "BEGIN; UPDATE t SET v = 7; SELECT nothing FROM t; COMMIT",
        "ROLLBACK; SELECT v FROM t ORDER BY id /* ; */ -- ;",
        "SET sql_mode = 'NO_BACKSLASH_ESCAPES'; SELECT 'a\\'; SELECT 2",
        "SELECT 1; SELECT 'open");
  }

  @ParameterizedTest
  @ValueSource(ints = {Wire.USUAL, Wire.WITH_EOF})
  void smallCommandsAreAnswered(int capabilities) throws Exception {
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (Wire wire = Wire.to(server, "", capabilities)) {
            notes.add(wire.send(CommandCode.INIT_DB, DATABASE.getBytes(UTF_8)).replies().results());
            notes.add(wire.send(CommandCode.PING, NOTHING).replies().results());
            for (byte option : new byte[] {0, 1}) {
              notes.add(
                  Replies.ending(wire.send(CommandCode.SET_OPTION, new byte[] {option, 0}).read()));
              notes.add(wire.query("DO 1; DO 2"));
            }
            for (String table : List.of("t\0", "t\0n%", "missing\0")) {
              notes.add(
                  wire.send(CommandCode.FIELD_LIST, table.getBytes(UTF_8)).replies().fields());
            }
            notes.add(wire.send(CommandCode.QUIT, NOTHING).readToEnd().length);
          }
        });
  }

  @Test
  void pipelinedCommandsAreAnsweredInOrder() throws Exception {
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (Wire wire = Wire.to(server, DATABASE, Wire.USUAL)) {
            for (int i = 0; i < 100; i++) {
              wire.sendQuery("SELECT id FROM t ORDER BY id LIMIT " + i % 16 + ", 1");
              wire.send(CommandCode.STMT_CLOSE, 77).send(CommandCode.PING, NOTHING);
              wire.sendQuery(i % 10 == 0 ? "wrong" : "SELECT " + i);
            }
            for (int i = 0; i < 300; i++) {
              notes.add(wire.replies().results());
            }
          }
        });
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aResetOrAChangeOfUserLeavesNothingOfTheSession(boolean changeUser) throws Exception {
    Dialogue.alike(
        deployment,
        (server, notes) -> {
          try (Wire wire = Wire.to(server, DATABASE, Wire.USUAL | Capability.MULTI_STATEMENTS)) {
            int statement = wire.prepare("SELECT 1").id();
            assertThat(
                    wire.query(
                        "SET @a = 1, sql_select_limit = 1, time_zone = '+09:00'; CREATE TEMPORARY TABLE scratch (a INT);"
                            + " DO GET_LOCK('held', 60); SET autocommit = 0; UPDATE t SET v = 9"))
                .allMatch(line -> line.startsWith("ok"));
            notes.add(
                changeUser
                    ? wire.changeUser(server.user(), server.password(), DATABASE)
                    : wire.send(CommandCode.RESET_CONNECTION, NOTHING).replies().results());
            notes.add(
                wire.query(
                    "SELECT @a IS NULL, @@time_zone, IS_FREE_LOCK('held'); SELECT v FROM t ORDER BY id FOR UPDATE NOWAIT"));
            notes.add(wire.query("SELECT * FROM scratch"));
            notes.add(wire.execute(statement));
          }
        });
  }

  @Test
  void queryAttributesAreSteppedOver() throws SQLException {
    for (String option : List.of("useServerPrepStmts=false", "useServerPrepStmts=true")) {
      try (Client client = deployment.connect(option);
          PreparedStatement query =
              client.jdbc().prepareStatement("SELECT id FROM t WHERE id = ?")) {
        JdbcStatement attributes = query.unwrap(JdbcStatement.class);
        attributes.setAttribute("trace", "abc");
        attributes.setAttribute("at", OffsetDateTime.parse("2024-01-01T00:00:00.5+02:00"));
        attributes.setAttribute("none", null);
        query.setInt(1, 7);
        try (ResultSet rows = query.executeQuery()) {
          assertThat(rows.next()).isTrue();
          assertThat(rows.getInt(1)).isEqualTo(7);
        }
      }
    }
  }

  @Test
  void killNamesTheIdOfTheGreeting() throws IOException {
    try (Wire victim = Wire.to(deployment.gateway(), DATABASE, Wire.USUAL);
        Wire killer = Wire.to(deployment.gateway(), "", Wire.USUAL);
        Shards shards = deployment.shards()) {
      victim.sendQuery("SELECT id FROM t WHERE SLEEP(100) ORDER BY id");
      String sleeping =
          "SELECT COUNT(*) FROM information_schema.processlist WHERE state = 'User sleep'";
      Await.until("both servers sleep", () -> shards.sum(sleeping) == 2);
      killer.query("KILL QUERY " + victim.id());
      assertThat(victim.replies().results()).endsWith("error 1317");
      assertThat(victim.query("SELECT COUNT(*) FROM t")).contains("row \\0216");
      killer.send(CommandCode.PROCESS_KILL, (int) victim.id()).replies().results();
      assertThat(victim.readToEnd()).isEmpty();
    }
  }

  @Test
  void damagedLoginsAreRefusedCleanly() throws IOException {
    Random random = new Random(3);
    byte[] login =
        Wire.loginHead(Wire.USUAL)
            .terminated("nobody")
            .lengthEncodedBytes(new byte[32])
            .terminated(DATABASE)
            .terminated(AuthPlugin.CACHING_SHA2.wireName())
            .build();
    for (int round = 0; round < 300; round++) {
      byte[] damaged = Arrays.copyOf(login, 1 + random.nextInt(2 * login.length));
      damaged[random.nextInt(damaged.length)] = (byte) random.nextInt(256);
      try (Wire wire = new Wire(deployment.gateway())) {
        byte[] reply;
        do {
          wire.write(damaged);
          reply = wire.read();
        } while ((reply[0] & 0xff) == AuthPlugin.SWITCH_HEADER);
        assertThat(Replies.ending(reply))
            .isIn("error 1043", "error 1045", "error 1129", "error 1835");
      }
    }
  }

  /** Each connection ends with a quit, so a command that is never answered would hang the test. */
  @Test
  void damagedCommandsNeverHangOrFailInsideTheGateway() throws IOException {
    Random random = new Random(3);
    byte[] execution =
        new PayloadWriter()
            .fixed(4, 1)
            .bytes(
                Parameter.encode(
                    0,
                    true,
                    Parameter.integer(3),
                    Parameter.text("a"),
                    new Parameter(ColumnType.DATETIME, "0be807021d01020304000000"),
                    Parameter.decimal("1.5"),
                    Parameter.real(1)))
            .build();
    for (int round = 0; round < 400; round++) {
      try (Wire wire =
          Wire.to(
              deployment.gateway(),
              DATABASE,
              Wire.USUAL | (round % 4 == 0 ? Capability.QUERY_ATTRIBUTES : 0))) {
        wire.prepare("SELECT id FROM t WHERE id = ? AND note IN (?, ?, ?) LIMIT ?");
        for (int i = 0; i < 5; i++) {
          byte[] body =
              Arrays.copyOf(
                  execution,
                  random.nextBoolean() ? execution.length : 1 + random.nextInt(execution.length));
          body[random.nextInt(body.length)] = (byte) random.nextInt(256);
          wire.send(i < 4 ? CommandCode.STMT_EXECUTE : random.nextInt(34), body);
        }
        wire.socket().getOutputStream().write(new byte[] {1, 0, 0, 0, CommandCode.QUIT});
        assertThat(new String(wire.readToEnd(), ISO_8859_1))
            .as("round %d", round)
            .doesNotContain("Quire failed");
      } catch (SocketException closedEarly) {
        assertThat(closedEarly).hasMessageMatching("(?i).*(pipe|reset).*");
      }
    }
  }
}
