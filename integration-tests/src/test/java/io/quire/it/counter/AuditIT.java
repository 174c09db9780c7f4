package io.quire.it.counter;

import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Plans;
import io.quire.it.rig.Shards;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Counters are held against their rows: in full after unexplained DDL, and slowly all the time. */
class AuditIT {
  private static final int ROWS = 9_000;
  private static final String COLUMNS =
      "(id INT PRIMARY KEY, create_time DATETIME, status VARCHAR(4), tenant INT, note INT, k INT NOT NULL DEFAULT 0, KEY (create_time, id), KEY (tenant, create_time, id))";
  private static final String COUNT = "SELECT COUNT(*) FROM t";
  private static final String WARNING = "t_0 is scanned until";
  private static final String REBUILT = "Rebuilt the counter of s0.t_0";
  private static final String EXCHANGE = "ALTER TABLE parted EXCHANGE PARTITION p0 WITH TABLE t_0";

  @AutoClose
  private final Deployment deployment =
      new Deployment(
          "audit",
          "t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1], count_by: [status, tenant], sort_by: [id], cache: true }");

  @AutoClose private final Shards shards = deployment.shards();
  private final Client shard = shards.s0();

  @Test
  void differencesAreFoundAndRepairedAndNothingElseIsOne() throws Exception {
    createTables();
    deployment.setMap(deployment.map() + "rank_rebuild: 200ms\n");
    deployment.command("install", "--rest", "0");
    try (Client client = deployment.withTimeouts("counterCheck=200").serve().connect()) {
      awaitCounted(client);
      aFlushCostsOnlyASample(client);
      otherRowsWithTheSameCountsKeepTheCounterButNotTheCache(client);
      asManyOtherRowsAreADifference(client);
    }
    try (Client client = deployment.withTimeouts("counterCheck=200,audit=10").serve().connect()) {
      awaitCounted(client);

      damage(
          client,
          "UPDATE _quire_counter_t_0 SET _quire_rows = _quire_rows + 1 WHERE _quire_kind = 100");
      damage(
          client,
          "UPDATE _quire_groups_t_0 SET status = 'void' WHERE tenant = 1 AND status = 'new'");
      damage(
          client,
          "INSERT INTO _quire_counter_t_0 (_quire_kind, _quire_id, _quire_rows, id, create_time, status, tenant) VALUES (128, 1, 1, 12345, '2001-01-01', 'new', 1)");
      aTruncateThatWaitedIsNoticed(client);
    }
  }

  /** Two tenants are large, and over a thousand are small. */
  private void createTables() {
    String perTable = shard.column("SELECT @@innodb_file_per_table").get(0);
    shard.run(
        "SET GLOBAL innodb_file_per_table = ON",
        "CREATE TABLE t_0 " + COLUMNS,
        "CREATE TABLE parted " + COLUMNS + " PARTITION BY HASH (id) PARTITIONS 1",
        "SET GLOBAL innodb_file_per_table = " + perTable);
    shards.s1().run("CREATE TABLE t_1 " + COLUMNS);
    List<String> statuses = List.of("'new'", "'NEW'", "'paid'", "NULL");
    shard.fill(
        "t_0",
        ROWS,
        i ->
            "%d, %s, %s, %d, 0, 0"
                .formatted(
                    i,
                    i % 500 == 0 ? "NULL" : time(300L * scatter(i, 9000)),
                    statuses.get(scatter(i, 4)),
                    i % 5 < 2 ? i % 5 : 2 + i % 1499));
    // By the statistics of an empty table, MySQL would read a whole index for a small range.
    shard.rows("ANALYZE TABLE t_0");
  }

  private void aFlushCostsOnlyASample(Client client) {
    // The watch must first have seen that this table was spared the DDL so far.
    long polls = shards.status("Com_execute_sql");
    Await.until("the watch probes again", () -> shards.status("Com_execute_sql") > polls + 3);
    // It probes in two rounds of ten. A FLUSH that began before a probe and ends after it looks
    // like DDL, so this one starts in a round that only reads the statement counters.
    Await.until("the watch has a quiet round", this::roundsPassWithoutProbes);
    long read =
        shards.rowsReadBy(
            () -> {
              shard.run("FLUSH TABLES t_0");
              assertThat(client.number(COUNT)).isEqualTo(ROWS);
              awaitCounted(client);
            });
    // On an overloaded machine the count may have scanned once, which a full comparison does for
    // each order.
    assertThat(read).isLessThan(2 * ROWS);
  }

