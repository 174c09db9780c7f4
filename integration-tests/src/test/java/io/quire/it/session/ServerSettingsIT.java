package io.quire.it.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Wire;
import io.quire.protocol.wire.CommandCode;
import io.quire.protocol.wire.Ok;
import io.quire.protocol.wire.PayloadReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Servers with globals of their own. Home's other database stands for the one MySQL. */
class ServerSettingsIT {
  private static final List<String> QUERIES =
      List.of(
          "SELECT * FROM t ORDER BY id",
          "SELECT id FROM t WHERE k = 1 ORDER BY id",
          "SELECT COUNT(*) FROM t",
          "SELECT id FROM t ORDER BY id LIMIT 30, 5",
          "SELECT k, SUM(id) FROM t GROUP BY k ORDER BY k",
          "SELECT a.id FROM t a JOIN t b ON a.id = b.id + 1 ORDER BY 1",
          "SELECT GROUP_CONCAT(id ORDER BY id) FROM t WHERE k = 1",
          "SELECT id / 7, WEEK('2024-01-01'), DAYNAME('2024-01-01'), HEX(AES_ENCRYPT('a', 'b', REPEAT('c', 16))) FROM t WHERE k = 1 AND id = 1",
          "SELECT @@autocommit, @@transaction_isolation, @@sql_safe_updates, @@max_execution_time FROM t WHERE k = 1 AND id = 1",
          "UPDATE t SET v = 1 WHERE v = 0",
          "ROLLBACK",
          "SELECT SUM(v) FROM t");

  @AutoClose private static LocalServer first;
  @AutoClose private static LocalServer second;
  private final List<Runnable> undo = new ArrayList<>();
  private Client home;
  private Client shard;
  private Deployment deployment;

  @BeforeAll
  static void start() {
    first = Servers.local("settings-home");
    second = Servers.local("settings-shard");
    for (LocalServer server : List.of(first, second)) {
      try (Client root = MySql.of(server).connect("")) {
        // Accounts with either of these skip init_connect.
        root.run(
            "CREATE USER gateway IDENTIFIED BY 'pw'",
            "GRANT ALL ON *.* TO gateway",
            "REVOKE SUPER, CONNECTION_ADMIN ON *.* FROM gateway",
            "SET GLOBAL log_bin_trust_function_creators = ON");
      }
    }
  }

  @BeforeEach
  void connect() {
    home = MySql.of(first).connect("");
    shard = MySql.of(second).connect("");
    home.run("DROP DATABASE IF EXISTS alone", "CREATE DATABASE alone");
    deployment =
        new Deployment(
            "settings",
            "t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1] }",
            account(first),
            account(second));
  }

  @AfterEach
  void restore() {
    deployment.close();
    undo.forEach(Runnable::run);
    home.close();
    shard.close();
  }

  @Test
  void aShardsGlobalsChangeNoAnswer() {
    set(
        shard,
        "sql_select_limit = 1",
        "max_join_size = 2",
        "sql_safe_updates = 1",
        "autocommit = 0",
        "completion_type = 'RELEASE'",
        "sql_auto_is_null = 1",
        "div_precision_increment = 9",
        "group_concat_max_len = 4",
        "max_execution_time = 60000",
        "transaction_isolation = 'READ-UNCOMMITTED'",
        "transaction_read_only = 1",
        "lc_time_names = 'de_DE'",
        "block_encryption_mode = 'aes-256-cbc'",
        "init_connect = 'SET default_week_format = 3, sql_select_limit = 2'");
    try (Twin twin = load()) {
      askAll(twin);
      twin.agree("SET sql_select_limit = 3");
      askAll(twin);
    }
  }

  @Test
  void aShardsLowerPacketLimitGivesAnErrorAndNoNull() {
    set(shard, "max_allowed_packet = 1048576");
    try (Twin twin = load()) {
      twin.agree("SELECT LENGTH(REPEAT('x', id + 1000)) FROM t");
      assertThat(
              twin.gateway().failure("SELECT LENGTH(REPEAT('x', id + 2000000)) FROM t").message())
          .contains("max_allowed_packet", "s1");
    }
  }

  @Test
  void aStatementReadsHomesVariables() {
    set(shard, "auto_increment_increment = 7", "long_query_time = 3", "time_zone = '+05:00'");
    try (Twin twin = load()) {
      twin.agree(
          "SELECT id FROM t WHERE id > @@auto_increment_increment",
          "SELECT id, @@server_uuid < '', @@global . time_zone, @@port - @@port FROM t WHERE k = 1",
          "SELECT CONCAT(@@long_query_time, @@big_tables - 1), @@init_file FROM t",
          "SELECT id FROM t ORDER BY @@auto_increment_offset, id DESC",
          "UPDATE t SET v = @@auto_increment_increment",
          "SELECT SUM(v) FROM t");
      twin.failAlike("SELECT @@nothing FROM t");
    }
  }

  @Test
  void homesGlobalsHoldOnEveryServer() throws IOException {
    set(
        home,
        "sql_select_limit = 2",
        "sql_safe_updates = 1",
        "autocommit = 0",
        "completion_type = 'CHAIN'",
        "max_execution_time = 60000",
        "block_encryption_mode = 'aes-256-cbc'",
        "init_connect = 'SET default_week_format = 3, group_concat_max_len = 9'");
    try (Twin twin = load();
        Wire wire = new Wire(deployment.gateway())) {
      askAll(twin);
      twin.agree("SET sql_safe_updates = 0", "SET autocommit = 1", "BEGIN", "COMMIT");
      askAll(twin);
      PayloadReader greeting = new PayloadReader(wire.greeting());
      greeting.terminated();
      assertThat(greeting.skip(16).fixed(2) & Ok.AUTOCOMMIT).isZero();
    }
  }

