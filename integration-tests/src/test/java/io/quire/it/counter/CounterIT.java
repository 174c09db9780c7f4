package io.quire.it.counter;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The counter follows every kind of write, stays out of writers' way, and rests when they do. */
class CounterIT {
  private static final int ROWS = 4000;
  private static final String COUNT = "SELECT COUNT(*) FROM t";

  @AutoClose private static Deployment deployment;

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void serve() {
    deployment = new Deployment("counter", eightTables("t", "mod", "id", "count_by: [status]"));
    deployment.serve();
  }

  @BeforeEach
  void load() {
    twin.create(
        "t",
        """
        id BIGINT PRIMARY KEY, create_time DATETIME, status VARCHAR(8), v TINYINT NOT NULL,
        KEY (create_time, id)""");
    twin.fill("t", ROWS, i -> i + ", " + time(600L * i) + ", 'new', 0");
  }

  private void countsAgree() {
    twin.agree(
        COUNT,
        "SELECT COUNT(0), COUNT('x'), COUNT(v), COUNT(id) AS ids FROM t",
        "SELECT COUNT(status), COUNT(create_time), COUNT(NULL), COUNT(*) FROM t",
        COUNT + " WHERE status = 'paid'",
        COUNT + " WHERE status IS NULL",
        COUNT + " WHERE status = BINARY 'PAID'",
        COUNT + " WHERE id IN (1, 2, 5001)",
        "SELECT id FROM t ORDER BY create_time, id LIMIT 3000, 5");
  }

  @Test
  void countsOnlyRowsThatAreReallyAddedOrRemoved() {
    for (String write :
        new String[] {
          "INSERT IGNORE INTO t VALUES (1, NULL, 'paid', 1), (5001, NULL, 'paid', 1), (5001, NULL, '', 1)",
          "REPLACE INTO t VALUES (2, NULL, 'PAID', 1), (5002, NULL, NULL, 1), (5002, '2030-01-01', NULL, 2)",
          """
          INSERT INTO t VALUES (3, NULL, 'paid', 1), (4, NULL, 'new', 0), (5003, NULL, 'paid', 1)
          ON DUPLICATE KEY UPDATE status = VALUES(status), create_time = VALUES(create_time)""",
          "UPDATE t SET status = 'paid' WHERE id % 5 = 0",
          "UPDATE t SET status = 'PAID' WHERE id % 10 = 0",
          "UPDATE t SET v = 1 WHERE id % 3 = 0",
          "DELETE FROM t WHERE id % 17 = 0",
          "DELETE FROM t WHERE id < 0"
        }) {
      twin.agree(write);
      countsAgree();
    }
    shards.awaitFolding();
    countsAgree();
  }

  @Test
  void undoneWritesLeaveNoCount() {
    twin.failAlike(
        "INSERT INTO t VALUES (5000, NULL, '', 0), (5004, NULL, '', 0), (5008, NULL, '', NULL)");
    countsAgree();
    twin.agree(
        "BEGIN", "DELETE FROM t WHERE id < 100", "SAVEPOINT p", "DELETE FROM t WHERE id < 900");
    countsAgree();
    twin.agree("ROLLBACK TO p", "COMMIT");
    countsAgree();
    twin.agree("BEGIN", "DELETE FROM t", COUNT, "ROLLBACK");
    shards.awaitFolding();
    countsAgree();
  }

  @Test
  void countsWritesThatBypassTheGateway() {
    shards.onEachTable("DELETE FROM t_%d WHERE id < 50");
    shards.s1().run("INSERT INTO t_7 VALUES (5007, NULL, 'paid', 0)");
    twin.oracle()
        .run("DELETE FROM t WHERE id < 50", "INSERT INTO t VALUES (5007, NULL, 'paid', 0)");
    countsAgree();
  }

  @Test
  void startsAgainFromZeroAfterTruncate() {
    twin.agree("TRUNCATE TABLE t");
    countsAgree();
    twin.fill("t", ROWS - 100, i -> i + ", " + time(900L * scatter(i, 999)) + ", 'paid', 0");
    countsAgree();
    shards.awaitFolding();
    countsAgree();
    assertThat(shards.rowsReadBy(() -> twin.agree(COUNT))).isLessThanOrEqualTo(1000);
  }

  @Test
  void foldsWithinTenSecondsAndThenReadsUnder200RowsASecond() {
    Await.until("the deltas are folded", Duration.ofSeconds(10), shards::folded);

    long seconds = 5;
    String clock = "SELECT UNIX_TIMESTAMP()";
    long end = shards.s0().number(clock) + seconds + 1;
    long read =
        shards.rowsReadBy(
            () -> Await.until("some seconds pass", () -> shards.s0().number(clock) >= end));
    System.out.printf("Rows read by an idle gateway: %d a second%n", read / seconds);
    assertThat(read).isLessThan(200 * seconds);
  }

  @Test
  void anOpenTransactionHoldsUpNeitherWritersNorFolding() {
    try (Twin other = deployment.twin()) {
      other.agree("BEGIN", "INSERT INTO t VALUES (5000, '2024-01-01', 'new', 0)");
      twin.agree(
          "SET innodb_lock_wait_timeout = 1",
          "INSERT INTO t VALUES (5008, '2024-01-01', 'new', 0)");
      shards.awaitFolding();
      countsAgree();
      other.agree("INSERT INTO t VALUES (5016, '2024-01-01', 'new', 0)", "COMMIT");
    }
    countsAgree();
  }

  /** No two transactions share a row, so any deadlock or lock timeout would be the counter's. */
  @Test
  @LongRun
  void writersOfDifferentRowsNeverDeadlock() {
    try (Writers writers = new Writers(16, writer -> deployment.connect(), CounterIT::transact)) {
      String checksum = "CHECKSUM TABLE _quire_counts";
      for (int fold = 0; fold < 4; fold++) {
        long before = shards.s0().number(checksum);
        writers.awaitRounds(400);
        Await.until("a fold has run", () -> shards.s0().number(checksum) != before);
      }
      writers.finish();
      System.out.printf("Transactions of 16 writers without a deadlock: %,d%n", writers.rounds());
    }
    assertThat(twin.gateway().number(COUNT)).isEqualTo(shards.scan("t"));
    shards.awaitFolding();
    assertThat(twin.gateway().number(COUNT)).isEqualTo(shards.scan("t"));
  }

  private static void transact(Client client, int round) {
    long first = 10_000 + 16L * round + scatter(round, 8);
    long second = 10_008 + 16L * round + scatter(round + 1, 8);
    String insert = "INSERT INTO t VALUES (%d, %s, 'new', 0)";
    client.run(
        "BEGIN",
        insert.formatted(first, time(3600L * (round % 2))),
        insert.formatted(second, time(3600L * (1 - round % 2))),
        "UPDATE t SET status = 'paid', create_time = NULL WHERE id = " + first,
        "DELETE FROM t WHERE id = " + second,
        round % 7 == 0 ? "ROLLBACK" : "COMMIT");
  }
}