  private boolean roundsPassWithoutProbes() {
    long probes = shards.status("Com_execute_sql");
    long rounds = shards.status("Com_show_status");
    long[] own = {0};
    // Each of these questions counts once on each server, as a round of the watch does.
    Await.until("rounds pass", () -> shards.status("Com_show_status") - rounds - 2 * ++own[0] >= 4);
    return shards.status("Com_execute_sql") == probes;
  }

  private void otherRowsWithTheSameCountsKeepTheCounterButNotTheCache(Client client) {
    client.run(
        "DELETE FROM t WHERE id % 97 = 0",
        "UPDATE t SET status = 'late', create_time = '2031-01-01' WHERE id % 89 = 0",
        "INSERT INTO t VALUES (-1, NULL, NULL, NULL, 0, 0), (900000, '2040-01-01', 'Paid', 1, 0, 0)");
    String noted = COUNT + " WHERE note = 1";
    assertThat(client.number(noted)).isZero();
    shard.run(
        "INSERT INTO parted SELECT id, create_time, status, tenant, id < 50, k FROM t_0", EXCHANGE);
    long expected = shard.number("SELECT COUNT(*) FROM t_0 WHERE note = 1");
    assertThat(client.number(noted)).isEqualTo(expected).isPositive();
    awaitCounted(client);
    assertThat(client.number(noted)).isEqualTo(expected);
    assertThat(deployment.process().log()).doesNotContain(WARNING);
  }

  private void asManyOtherRowsAreADifference(Client client) {
    shard.run("UPDATE parted SET create_time = '2002-02-02' WHERE id = 5001", EXCHANGE);
    answersEqualTheRows(client);
    awaitRebuilds(1);
    awaitCounted(client);
    answersEqualTheRows(client);
  }

  private void damage(Client client, String change) {
    int before = occurrences(REBUILT);
    assertThat(occurrences(WARNING)).as("false alarms").isLessThanOrEqualTo(before);
    shard.run(change);
    awaitRebuilds(before + 1);
    awaitCounted(client);
    answersEqualTheRows(client);
  }

  /** The server counts it when it begins, so the watch sees no new statement when it ends. */
  private void aTruncateThatWaitedIsNoticed(Client client) throws Exception {
    try (Shards other = deployment.shards()) {
      client.run("BEGIN");
      long rows = client.number(COUNT);
      CompletableFuture<?> truncate =
          CompletableFuture.runAsync(() -> other.s0().run("TRUNCATE t_0"));
      Await.until(
          "it waits for the reader",
          () -> shard.rows("SHOW PROCESSLIST").toString().contains("metadata lock, TRUNCATE"));
      assertThat(client.number(COUNT)).isEqualTo(rows);
      client.run("COMMIT");
      truncate.get();
      assertThat(client.number(COUNT)).isZero();
    }
  }

  private void awaitRebuilds(int rebuilds) {
    Await.until("the counter is rebuilt", () -> occurrences(REBUILT) == rebuilds);
    assertThat(deployment.process().log()).contains(WARNING, "does not agree with the rows");
  }

  private int occurrences(String text) {
    return (int) deployment.process().log().lines().filter(line -> line.contains(text)).count();
  }

  private static void awaitCounted(Client client) {
    Await.until("the counter is used", () -> Plans.scanned(client, COUNT) == 0);
  }

  private void answersEqualTheRows(Client client) {
    for (String query :
        List.of(
            "SELECT COUNT(*) FROM %s",
            "SELECT COUNT(*) FROM %s WHERE tenant = 1 AND status = 'new'",
            "SELECT COUNT(*) FROM %s WHERE create_time < '2010-01-01'",
            "SELECT id FROM %s ORDER BY create_time, id LIMIT 2000, 5")) {
      assertThat(client.rows(query.formatted("t")))
          .as(query)
          .isEqualTo(shard.rows(query.formatted("t_0")));
    }
  }
}
