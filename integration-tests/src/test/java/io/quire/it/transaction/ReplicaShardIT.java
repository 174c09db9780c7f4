package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Relay;
import io.quire.it.rig.Replication;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Twin;
import java.io.IOException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Shard {@code s1} is on a server with a real replica, which lags when it is read or promoted. */
class ReplicaShardIT {
  private static final String TOTAL = "SELECT SUM(n) FROM t";
  private static final String DECIDE = "COMMIT AND NO CHAIN";
  private static final String TABLES =
      "t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }";

  @AutoClose private static LocalServer primary;
  @AutoClose private static LocalServer standby;
  @AutoClose private static Client source;
  @AutoClose private static Client replica;

  @BeforeAll
  static void replicate() {
    primary = Replication.server("shard-source", 11);
    standby = Replication.server("shard-replica", 12);
    source = MySql.of(primary).connect("");
    replica = MySql.of(standby).connect("");
    Replication.start(primary, source, replica);
  }

  @AfterEach
  void follow() {
    replica.run("STOP REPLICA");
    Replication.resume(primary, replica);
  }

  @Test
  void aReadOnlyGatewayGetsWholeCommitsOrATimeout() {
    MySql account = account("lagging", "");
    try (Deployment writer = new Deployment("lagging", TABLES, Servers.shared().first(), account);
        Deployment reader = writer.sibling();
        Twin twin = fill(writer)) {
      reader.setMap(reader.map().replace(":" + primary.port() + "/", ":" + standby.port() + "/"));
      try (Client client = reader.serve("--read-only").connect()) {
        replica.run("STOP REPLICA IO_THREAD", "SET GLOBAL read_only = OFF");
        twin.agree("UPDATE t SET n = n + IF(id = 0, 5, -5)");
        assertThat(client.failure(TOTAL).code()).isEqualTo(1205);
        follow();
        Twin.assertSame(TOTAL, client.answer(TOTAL), twin.oracle().answer(TOTAL));
        assertThat(reader.process().log()).doesNotContain("lost commits");
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"", ", REPLICATION CLIENT"})
  void aCommitInThePromotedServersBacklogIsNotRolledBack(String grant) throws IOException {
    String name = "backlog" + grant.length();
    try (Relay address = new Relay(account(name, grant));
        Deployment gateway =
            new Deployment(name, TABLES, Servers.shared().first(), address.server());
        Twin twin = fill(gateway)) {
      transferWithoutCommit(twin);
      replica.run("STOP REPLICA SQL_THREAD");
      address.after(DECIDE, () -> promote(address));
      assertThat(twin.gateway().failure("COMMIT").code()).isEqualTo(1180);
      twin.oracle().run("COMMIT");
      assertThat(twin.gateway().failure("SELECT n FROM t WHERE id = 0").code()).isEqualTo(1205);
      twin.agree("SELECT n FROM t WHERE id = 2");
      replica.run("START REPLICA SQL_THREAD");
      Await.until(
          "the commit ends",
          () -> twin.gateway().answer(TOTAL + " FOR UPDATE") instanceof Answer.Rows);
      Replication.awaitApplied(source, replica);
      twin.agree("SELECT * FROM t");
      assertThat(gateway.process().log()).doesNotContain("lost commits", "Rolled back");
    }
  }

  @Test
  void aCommitThatThePromotedServerNeverGotIsRolledBackOnceTheAccountMayAsk() throws IOException {
    try (Relay address = new Relay(account("undecided", ""));
        Deployment gateway =
            new Deployment("undecided", TABLES, Servers.shared().first(), address.server());
        Twin twin = fill(gateway)) {
      transferWithoutCommit(twin);
      address.before(
          DECIDE,
          () -> {
            address.cut();
            new Thread(() -> promoteOnceIdle(address)).start();
          });
      assertThat(twin.gateway().failure("COMMIT").code()).isEqualTo(1180);
      twin.oracle().run("ROLLBACK");
      Await.until(
          "the log names the grant", () -> gateway.process().log().contains("REPLICATION CLIENT"));
      replica.run("GRANT REPLICATION CLIENT ON *.* TO undecided");
      Await.until("the branch ends", () -> gateway.process().log().contains("Rolled back"));
      twin.agree("SELECT * FROM t");
    }
  }

  private static MySql account(String name, String moreGrants) {
    source.run(
        "CREATE USER " + name + " IDENTIFIED BY 'pw'",
        "GRANT ALL ON " + name + "_1.* TO " + name,
        "GRANT XA_RECOVER_ADMIN" + moreGrants + " ON *.* TO " + name,
        "SET GLOBAL log_bin_trust_function_creators = ON");
    return new MySql(primary.port(), name, "pw");
  }

  private static Twin fill(Deployment gateway) {
    Twin twin = gateway.serve().twin();
    twin.create("t", "id INT PRIMARY KEY, n INT");
    twin.agree("INSERT INTO t VALUES (0, 100), (1, 100)");
    Replication.awaitApplied(source, replica);
    return twin;
  }

  /** The decider is the server on which it starts. */
  private static void transferWithoutCommit(Twin twin) {
    twin.agree(
        "INSERT INTO t VALUES (2, 0)",
        "BEGIN",
        "UPDATE t SET n = n - 5 WHERE id = 1",
        "UPDATE t SET n = n + 5 WHERE id = 0");
  }

  private static void promoteOnceIdle(Relay address) {
    Await.until(
        "the commit is rolled back",
        () ->
            source.number(
                    "SELECT COUNT(*) FROM information_schema.innodb_trx WHERE trx_rows_modified > 0")
                == 0);
    Replication.awaitApplied(source, replica);
    promote(address);
  }

  private static void promote(Relay address) {
    address.cut();
    String executed = source.column("SELECT @@gtid_executed").get(0);
    Await.until(
        "the replica has received everything",
        () ->
            replica.number(
                    "SELECT GTID_SUBSET('%s', CONCAT_WS(',', received_transaction_set, @@gtid_executed)) FROM performance_schema.replication_connection_status"
                        .formatted(executed))
                == 1);
    replica.run("STOP REPLICA IO_THREAD", "SET GLOBAL read_only = OFF");
    address.leadTo(MySql.of(standby));
    address.restore();
  }
}
