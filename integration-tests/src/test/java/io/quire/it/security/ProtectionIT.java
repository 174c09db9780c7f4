package io.quire.it.security;

import static io.quire.it.rig.Deployment.eightTables;
import static java.util.concurrent.CompletableFuture.supplyAsync;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A user's statement timeout, and the cap on each server's scans. */
class ProtectionIT {
  private static final int TIMED_OUT = 3024;
  private static final int TOO_MANY_SCANS = 1226;
  private static final int ROWS = 6_000;
  private static final String DEFINITION =
      "id BIGINT PRIMARY KEY, user_id INT NOT NULL, status INT NOT NULL, amount INT NOT NULL,"
          + " create_time DATETIME NOT NULL, KEY (create_time), KEY (user_id)";
  private static final String SCAN = "SELECT COUNT(*) FROM orders WHERE amount > 3";

  @AutoClose
  private static final Deployment SHOP =
      new Deployment(
          "protection",
          eightTables("orders", "mod", "user_id", "count_by: [status]")
              + "halves: { method: mod, shard_key: id, physical: [s0.halves_0, s1.halves_1] }\n");

  @AutoClose private static Shards shards;
  @AutoClose private static Twin twin;

  @BeforeAll
  static void load() {
    SHOP.setMap(
        SHOP.map().replace("users:\n", "users:\n  hasty: { password: x, statement_timeout: 2s }\n")
            + "listings: { sums: { query: SELECT SUM(n) AS n FROM halves } }\n"
            + "limits: { concurrent_scans: 1, scan_wait_seconds: 2, server_connections: 32 }\n");
    shards = SHOP.shards();
    twin = SHOP.serve().twin();
    twin.create("orders", DEFINITION);
    twin.fill(
        "orders",
        ROWS,
        i ->
            "%d, %d, %d, %d, '2024-01-01' + INTERVAL %1$d MINUTE"
                .formatted(i, i % 100, i % 3, i % 7));
    twin.create("halves", "id INT PRIMARY KEY, n INT NOT NULL");
    twin.agree("INSERT INTO halves VALUES (0, 0), (1, 0)");
    twin.gateway().run("REFRESH LISTING sums");
  }

  @Test
  void aTimeoutStopsEveryServerAndKeepsTheTransaction() {
    try (Client hasty = hasty()) {
      hasty.run("BEGIN", "INSERT INTO halves VALUES (2, 0), (3, 0)");

      assertThat(hasty.failure("SELECT COUNT(*) FROM orders WHERE SLEEP(amount + 50) = 0"))
          .isEqualTo(
              new Answer.Failure(
                  TIMED_OUT,
                  "HY000",
                  "Query execution was interrupted, maximum statement execution time exceeded"));
      assertThat(running("%SLEEP(amount%")).isZero();
      assertThat(hasty.rows("SHOW ERRORS").get(0).get(1)).isEqualTo("3024");

      assertThat(hasty.failure("UPDATE halves SET n = 1 + SLEEP(50 * (id = 3))").code())
          .isEqualTo(TIMED_OUT);
      hasty.run("COMMIT");
      assertThat(hasty.column("SELECT n FROM halves ORDER BY id"))
          .containsExactly("0", "0", "0", "0");
      hasty.run("DELETE FROM halves WHERE id > 1");
    }
  }

  @Test
  void aTimeoutCoversPreparedAndGatheredStatementsAndOnlyItsUser() {
    CompletableFuture<Answer> patient = send("SELECT SLEEP(2.5), id FROM halves WHERE id = 0");
    try (Client hasty = hasty(Client.BINARY)) {
      // The shards are done at once, and home has 36 million pairs to go through.
      String slow =
          "SELECT MAX(SHA2(REPEAT(CONCAT(a.id, b.id), 99), 512)) FROM orders a JOIN orders b";

      assertThat(hasty.failure(slow).code()).isEqualTo(TIMED_OUT);
      assertThat(running("%SHA2(REPEAT%")).isZero();
      assertThat(hasty.number("SELECT COUNT(*) FROM orders")).isEqualTo(ROWS);
    }
    assertThat(patient.join()).isInstanceOf(Answer.Rows.class);
  }

  @Test
  void aRefreshIsAScanAndCanTimeOut() {
    whileScanning(
        () -> {
          assertThat(twin.gateway().failure("REFRESH LISTING sums").code())
              .isEqualTo(TOO_MANY_SCANS);
          assertThat(twin.gateway().number("SELECT * FROM sums")).isZero();
        });
    shards.home().run("BEGIN", "SELECT * FROM sums LOCK IN SHARE MODE");
    try (Client hasty = hasty()) {
      assertThat(hasty.failure("REFRESH LISTING sums").code()).isEqualTo(TIMED_OUT);
      assertThat(running("INSERT INTO `sums`%")).isZero();
      assertThat(hasty.rows("SHOW QUIRE LISTINGS").get(0).get(6)).contains("interrupted");
      assertThat(hasty.number("SELECT * FROM sums")).isZero();
    } finally {
      shards.home().run("ROLLBACK");
    }
  }