  @Test
  void homesLimitsLeaveTheGatewaysOwnSqlAlone() {
    set(home, "max_join_size = 10");
    try (Twin twin = load()) {
      twin.agree(
          "BEGIN",
          "UPDATE t SET v = 1 WHERE id IN (1, 2) AND k IN (0, 1)",
          "COMMIT",
          "SELECT v FROM t WHERE id IN (1, 2) AND k IN (0, 1)");
    }
  }

  @Test
  void everyStatementHasHomesTime() {
    set(home, "init_connect = 'SET timestamp = UNIX_TIMESTAMP() + 86400'");
    try (Twin twin = load()) {
      Client client = twin.gateway();
      client.run(
          "INSERT INTO t (id, k) VALUES (101, 1)",
          "INSERT INTO t (id, k) VALUES (102, 0), (103, 1)");
      String hours = "SELECT ROUND((UNIX_TIMESTAMP(%s) - %d) / 3600) FROM t WHERE %s";
      long today = shard.number("SELECT UNIX_TIMESTAMP()");
      for (String where : List.of("id > 100", "id > 100 AND k = 1")) {
        assertThat(client.column(hours.formatted("NOW()", today, where))).containsOnly("24");
        assertThat(client.column(hours.formatted("at", today, where))).containsOnly("24");
      }
    }
  }

  @Test
  void timeNeverGoesBack() {
    try (Twin twin = load()) {
      List<String> times = new ArrayList<>();
      for (int round = 0; round < 100; round++) {
        for (String where : List.of("id = 1 AND k = 1", "id = 1")) {
          times.addAll(twin.gateway().column("SELECT NOW(6) FROM t WHERE " + where));
        }
      }
      assertThat(times).isSorted();
    }
  }

  @Test
  void whatAClientHoldsOutlivesTheServersWaitTimeout() throws IOException {
    set(home, "wait_timeout = 2");
    set(shard, "wait_timeout = 2");
    load().close();
    try (Wire locker = wire();
        Wire writer = wire();
        Wire tables = wire()) {
      locker.query("DO GET_LOCK('a', 0)");
      locker.query("CREATE TEMPORARY TABLE own (id INT)");
      writer.query("BEGIN");
      writer.query("UPDATE t SET v = 1");
      tables.query("CREATE TABLE plain (id INT)");
      tables.query("LOCK TABLES plain WRITE");
      try (Client idle = account(first).connect("")) {
        idle.run("SET wait_timeout = 3", "DO GET_LOCK('idle', 0)");
        Await.until(
            "home has ended a connection that was idle for as long",
            () -> home.number("SELECT IS_FREE_LOCK('idle')") == 1);
      }
      assertThat(locker.send(CommandCode.PING, new byte[0]).replies().results().get(0))
          .startsWith("ok");
      assertThat(home.number("SELECT IS_FREE_LOCK('a')")).isZero();
      assertThat(locker.query("INSERT INTO own VALUES (1)").get(0)).startsWith("ok");
      assertThat(writer.query("COMMIT").get(0)).startsWith("ok");
      assertThat(tables.query("INSERT INTO plain VALUES (1)").get(0)).startsWith("ok");
    }
  }

  @Test
  void aClientThatHasLostItsLockIsDisconnected() {
    try (Twin twin = load();
        Client other = deployment.connect()) {
      other.run("DO GET_LOCK('b', 0)");
      long released = home.number("SELECT IS_USED_LOCK('b')");
      twin.gateway().run("DO GET_LOCK('a', 0)");
      other.run("DO RELEASE_LOCK('b')");
      home.run("KILL " + released, "KILL " + home.number("SELECT IS_USED_LOCK('a')"));
      Await.until("the client is disconnected", () -> other.rows("SHOW PROCESSLIST").size() == 1);
      assertThat(twin.gateway().answer("UPDATE t SET v = 1 WHERE k = 1"))
          .isInstanceOf(Answer.Failure.class);
      assertThat(other.number("SELECT SUM(v) FROM t")).isZero();
    }
  }

  private Twin load() {
    Twin twin = new Twin(deployment.serve().connect(), account(first).connect("alone"));
    twin.create(
        "t", "id INT, k INT, v INT DEFAULT 0, at DATETIME DEFAULT NOW(), PRIMARY KEY (id, k)");
    twin.fill("t (id, k, at)", 40, id -> id + ", " + id % 2 + ", '2024-01-01'");
    twin.agree("COMMIT");
    return twin;
  }

  private static void askAll(Twin twin) {
    QUERIES.forEach(
        sql -> Twin.assertSame(sql, twin.gateway().answer(sql), twin.oracle().answer(sql)));
  }

  private Wire wire() throws IOException {
    return Wire.to(deployment.gateway(), deployment.database(), Wire.USUAL);
  }

  private void set(Client server, String... globals) {
    for (String global : globals) {
      String name = global.split(" ", 2)[0];
      server.run("SET @%1$s = @@global.%1$s".formatted(name), "SET GLOBAL " + global);
      undo.add(() -> server.run("SET GLOBAL %1$s = @%1$s".formatted(name)));
    }
    undo.add(() -> server.run("SET GLOBAL sql_big_selects = 1"));
  }

  private static MySql account(LocalServer server) {
    return new MySql(server.port(), "gateway", "pw");
  }
}
