package io.quire.it.transaction;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.MySql;
import io.quire.it.rig.Servers;
import io.quire.it.rig.Twin;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Statements that open a transaction's snapshot, or leave it unopened, without looking like it. */
class SnapshotStartIT {
  private static final String WRITE = "UPDATE plain SET n = 5 WHERE id = 3";
  private static final String TEMPORARY = "CREATE TEMPORARY TABLE own (id INT)";
  private static final String READ_COMMITTED =
      "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";

  private static final String WAITS = "SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'";

  @AutoClose private static Deployment deployment;
  @AutoClose private Twin twin;
  @AutoClose private Twin other;

  @BeforeAll
  static void deploy() {
    deployment =
        new Deployment(
                "snapshot_start",
                """
                t: { method: mod, shard_key: id, physical: [s0.t_0, s1.t_1] }
                days: { method: mod, shard_key: id, physical: [s0.days_0, s1.days_1] }
                """)
            .serve();
    try (Twin twin = deployment.twin()) {
      for (String table : List.of("t", "plain", "audited")) {
        twin.create(table, "id INT PRIMARY KEY, n INT");
        twin.fill(table, 4, i -> i + ", 0");
      }
      twin.agree(
          "CREATE TRIGGER looks AFTER INSERT ON audited FOR EACH ROW BEGIN DECLARE x INT;"
              + " SELECT n INTO x FROM plain WHERE id = 0; END");
    }
  }

  @BeforeEach
  void connect() {
    twin = deployment.twin();
    other = deployment.twin();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SHOW TABLES LIKE 'plain'",
        "SHOW COLUMNS FROM plain",
        "DESCRIBE t",
        "EXPLAIN t",
        "SHOW COLUMNS FROM own",
        "SHOW CREATE TABLE plain",
        "SELECT table_name FROM information_schema.tables WHERE table_name = 'audited'"
            + " AND table_schema = DATABASE()",
        "SELECT * FROM plain WHERE id = 3 AND (id, 0) IN (TABLE audited) FOR UPDATE",
        "UPDATE t JOIN audited USING (id) SET t.n = 5 WHERE t.id = 2",
        "WITH c AS (SELECT 1) SELECT * FROM c",
        "SELECT * FROM JSON_TABLE('[1]', '$[*]' COLUMNS (x INT PATH '$')) AS j",
        "SET @n = (SELECT n FROM t WHERE id = 3)",
        "DO (SELECT n FROM t WHERE id = 3)",
        "INSERT INTO audited VALUES (9, 0)",
        "INSERT INTO audited VALUES (1, 0) ON DUPLICATE KEY UPDATE n = n + 1"
      })
  void afterAWriteTheSnapshotOpensWhenMySqlOpensIt(String statement) {
    twin.agree(TEMPORARY, "BEGIN", WRITE, statement);
    agreeWhileOthersCommit();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT ABS(-1); SAVEPOINT a; " + WRITE + "; SELECT * FROM t; ROLLBACK TO a",
        "SELECT ABS(-1); UPDATE t SET n = 5 WHERE id = 3; SAVEPOINT a; "
            + WRITE
            + "; SELECT * FROM t; ROLLBACK TO a"
      })
  void aSavepointKeepsAllSnapshotsOrNone(String start) {
    twin.agree("BEGIN");
    twin.agree(start.split("; "));
    agreeWhileOthersCommit();
  }

  @ParameterizedTest
  @ValueSource(strings = {"SELECT * FROM missing", "SELECT missing FROM t"})
  void aQueryThatCannotRunOpensNoSnapshot(String query) {
    twin.agree("BEGIN");
    twin.failAlike(query);
    agreeWhileOthersCommit();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "t; SELECT t.id FROM t JOIN audited USING (id) WHERE t.id = 2 FOR UPDATE OF t",
        "t; SELECT id FROM t AS a WHERE id = 2 AND id IN (SELECT id FROM audited) FOR SHARE",
        "plain; SELECT p.id FROM plain p JOIN audited USING (id) WHERE p.id = 2 FOR UPDATE OF p"
      })
  void aJoinThatWaitsForItsRowSeesWhatTheHolderWrote(String table, String query) {
    other.agree(
        "BEGIN",
        "UPDATE " + table + " SET n = n + 1 WHERE id = 2",
        "UPDATE t SET n = n + 1 WHERE id = 1");
    twin.agree("BEGIN");
    CompletableFuture<Answer> actual = inBackground(twin.gateway(), query);
    CompletableFuture<Answer> expected = inBackground(twin.oracle(), query);
    for (MySql server : List.of(Servers.shared().first(), Servers.shared().oracle())) {
      try (Client watcher = server.connect("")) {
        Await.until("the query waits", () -> watcher.number(WAITS) > 0);
      }
    }
    other.agree("COMMIT");
    Twin.assertSame(query, actual.join(), expected.join());
    twin.agree("SELECT * FROM t", "SELECT * FROM plain");
  }

  @Test
  void explainAnalyzeOpensTheSnapshot() {
    twin.agree("BEGIN", WRITE);
    List.of(twin.gateway(), twin.oracle())
        .forEach(each -> each.run("EXPLAIN ANALYZE SELECT * FROM plain"));
    agreeWhileOthersCommit();
  }

  @Test
  void aReadOnlyTransactionKeepsWhatItWroteToATemporaryTable() {
    twin.agree(
        TEMPORARY,
        "START TRANSACTION READ ONLY",
        "INSERT INTO own VALUES (1)",
        "SELECT * FROM own",
        "COMMIT",
        "SELECT * FROM own");
  }

  @Test
  void setLocksTheRowsThatItReads() {
    twin.agree("BEGIN", "SET @n = (SELECT n FROM t WHERE id = 1)");
    Twin.assertSame(
        "a lock on that row",
        other.gateway().answer("SELECT n FROM t WHERE id = 1 FOR UPDATE NOWAIT"),
        other.oracle().failure("SELECT n FROM t WHERE id = 1 FOR UPDATE NOWAIT"));
  }

  @Test
  void readCommittedChangesNoDate() {
    twin.create("days", "id INT PRIMARY KEY, day DATE");
    twin.agree(
        "SET sql_mode = ''",
        "INSERT INTO days VALUES (0, '0000-00-00'), (1, '2020-01-01'), (2, '2020-00-15')",
        READ_COMMITTED,
        "BEGIN",
        "UPDATE t SET n = 5 WHERE id = 3",
        "SELECT * FROM days",
        "SET sql_mode = DEFAULT",
        "SELECT * FROM days WHERE id IN (0, 1)");
    twin.refused("SELECT * FROM days");
    twin.refused("SELECT day FROM days JOIN plain USING (id)");
  }

  private static CompletableFuture<Answer> inBackground(Client client, String sql) {
    return CompletableFuture.supplyAsync(
        () -> client.answer(sql), task -> new Thread(task).start());
  }

  private void agreeWhileOthersCommit() {
    for (int i = 0; i < 2; i++) {
      other.agree(
          "BEGIN",
          "UPDATE t SET n = n + 7 WHERE id IN (0, 1)",
          "UPDATE plain SET n = n + 7 WHERE id = 0",
          "COMMIT");
      twin.agree("SELECT * FROM t", "SELECT * FROM plain");
    }
  }
}
