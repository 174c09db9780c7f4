package io.quire.it.counter;

import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.gateway.local.LocalServer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Plans;
import io.quire.it.rig.Program;
import io.quire.it.rig.Replication;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Counters on a source and on its replica, where rows arrive without firing triggers. */
@LongRun
class ReplicationIT {
  private static final String TABLES =
      "t: { method: mod, shard_key: id, count_by: [status], physical: [s0.t_0] }\n";
  private static final String CREATE =
      "CREATE TABLE t_0 (id INT PRIMARY KEY, status INT, create_time DATETIME, KEY (create_time, id))";
  private static final String COUNT = "SELECT COUNT(*) FROM t";
  private static final String QUICK = "counterCheck=200";

  @AutoClose private static LocalServer one;
  @AutoClose private static LocalServer other;
  @AutoClose private static Client source;
  @AutoClose private static Client replica;

  @BeforeAll
  static void replicate() {
    one = Replication.server("counted-source", 1);
    other = Replication.server("counted-replica", 2);
    source = MySql.of(one).connect("");
    replica = MySql.of(other).connect("");
    Replication.start(one, source, replica);
    replica.run("SET GLOBAL read_only = OFF");
  }

  @Test
  void aCounterIsBelievedOnlyWhereItsDeltasArriveWithTheRows() {
    // Home is elsewhere, so that nothing but the rows comes from the source.
    try (Deployment deployment =
        new Deployment("fed", TABLES.replace("s0.", "s1."), Servers.shared().first(), MySql.of(one))
            .withTimeouts(QUICK)) {
      deployment.setMap(
          deployment.map().replace(MySql.of(one).url("fed_1"), MySql.of(other).url("fed_1")));
      source.run("USE fed_1", CREATE);
      insert(source, 0, 3000);
      Replication.awaitApplied(source, replica);
      replica.run("USE fed_1");

      Program.Outcome refused = deployment.attempt("install");
      assertThat(refused.status()).isEqualTo(1);
      assertThat(refused.err()).contains("s1.t_0", "by replication");
      assertThat(replica.column("SHOW TABLES")).containsExactly("t_0");

      replica.run("STOP REPLICA");
      deployment.command("install");
      try (Client client = deployment.serve().connect()) {
        answersAreRight(client, replica, 0);

        insert(source, 3000, 1000);
        resume();
        answersAreRight(client, replica, 1);
        assertThat(client.number(COUNT)).isEqualTo(4000);
        Await.until("the log says why", () -> log(deployment).contains("by replication"));
        assertThat(deployment.command("check"))
            .contains("0 with a counter", "s1.t_0 is scanned: its server gets rows by replication");
      }
    }
  }

  @Test
  void writesThatAreNotLoggedAsRowsNeverStopTheReplica() {
    try (Deployment primary =
            new Deployment("unlogged", TABLES, MySql.of(one), MySql.of(one)).withTimeouts(QUICK);
        Deployment standby = new Deployment("standby", TABLES).withTimeouts(QUICK);
        Shards shards = primary.shards()) {
      standby.setMap(
          standby
              .map()
              .replace(
                  Servers.shared().first().url("standby_0"), MySql.of(other).url("unlogged_0")));
      Client direct = shards.s0();
      try (Client client = primary.serve().connect()) {
        client.run(CREATE.replace("t_0", "t"));
        insert(direct, 0, 1000);
        Replication.awaitApplied(source, replica);
        replica.run("USE unlogged_0", "SET GLOBAL super_read_only = ON");
        try (Client reader = standby.serve("--read-only").connect()) {
          direct.run("SET sql_log_bin = 0");
          insert(direct, 1000, 300);
          direct.run("DELETE FROM t_0 WHERE id < 10", "SET sql_log_bin = 1");
          direct.run("SET binlog_format = STATEMENT");
          insert(direct, 2000, 200);
          direct.run("UPDATE t_0 SET status = 1 WHERE id BETWEEN 500 AND 600");
          direct.run("SET binlog_format = MIXED");
          insert(direct, 3000, 100);
          shards.awaitFolding();
          bothAreRight(client, direct, reader, 0, 0);
          assertThat(client.number(COUNT) - reader.number(COUNT)).isEqualTo(290);
          assertThat(Shards.folded(replica)).as("nothing for it to fold once promoted").isTrue();

          direct.run("SET sql_log_bin = 0");
          insert(direct, 10_000, 10_000);
          direct.run("SET sql_log_bin = 1");
          Await.until("the log says why", () -> log(primary).contains("sql_log_bin = 0"));
          bothAreRight(client, direct, reader, 1, 1);

          assertThat(primary.command("recount")).contains("for this server only");
          insert(direct, 4000, 100);
          shards.awaitFolding();
          bothAreRight(client, direct, reader, 0, 1);

          client.run("TRUNCATE t");
          insert(direct, 0, 900);
          bothAreRight(client, direct, reader, 0, 0);

          filterOut("'unlogged%.\\_quire\\_counter\\_%'");
          insert(direct, 1000, 100);
          bothAreRight(client, direct, reader, 0, 1);
        }
      }
    }
  }

  @AfterEach
  void allowWrites() {
    replica.run("SET GLOBAL read_only = OFF");
  }

  private static void filterOut(String tables) {
    replica.run(
        "STOP REPLICA", "CHANGE REPLICATION FILTER REPLICATE_WILD_IGNORE_TABLE = (" + tables + ")");
    resume();
  }

  private static void resume() {
    replica.run("START REPLICA USER = '%s' PASSWORD = '%s'".formatted(one.user(), one.password()));
    Replication.awaitApplied(source, replica);
  }

  private static String log(Deployment deployment) {
    return deployment.process().log();
  }

  private static void insert(Client direct, int first, int rows) {
    direct.fill("t_0", rows, i -> first + i + ", " + i % 3 + ", " + time(60L * i));
  }

  private static void bothAreRight(
      Client client, Client direct, Client reader, int scannedAtSource, int scannedAtReplica) {
    Replication.awaitApplied(source, replica);
    answersAreRight(client, direct, scannedAtSource);
    answersAreRight(reader, replica, scannedAtReplica);
  }

  private static void answersAreRight(Client client, Client direct, int scanned) {
    Await.until(scanned + " tables are scanned", () -> Plans.scanned(client, COUNT) == scanned);
    for (String query :
        List.of(
            "SELECT COUNT(*) FROM %s",
            "SELECT COUNT(*) FROM %s WHERE status = 1",
            "SELECT COUNT(*) FROM %s WHERE create_time < " + time(9000),
            "SELECT id FROM %s ORDER BY create_time, id LIMIT 800, 20")) {
      assertThat(client.rows(query.formatted("t")))
          .as(query)
          .isEqualTo(direct.rows(query.formatted("t_0")));
    }
  }
}
