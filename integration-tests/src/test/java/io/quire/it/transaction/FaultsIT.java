package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * Stalled servers, failovers, idle clients, stopping, and deployments without XA. Odd ids lie on
 * shard s1.
 */
class FaultsIT {
  private static final String ALL = "SELECT v FROM t ORDER BY id";
  private static final String TABLE = "CREATE TABLE t (id INT PRIMARY KEY, v INT NOT NULL)";
  private static final String ROWS = "INSERT INTO t VALUES (0, 0), (1, 0), (2, 0), (3, 0)";

  @AutoClose private final Relay relay = new Relay(Servers.shared().second());

  @AutoClose
  private final Deployment deployment =
      new Deployment("faults", TransactionsIT.TABLES, Servers.shared().first(), relay.server());

  @Test
  void aStalledServerFailsOnlyWhatNeedsIt() {
    try (Client client = serve("");
        Client writing = deployment.connect();
        Client reading = deployment.connect()) {
      writing.run("BEGIN", "UPDATE t SET v = 1");
      reading.run("START TRANSACTION WITH CONSISTENT SNAPSHOT");
      relay.freeze();
      CompletableFuture<Answer.Failure> waiting =
          CompletableFuture.supplyAsync(
              () -> writing.failure("UPDATE t SET v = 2 WHERE id = 1"),
              task -> new Thread(task).start());
      client.run("INSERT INTO t VALUES (4, 0)");
      assertThat(waiting.join().message()).contains("s1");
      assertThat(client.failure(ALL).message()).contains("s1");
      assertThat(writing.failure("UPDATE t SET v = 2 WHERE id = 0").message())
          .contains("s1", "ROLLBACK");
      assertThat(writing.failure("COMMIT").message()).contains("s1");
      assertThat(reading.column("SELECT id FROM t WHERE id IN (0, 4)")).containsExactly("0");
      client.run("START TRANSACTION WITH CONSISTENT SNAPSHOT", "UPDATE t SET v = 3 WHERE id = 0");
      relay.restore();
      Await.until("the pool heals", () -> writing.answer(ALL) instanceof Answer.Rows);
      assertThat(client.failure(ALL).message()).contains("snapshot lacks s1");
      client.run("COMMIT");
      Await.until("the pool heals", () -> client.answer(ALL) instanceof Answer.Rows);
      assertThat(client.column(ALL)).containsExactly("3", "0", "0", "0", "0");
    }
  }

  @Test
  void connectionsLeaveAServerThatTurnsReadOnly() {
    MySql old = Servers.shared().second();
    MySql promoted = Servers.shared().oracle();
    try (Client demoted = old.connect("");
        Client primary = promoted.connect("");
        Account account = new Account(List.of(old, promoted), "ALL ON `faults%`.*")) {
      primary.run(
          "DROP DATABASE IF EXISTS faults_1",
          "CREATE DATABASE faults_1",
          "CREATE TABLE faults_1.t_1 (id INT PRIMARY KEY, v INT NOT NULL)",
          "INSERT INTO faults_1.t_1 VALUES (1, 9)");
      account.use(deployment, relay.server());
      deployment.setMap(deployment.map().replace("ids: shard", "ids: shard, counter: false"));
      try (Client client = deployment.serve().connect()) {
        client.run(TABLE, "INSERT INTO t VALUES (1, 0)");
        demoted.run("SET GLOBAL read_only = ON");
        assertThat(client.failure("UPDATE t SET v = 1 WHERE id = 1").code()).isEqualTo(1290);
        relay.leadTo(promoted);
        Await.until(
            "reads reach the new primary",
            () -> client.number("SELECT v FROM t WHERE id = 1") == 9);
        client.run("UPDATE t SET v = 10 WHERE id = 1");
        assertThat(primary.number("SELECT v FROM faults_1.t_1")).isEqualTo(10);
      } finally {
        demoted.run("SET GLOBAL read_only = OFF");
      }
    }
  }

  @Test
  void anIdleTransactionIsRolledBackAndCannotCommitTheRest() {
    try (Client idle = serve("limits: { idle_transaction_seconds: 1 }");
        Client other = deployment.connect()) {
      idle.run("BEGIN", "UPDATE t SET v = 1 WHERE SLEEP(0.6) = 0");
      other.run("UPDATE t SET v = v + 2 WHERE id = 3");
      assertThat(idle.failure("UPDATE t SET v = 3").message()).contains("idle_transaction_seconds");
      assertThat(idle.failure("COMMIT").code()).isEqualTo(1430);
      assertThat(idle.column(ALL)).containsExactly("0", "0", "0", "2");
    }
  }

  @Test
  void aServerThatChainsTransactionsLosesNoWrite() {
    try (Client server = Servers.shared().second().connect("")) {
      server.run("SET GLOBAL completion_type = CHAIN");
      try (Client client = serve("")) {
        for (int round = 1; round <= 20; round++) {
          client.run("BEGIN", "UPDATE t SET v = -1 WHERE id = 3", "ROLLBACK");
          client.run("UPDATE t SET v = v + 1 WHERE id = 1");
          assertThat(server.number("SELECT v FROM faults_1.t_1 WHERE id = 1")).isEqualTo(round);
        }
      } finally {
        server.run("SET GLOBAL completion_type = NO_CHAIN");
      }
    }
  }