  @Test
  void shortReadsAndWritesPassAServerThatIsFullOfScans() {
    whileScanning(
        () ->
            twin.agree(
                "SELECT COUNT(*) FROM orders",
                "SELECT COUNT(0) FROM orders WHERE status = 1 AND create_time > '2024-01-02 03:04:05'",
                "SELECT status, COUNT(*) FROM orders GROUP BY status",
                "SELECT * FROM orders WHERE amount = 2 ORDER BY create_time DESC LIMIT 200, 20",
                "SELECT * FROM orders ORDER BY create_time LIMIT 5000, 20",
                "SELECT SQL_CALC_FOUND_ROWS * FROM orders ORDER BY create_time LIMIT 20",
                "SELECT * FROM orders WHERE id = 77 OR id IN (78, 79)",
                "SELECT SUM(amount) FROM orders WHERE user_id = 7",
                "SELECT b.id FROM orders a JOIN orders b ON b.id = a.user_id WHERE a.id = 77",
                "SELECT b.id FROM orders a JOIN orders b ON b.id = a.user_id WHERE a.id = -1",
                "UPDATE orders SET amount = amount WHERE amount = 9"));
  }

  @Test
  void everyKindOfScanIsRefusedAfterItsWait() {
    whileScanning(
        () ->
            Stream.of(
                    SCAN,
                    "SELECT id FROM orders",
                    "SELECT id FROM orders ORDER BY amount, id LIMIT 5",
                    "SELECT id FROM orders WHERE amount > 0 ORDER BY create_time LIMIT 4000, 5",
                    "SELECT amount, AVG(id) FROM orders GROUP BY amount",
                    "EXPLAIN ANALYZE " + SCAN,
                    "SELECT id, create_time FROM orders UNION ALL SELECT id, create_time FROM orders"
                        + " ORDER BY create_time LIMIT 9000, 5")
                .map(ProtectionIT::send)
                .toList()
                .forEach(
                    reply ->
                        assertThat(reply.join())
                            .isInstanceOfSatisfying(
                                Answer.Failure.class,
                                failure -> {
                                  assertThat(failure.code()).isEqualTo(TOO_MANY_SCANS);
                                  assertThat(failure.message()).contains("limits.concurrent_scans");
                                })));
    twin.agree(SCAN);
  }

  @Test
  void aCountWithoutItsCounterIsAScan() {
    shards.s1().run("UPDATE _quire_counters SET format_version = format_version + 50");
    try {
      whileScanning(
          () ->
              assertThat(twin.gateway().failure("SELECT COUNT(*) FROM orders").code())
                  .isEqualTo(TOO_MANY_SCANS));
    } finally {
      shards.s1().run("UPDATE _quire_counters SET format_version = format_version - 50");
    }
  }

  @Test
  void scansTakeTurnsAndAllGetTheirAnswer() {
    List<String> queries =
        List.of(
            SCAN,
            "SELECT amount, COUNT(*) FROM orders GROUP BY amount",
            "SELECT SQL_CALC_FOUND_ROWS id FROM orders WHERE amount > 1 ORDER BY create_time LIMIT 3",
            "SELECT SUM(n + SLEEP(0.05)) FROM halves",
            "SELECT SUM(n + SLEEP(0.05)) FROM halves");
    queries.forEach(twin::agree);
    List<CompletableFuture<Answer>> replies = queries.stream().map(ProtectionIT::send).toList();
    while (!replies.stream().allMatch(CompletableFuture::isDone)) {
      assertThat(shards.s1().number(runningSql("%SLEEP(0.05)%"))).isLessThanOrEqualTo(1);
    }
    for (int i = 0; i < queries.size(); i++) {
      Twin.assertSame(queries.get(i), replies.get(i).join(), twin.oracle().answer(queries.get(i)));
    }
  }

  @Test
  void onlySomeTransactionsMayWaitWithTheirConnections() {
    whileScanning(
        () -> {
          List<Client> clients = Stream.generate(SHOP::connect).limit(10).toList();
          clients.forEach(each -> each.run("BEGIN", "SELECT * FROM halves WHERE id = 0"));
          List<String> messages =
              clients.stream()
                  .map(
                      each ->
                          supplyAsync(() -> each.failure(SCAN), task -> new Thread(task).start()))
                  .toList()
                  .stream()
                  .map(reply -> reply.join().message())
                  .toList();

          assertThat(messages)
              .filteredOn(each -> each.contains("waiting for a turn already"))
              .hasSize(2);
          clients.forEach(each -> each.run("SELECT * FROM halves WHERE id = 1", "COMMIT"));
          clients.forEach(Client::close);
        });
  }

  /** Runs something while a scan has the only turn on both servers, held up by a row lock. */
  private static void whileScanning(Runnable action) {
    CompletableFuture<Answer> scan;
    shards.s1().run("BEGIN", "SELECT * FROM halves_1 FOR UPDATE");
    try {
      scan = send("SELECT id FROM halves WHERE n = 0 LOCK IN SHARE MODE");
      Await.until("the scan runs", () -> running("%halves_1%SHARE MODE%") == 1);
      action.run();
    } finally {
      shards.s1().run("COMMIT");
    }
    assertThat(scan.join()).isInstanceOf(Answer.Rows.class);
  }

  private static CompletableFuture<Answer> send(String sql) {
    return supplyAsync(
        () -> {
          try (Client client = SHOP.connect()) {
            return client.answer(sql);
          }
        },
        task -> new Thread(task).start());
  }

  private static long running(String pattern) {
    return shards.sum(runningSql(pattern));
  }

  private static String runningSql(String pattern) {
    return "SELECT COUNT(*) FROM information_schema.processlist WHERE id <> CONNECTION_ID() AND info LIKE '%s'"
        .formatted(pattern);
  }

  private static Client hasty(String... options) {
    return new MySql(SHOP.gateway().port(), "hasty", "x").connect(SHOP.database(), options);
  }
}
