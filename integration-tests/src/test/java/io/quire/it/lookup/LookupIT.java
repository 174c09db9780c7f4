package io.quire.it.lookup;

import static io.quire.it.lookup.LookupPlans.asked;
import static io.quire.it.lookup.LookupPlans.awaitAsked;
import static io.quire.it.rig.Deployment.eightTables;
import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** Statements by a lookup column go only to the tables that hold it, and answer as one MySQL. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class LookupIT {
  private static final String COLUMNS =
      """
      id BIGINT NOT NULL PRIMARY KEY, user_id INT NOT NULL, no VARCHAR(20), \
      code CHAR(8) COLLATE latin1_swedish_ci, day DATE, at DATETIME(3), raw VARBINARY(8), \
      batch INT(6) ZEROFILL, n INT NOT NULL DEFAULT 0, UNIQUE KEY (no), KEY (batch)""";
  private static final String BY_NO = "SELECT * FROM t WHERE no = 'no-5'";
  private static final int DUPLICATE = 1062;
  private static final int LOCK_TIMEOUT = 1205;

  @AutoClose
  private final Deployment deployment =
      new Deployment(
              "lookup",
              eightTables("t", "mod", "user_id", "lookup: [no, id, [code, day], at, raw, batch]"))
          .withoutTls()
          .withTimeouts("counterCheck=1000")
          .serve();

  @AutoClose private final Twin twin = deployment.twin();
  @AutoClose private final Shards shards = deployment.shards();
  private final Client client = twin.gateway();

  @BeforeEach
  void fill() {
    twin.create("t", COLUMNS);
    twin.fill(
        "t",
        200,
        i ->
            "%1$d, %1$d, 'no-%1$d', 'c%2$d', '2024-01-%3$02d', '2024-01-01 00:%2$02d:00.5', 'r%1$d', %4$d, 0"
                .formatted(i, i % 50, i % 4 + 1, i / 2));
    twin.agree(
        "INSERT INTO t (id, user_id, no, code, day) VALUES (-1, 3, 'Straße', 'é', '2024-01-01'), (-2, 4, NULL, NULL, NULL)");
    awaitIndex();
  }

  private void awaitIndex() {
    awaitAsked(client, BY_NO, 1);
  }

  @Test
  void equalValuesAreFoundHoweverTheyAreWritten() {
    for (String condition :
        List.of(
            "no = 'no-13'",
            "no = 'NO-13'",
            "no = 'no-13 '",
            "no = 'STRASSE'",
            "no = 'none'",
            "'no-13' = t.no AND n = 0",
            "no = 'no-13' AND n = 1",
            "no IN ('no-13', 'no-21', 'none')",
            "no = 'no-13' OR id = 21",
            "id = 13",
            "id = '13'",
            "id = 013",
            "id = -1",
            "id = 99999999999999999999",
            "code = 'E  x' AND day = '2024-01-01'",
            "code = 'E' AND day = '2024-01-01'",
            "code = 'c13' AND day = DATE '2024-01-02' AND user_id < 60 AND id = 13",
            "raw = 'r13'",
            "raw = X'723133'",
            "raw = 'R13'")) {
      agreeIn(1, "SELECT * FROM t WHERE " + condition + " ORDER BY id");
    }
    agreeIn(2, "SELECT * FROM t WHERE batch = 7 ORDER BY id DESC LIMIT 1, 5");
    agreeIn(2, "SELECT COUNT(*) FROM t WHERE batch = 7");
    agreeIn(2, "SELECT id FROM t WHERE code = 'C13' AND day IN ('2024-01-02', '2024-01-09')");
    agreeIn(4, "SELECT id FROM t WHERE at = '2024-01-01 00:13:00.500'");
    twin.agree(
        "SELECT SQL_CALC_FOUND_ROWS id FROM t WHERE batch IN (7, 9) ORDER BY id LIMIT 1",
        "SELECT FOUND_ROWS()",
        "SELECT batch, SUM(id) FROM t WHERE batch IN (7, 9) GROUP BY batch",
        "SELECT a.no, b.no FROM t a JOIN t b ON b.id = a.batch WHERE a.no = 'no-77'",
        "SELECT id, 1 / 0 FROM t WHERE no = 'no-13'",
        "SHOW WARNINGS");
    twin.failAlike("SELECT nothing FROM t WHERE no = 'none'");
  }

  @Test
  void otherComparisonsAskEveryTable() {
    for (String condition :
        List.of(
            "no <=> NULL",
            "no = 0",
            "no = 'no-13' OR n = 1",
            "no LIKE 'no-13'",
            "NOT no = 'no-13'",
            "no = BINARY 'no-13'",
            "id = 13.0",
            "id = '13x'",
            "code = 'c13'",
            "code = 'c13 ' AND day = '2024-01-02'")) {
      agreeIn(8, "SELECT id FROM t WHERE " + condition);
    }
  }

  private void agreeIn(int tables, String sql) {
    assertThat(asked(client, sql)).as(sql).isEqualTo(tables);
    twin.agree(sql);
  }

  @Test
  void aTableThatTheIndexDoesNotNameIsNotRead() {
    shards.s0().run("DELETE FROM _quire_lookup_t WHERE table_name = 't_1' AND value_hash >= 0");
    assertThat(client.column("SELECT id FROM t WHERE no IN ('no-1', 'no-2')")).containsExactly("2");
    assertThat(client.column("SELECT id FROM t WHERE no IN ('no-1', 'no-2') FOR UPDATE"))
        .containsExactly("2");
    assertThat(client.number("SELECT SUM(id) FROM t WHERE no IN ('no-1', 'no-2')")).isEqualTo(2);
    client.run(
        "DELETE FROM t WHERE no IN ('no-1', 'no-2')",
        "INSERT INTO t (id, user_id, no) VALUES (800, 2, 'no-1')",
        "INSERT INTO t (id, user_id, no) VALUES (801, 0, 'no-9')",
        "INSERT INTO t (id, user_id, no) VALUES (802, 7, 'no-17')");
    assertThat(shards.s0().column("SELECT id FROM t_1 WHERE no = 'no-1'")).containsExactly("1");

    deployment.command("recount", "--rest", "0");
    assertThat(client.column("SELECT id FROM t WHERE no = 'no-1' ORDER BY id"))
        .containsExactly("1", "800");
  }

  @Test
  void writesKeepTheIndexAndGoByIt() {
    agreeIn(1, "UPDATE t SET n = n + 1 WHERE no = 'no-13'");
    agreeIn(1, "UPDATE t SET n = n + 1 WHERE no = 'none'");
    agreeIn(1, "UPDATE t SET n = n + 1 WHERE id = 14 ORDER BY n LIMIT 1");
    agreeIn(2, "UPDATE t SET n = n + 1 WHERE batch = 9 AND n = 0");
    agreeIn(2, "DELETE FROM t WHERE id IN (20, 21, 500)");
    twin.agree(
        "UPDATE t SET no = 'new' WHERE no = 'no-30'",
        "UPDATE t SET no = NULL, id = 300 WHERE id = 31",
        "UPDATE t SET no = 'was null' WHERE id = -2",
        "UPDATE t SET n = 7 WHERE batch IN (40, 41) ORDER BY id LIMIT 3",
        "REPLACE INTO t (id, user_id, no) VALUES (32, 32, 'replaced')",
        "INSERT INTO t (id, user_id) VALUES (33, 33) ON DUPLICATE KEY UPDATE no = 'upserted'",
        "BEGIN",
        "INSERT INTO t (id, user_id, no) VALUES (400, 6, 'own')",
        "UPDATE t SET n = 5 WHERE no = 'own'",
        "SELECT * FROM t WHERE no = 'own'",
        "DELETE FROM t WHERE no = 'no-34'",
        "SELECT * FROM t WHERE no = 'no-34' FOR UPDATE",
        "ROLLBACK",
        "SELECT * FROM t WHERE no IN ('new', 'no-30', 'no-31', 'was null', 'replaced', 'upserted', 'own', 'no-34')",
        "SELECT * FROM t WHERE id IN (31, 300, 20)",
        "SELECT * FROM t",
        "DELETE FROM t");
    assertThat(shards.sum("SELECT COUNT(*) FROM _quire_lookup_t WHERE value_hash >= 0")).isZero();
  }

  @Test
  void directWritesShowAtOnce() {
    shards.s1().run("INSERT INTO t_6 (id, user_id, no) VALUES (900, 6, 'direct')");
    shards.s0().run("UPDATE t_2 SET no = 'renamed' WHERE id = 2", "DELETE FROM t_3 WHERE id = 3");
    twin.oracle()
        .run(
            "INSERT INTO t (id, user_id, no) VALUES (900, 6, 'direct')",
            "UPDATE t SET no = 'renamed' WHERE id = 2",
            "DELETE FROM t WHERE id = 3");
    agreeIn(2, "SELECT * FROM t WHERE no IN ('direct', 'renamed', 'no-2', 'no-3')");

    shards.s0().run("INSERT INTO t_1 (id, user_id, no) VALUES (901, 1, 'direct')");
    assertThat(client.column("SELECT id FROM t WHERE no = 'direct' ORDER BY id FOR UPDATE"))
        .containsExactly("900", "901");
  }

  @Test
  void aTransactionSeesItsSnapshotAndTheNewerRowsThatItWrites() {
    try (Twin other = deployment.twin()) {
      twin.agree("BEGIN", "UPDATE t SET n = 1 WHERE no = 'no-1'");
      other.agree("INSERT INTO t (id, user_id, no) VALUES (499, 4, 'before')");
      twin.agree("SELECT * FROM t WHERE no = 'before'");
      other.agree(
          "INSERT INTO t (id, user_id, no) VALUES (500, 6, 'after')",
          "UPDATE t SET no = 'gone' WHERE no = 'no-7'");
      twin.agree(
          "SELECT * FROM t WHERE no IN ('after', 'gone', 'no-7')",
          "SELECT * FROM t WHERE no IN ('after', 'gone', 'no-7') FOR SHARE",
          "UPDATE t SET n = 1 WHERE no = 'after'",
          "SELECT * FROM t WHERE no = 'after'",
          "COMMIT");
    }
  }

  @Test
  void locksKeepOutWhatMySqlKeepsOut() {
    try (Twin other = deployment.twin()) {
      other.agree("SET innodb_lock_wait_timeout = 1");
      twin.agree(
          "BEGIN",
          "SELECT * FROM t WHERE no = 'no-5' FOR UPDATE",
          "UPDATE t SET n = 1 WHERE id = 6");
      other.fill(
          "t",
          100,
          i -> "%1$d, %1$d, 'more-%1$d', NULL, NULL, NULL, NULL, NULL, 0".formatted(1000 + i));
      twin.agree("SELECT * FROM t WHERE no = 'absent' FOR UPDATE");
      assertWaits(other, "INSERT INTO t (id, user_id, no) VALUES (600, 7, 'absent')");
      twin.agree("INSERT INTO t (id, user_id, no) VALUES (601, 2, 'uncommitted')");
      assertWaits(other, "DELETE FROM t WHERE no = 'uncommitted'");
      twin.agree("COMMIT");
    }
  }

  @Test
  void aRowThatKeepsMovingIsAlwaysFoundOnce() throws Exception {
    int rounds = 40;
    CompletableFuture<Void> mover =
        CompletableFuture.runAsync(
            () -> {
              try (Client moving = deployment.connect()) {
                for (int round = 0; round < rounds; round++) {
                  moving.run("UPDATE t SET user_id = user_id + 3 WHERE no = 'no-5'");
                }
              }
            });
    int updates = 0;
    while (!mover.isDone()) {
      assertThat(client.column("SELECT id FROM t WHERE no = 'no-5'")).containsExactly("5");
      client.run("UPDATE t SET n = n + 1 WHERE id = 5");
      updates++;
    }
    mover.get();
    assertThat(client.rows("SELECT user_id, n FROM t WHERE id = 5"))
        .containsExactly(List.of(Integer.toString(5 + 3 * rounds), Integer.toString(updates)));
  }

  @Test
  void uniqueValuesAreCheckedThroughTheIndex() {
    for (int user = 0; user < 8; user++) {
      twin.failAlike("INSERT INTO t (id, user_id, no) VALUES (700, %d, 'NO-5')".formatted(user));
      twin.failAlike("INSERT INTO t (id, user_id, no) VALUES (2, %d, 'fresh')".formatted(user));
    }
    twin.failAlike("INSERT INTO t (id, user_id, no) VALUES (700, 1, 'twice'), (701, 2, 'twice')");
    twin.failAlike("UPDATE t SET no = 'strasse' WHERE id = 9");
    twin.agree(
        "INSERT INTO t (id, user_id, no) VALUES (702, 1, 'no-5') ON DUPLICATE KEY UPDATE n = 9",
        "REPLACE INTO t (id, user_id, no) VALUES (6, 1, 'no-7')",
        "SELECT * FROM t");
    try (Twin other = deployment.twin()) {
      other.agree("SET innodb_lock_wait_timeout = 1");
      twin.agree(
          "BEGIN",
          "INSERT INTO t (id, user_id, no) VALUES (703, 1, 'pending')",
          "DELETE FROM t WHERE id = 10");
      assertWaits(other, "INSERT INTO t (id, user_id, no) VALUES (704, 2, 'pending')");
      assertWaits(other, "INSERT INTO t (id, user_id, no) VALUES (704, 3, 'no-10')");
      twin.agree("ROLLBACK");
    }
  }

  @Test
  void racingWritersLeaveEachValueOnce() {
    List<CompletableFuture<Void>> writers =
        IntStream.range(0, 6)
            .mapToObj(
                user ->
                    CompletableFuture.runAsync(() -> race(user), task -> new Thread(task).start()))
            .toList();
    writers.forEach(CompletableFuture::join);
    assertThat(client.column("SELECT no FROM t WHERE id >= 1000"))
        .hasSize(40)
        .doesNotHaveDuplicates();
  }

  private void race(int user) {
    try (Client writer = deployment.connect()) {
      for (int value = 0; value < 40; value++) {
        String insert =
            "INSERT INTO t (id, user_id, no) VALUES (%d, %d, 'race-%d')"
                .formatted(1000 + 8 * value + user, user, value);
        if (writer.answer(insert) instanceof Answer.Failure failure) {
          assertThat(failure.code()).as(failure.message()).isEqualTo(DUPLICATE);
        }
      }
    }
  }

  private static void assertWaits(Twin twin, String sql) {
    assertThat(twin.oracle().failure(sql).code()).isEqualTo(LOCK_TIMEOUT);
    assertThat(twin.gateway().failure(sql).code()).isEqualTo(LOCK_TIMEOUT);
  }

  @Test
  void theIndexFollowsSchemaChanges() {
    for (String change :
        List.of(
            "ALTER TABLE t ADD note VARCHAR(20)",
            "ALTER TABLE t MODIFY no VARCHAR(20) COLLATE utf8mb4_bin",
            "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (user_id, id)")) {
      client.run(change);
      twin.oracle().run(change);
      twin.agree(BY_NO, "SELECT * FROM t WHERE no = 'NO-6'");
      awaitIndex();
      twin.agree(BY_NO, "SELECT * FROM t WHERE no IN ('NO-6', 'no-7 ')");
    }
    assertThat(client.failure("ALTER TABLE t DROP no").message()).contains("lookup");
    twin.agree("TRUNCATE t");
    assertThat(shards.sum("SELECT COUNT(*) FROM _quire_lookup_t WHERE value_hash >= 0")).isZero();
    twin.agree("INSERT INTO t (id, user_id, no) VALUES (1, 7, 'no-5')");
    awaitIndex();
    twin.agree(BY_NO, "DROP TABLE t");
    assertThat(shards.objects()).noneMatch(name -> name.contains("lookup"));
  }
}