  @Test
  void sigtermLetsTransactionsFinishUpToADeadline() {
    try (Client finishing = serve("limits: { shutdown_seconds: 6 }");
        Client lingering = deployment.connect();
        Client idle = deployment.connect();
        Shards shards = deployment.shards()) {
      finishing.run("BEGIN", "UPDATE t SET v = 1 WHERE id = 0");
      lingering.run("BEGIN", "UPDATE t SET v = 2 WHERE id IN (2, 3)");
      deployment.process().signal("TERM");
      Await.until("idle clients are let go", () -> idle.answer("DO 0") instanceof Answer.Failure);
      finishing.run("UPDATE t SET v = 1 WHERE id = 1", "COMMIT");
      finishing.failure("BEGIN");
      assertThatThrownBy(deployment::connect).hasMessageContaining("Cannot connect");
      deployment.process().outcome();
      assertThat(shards.s0().column("SELECT v FROM t_0 ORDER BY id FOR UPDATE"))
          .containsExactly("1", "0");
      assertThat(shards.s1().column("SELECT v FROM t_1 ORDER BY id FOR UPDATE"))
          .containsExactly("1", "0");
    }
  }

  @Test
  void writesAcrossServersAreRefusedWhereTheMapSaysSo() {
    deployment.setMap(deployment.map() + "cross_server_writes: refuse\n");
    refusesToSpan("cross_server_writes");
  }

  @Test
  void anAccountWithoutGlobalPrivilegesCannotSpanServersAndStillEndsDeadlocks() {
    try (Account account =
        new Account(
            List.of(Servers.shared().first(), Servers.shared().second()), "ALL ON `faults%`.*")) {
      account.use(deployment, Servers.shared().first());
      account.use(deployment, relay.server());
      refusesToSpan("XA_RECOVER_ADMIN");
      try (Client one = deployment.connect();
          Client other = deployment.connect()) {
        one.run("BEGIN", "SELECT v FROM t WHERE id = 0 FOR UPDATE");
        other.run("BEGIN", "SELECT v FROM t WHERE id = 1 FOR UPDATE");
        CompletableFuture<Answer> first =
            CompletableFuture.supplyAsync(
                () -> one.answer("SELECT v FROM t WHERE id = 1 FOR UPDATE"),
                task -> new Thread(task).start());
        assertThat(
                Stream.of(other.answer("SELECT v FROM t WHERE id = 0 FOR UPDATE"), first.join())
                    .map(answer -> answer instanceof Answer.Failure failure ? failure.code() : 0))
            .containsExactlyInAnyOrder(0, 1213);
      }
    }
  }

  @Test
  void uninstallEndsPreparedBranchesAndRemovesTheMarks() {
    try (Client client = serve("")) {
      client.run("BEGIN", "UPDATE t SET v = 1");
      relay.before(
          "XA COMMIT",
          () -> {
            deployment.kill();
            relay.cut();
          });
      client.failure("COMMIT");
    }
    try (Client second = Servers.shared().second().connect("")) {
      Await.until("the gateway's connections are gone", relay::isCut);
      assertThat(second.rows("XA RECOVER")).hasSize(1);
    }
    deployment.setMap(
        deployment
            .map()
            .replace(
                ":" + relay.server().port() + "/", ":" + Servers.shared().second().port() + "/"));
    deployment.command("uninstall");
    relay.restore();
    try (Shards shards = deployment.shards()) {
      assertThat(shards.s1().column("SELECT v FROM t_1")).containsExactly("1", "1");
      assertThat(shards.objects()).containsExactly("s0.t_0", "s1.t_1");
    }
  }

  private void refusesToSpan(String reason) {
    try (Client client = deployment.serve().connect();
        Shards shards = deployment.shards()) {
      long started = shards.status("Com_xa_start");
      client.run(
          TABLE, "INSERT INTO t VALUES (0, 0), (2, 0)", "INSERT INTO t VALUES (1, 0), (3, 0)");
      assertThat(client.failure("UPDATE t SET v = 1").message()).contains(reason, "s0", "s1");
      client.run("BEGIN", ALL, "UPDATE t SET v = 2 WHERE id = 1");
      assertThat(client.failure("UPDATE t SET v = 2 WHERE id = 0").code())
          .isEqualTo(Twin.NOT_SUPPORTED);
      client.run("COMMIT");
      assertThat(client.column(ALL)).containsExactly("0", "2", "0", "0");
      assertThat(shards.status("Com_xa_start")).isEqualTo(started);
      assertThat(shards.objects()).noneMatch(name -> name.contains("marks"));
    }
  }

  private Client serve(String moreKeys) {
    deployment.setMap(deployment.map() + moreKeys + "\n");
    Client client = deployment.serve().connect();
    client.run(TABLE, ROWS);
    return client;
  }

  /** An account with few rights on some servers. */
  private record Account(List<MySql> servers, String grant) implements AutoCloseable {
    Account {
      for (MySql server : servers) {
        try (Client root = server.connect("")) {
          root.run(
              "DROP USER IF EXISTS humble",
              "CREATE USER humble IDENTIFIED BY 'secret'",
              "GRANT " + grant + " TO humble");
        }
      }
    }

    void use(Deployment deployment, MySql server) {
      deployment.setMap(
          deployment
              .map()
              .replace(server.url(""), new MySql(server.port(), "humble", "secret").url("")));
    }

    @Override
    public void close() {
      for (MySql server : servers) {
        try (Client root = server.connect("")) {
          root.run("DROP USER humble");
        }
      }
    }
  }
}
