package io.quire.it.counter;

import static io.quire.it.rig.Deployment.eightTables;
import static io.quire.it.rig.Samples.scatter;
import static io.quire.it.rig.Samples.time;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.AutumnZone;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.LongRun;
import io.quire.it.rig.Plans;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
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
    deployment =
        new Deployment(
                "counter",
                eightTables("t", "mod", "id", "count_by: [status]")
                    + "u: { method: mod, shard_key: id, count_by: [tag], physical: [s0.u_0] }\n")
            .withoutTls();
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

  @Test
  void aLockedTableStopsNoOtherTablesWritesCountsOrFolding() {
    twin.create("u", "id INT PRIMARY KEY, tag CHAR(1)");
    try (Shards restore = deployment.shards()) {
      restore.s0().run("LOCK TABLES t_1 WRITE", "INSERT INTO t_1 VALUES (5001, NULL, 'new', 0)");
      twin.fill("u", 3000, i -> i + ", 'a'");
      twin.agree("INSERT INTO t VALUES (5000, NULL, 'new', 0)", "SELECT COUNT(*) FROM u");
      Await.until("the other tables are folded", () -> deltas("u_0") + deltas("t_0") == 0);
      assertThat(Plans.scanned(twin.gateway(), "SELECT COUNT(*) FROM u")).isZero();
      twin.agree("SELECT COUNT(*) FROM u", "SELECT id FROM u ORDER BY id LIMIT 2500, 3");
    }
    twin.oracle().run("INSERT INTO t VALUES (5001, NULL, 'new', 0)");
    countsAgree();
  }

  @Test
  void aLargeOpenInsertCostsOthersCountsNoMoreThanAScan() {
    twin.create(
        "u",
        "id INT PRIMARY KEY, tag CHAR(1), create_time DATETIME, note CHAR(40), KEY (create_time, id)");
    twin.agree("INSERT INTO u VALUES (-1, 'a', '2024-01-01', '')");
    try (Shards bulk = deployment.shards()) {
      bulk.s0().run("BEGIN");
      bulk.s0().fill("u_0", 100_000, i -> i + ", 'a', '2024-01-01', 'a note of a usual length'");
      String count = "SELECT COUNT(*) FROM u";
      assertThat(Plans.scanned(twin.gateway(), count)).isZero();
      long counted = leastPagesReadBy(() -> twin.agree(count));
      long scanned = leastPagesReadBy(() -> twin.agree(count + " WHERE note <> 'x'"));
      assertThat(counted).isLessThanOrEqualTo(scanned);
      // Leaves less for later tests to wait for than a rollback would.
      bulk.s0().run("COMMIT");
    }
    twin.agree("DROP TABLE u");
  }

  /** Background jobs read pages too, but not during every try. */
  private long leastPagesReadBy(Runnable action) {
    String pages = "SHOW GLOBAL STATUS LIKE 'Innodb_buffer_pool_read_requests'";
    long least = Long.MAX_VALUE;
    for (int attempt = 0; attempt < 10; attempt++) {
      long before = shards.s0().number(pages);
      action.run();
      least = Math.min(least, shards.s0().number(pages) - before);
    }
    return least;
  }

  /**
   * InnoDB keeps a lock on the gap where the undone deltas were, as it does in the table itself.
   */
  @Test
  void aPartlyUndoneTransactionStopsOnlyWritersOfItsOwnKindOfDelta() {
    String insert = "INSERT INTO t_0 VALUES (%d, %s, 'new', 0)";
    String kind = "SELECT CONNECTION_ID() % 16";
    shards.s0().run(insert.formatted(9000, time(9_000_000)));
    try (Shards open = deployment.shards()) {
      open.s0().run("BEGIN", "SAVEPOINT p", insert.formatted(5000, time(1)), "ROLLBACK TO p");
      open.s0().failure(insert.formatted(5008, time(1)) + ", (5016, NULL, '', NULL)");
      Set<Long> kinds = new HashSet<>(Set.of(open.s0().number(kind)));
      while (kinds.size() < 16) {
        try (Client other = Servers.shared().first().connect("counter_0")) {
          if (kinds.add(other.number(kind))) {
            other.run(
                "SET innodb_lock_wait_timeout = 1",
                insert.formatted(9000 + 8 * kinds.size(), time(9_000_001)));
          }
        }
      }
    }
    assertThat(twin.gateway().number(COUNT)).isEqualTo(ROWS + 16);
  }

  @Test
  void anUpdateWritesDeltasOnlyIfItChangesTheStoredBytesOfACopiedColumn() {
    shards.awaitFolding();
    Client direct = shards.s0();
    direct.run("BEGIN", "UPDATE t_0 SET v = 1, status = 'new', create_time = create_time");
    assertThat(deltas("t_0")).isZero();
    direct.run("UPDATE t_0 SET status = 'NEW' WHERE id = 8");
    assertThat(deltas("t_0")).isEqualTo(2);
    direct.run("ROLLBACK");
  }

  @Test
  void aTimestampKeepsItsInstantInAnHourThatRepeats() {
    twin.create(
        "u",
        "id INT PRIMARY KEY, tag CHAR(1), create_time TIMESTAMP NOT NULL DEFAULT NOW(), KEY (create_time)");
    AutumnZone.addTo(Servers.shared().first());
    long winter = AutumnZone.CLOCKS_GO_BACK + 600;
    long summer = winter - 3600;
    Client direct = shards.s0();
    direct.run(
        "SET time_zone = '%s', timestamp = %d".formatted(AutumnZone.NAME, winter),
        "BEGIN",
        "INSERT INTO u_0 (id) VALUES (1)",
        "SET timestamp = " + summer,
        "UPDATE u_0 SET create_time = DEFAULT");
    assertThat(
            direct.column(
                "SELECT _quire_rows * UNIX_TIMESTAMP(create_time) FROM _quire_counter_u_0 WHERE _quire_kind >= 128 AND _quire_id > 0 ORDER BY _quire_id"))
        .containsExactly("" + winter, "-" + winter, "" + summer);
    direct.run("ROLLBACK");
  }

  @Test
  void noValueFailsAWriteOrAddsAWarning() {
    twin.create(
        "u", "id TINYINT PRIMARY KEY, tag VARCHAR(1) CHARSET latin1, create_time DATE NOT NULL");
    String[] writes = {
      "SET sql_mode = 'ALLOW_INVALID_DATES'",
      "INSERT INTO %s VALUES (1, NULL, '2024-02-31'), (2, '', 0), (3, 'é', '2024-00-00')",
      "SET sql_mode = 'TRADITIONAL'",
      "UPDATE %s SET tag = 'b'",
      "DELETE FROM %s",
      "ALTER TABLE %s MODIFY id BIGINT, MODIFY tag TEXT CHARSET utf8mb4, MODIFY create_time DATETIME(6)",
      "INSERT INTO %s VALUES (1 << 40, REPEAT('😀', 999), NULL), (4, 'long', '2024-01-01 01:02:03.4')",
      "UPDATE %s SET id = id + 1000, tag = CONCAT(tag, '😀') WHERE id = 4"
    };
    for (String write : writes) {
      shards.s0().run(write.replace("%s", "u_0"));
      assertThat(shards.s0().rows("SHOW WARNINGS"))
          .as(write)
          .allMatch(warning -> write.startsWith("SET"));
      twin.oracle().run(write.replace("%s", "u"));
    }
    assertThat(shards.s0().number("SELECT COUNT(*) FROM u_0")).isEqualTo(2);
    twin.agree("SELECT COUNT(*) FROM u", "SELECT COUNT(*) FROM u WHERE id > 1000");
  }

  private long deltas(String table) {
    return shards
        .s0()
        .number(
            "SELECT COUNT(*) FROM _quire_counter_%s WHERE _quire_kind >= 128 AND _quire_id > 0"
                .formatted(table));
  }

  /** No two transactions share a row, so any deadlock or lock timeout would be the counter's. */
  @Test
  @LongRun
  void writersOfDifferentRowsNeverDeadlock() {
    try (Writers writers = new Writers(16, writer -> deployment.connect(), CounterIT::transact)) {
      String foldedRows = "SELECT _quire_rows FROM _quire_counter_t_0 WHERE _quire_kind = 100";
      for (int fold = 0; fold < 4; fold++) {
        long before = shards.s0().number(foldedRows);
        writers.awaitRounds(400);
        Await.until("a fold has run", () -> shards.s0().number(foldedRows) != before);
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
