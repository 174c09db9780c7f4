package io.quire.it.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Twin;
import io.quire.it.rig.Writers;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Transactions that span two servers behave as on one MySQL. Even ids lie on home's server and odd
 * ones on the other.
 */
class TransactionsIT {
  static final String TABLES =
      "t: { method: mod, shard_key: id, ids: shard, physical: [s0.t_0, s1.t_1] }";
  private static final String ALL = "SELECT * FROM t ORDER BY id";

  @AutoClose private static Deployment deployment;
  @AutoClose private final Twin twin = deployment.twin("useLocalSessionState=true");
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeAll
  static void deploy() {
    deployment = new Deployment("spanning", TABLES).serve();
    try (Twin twin = deployment.twin()) {
      twin.create("t", "id INT PRIMARY KEY, v INT NOT NULL");
      twin.create("plain", "id INT PRIMARY KEY, v INT NOT NULL");
    }
  }

  @BeforeEach
  void fill() {
    for (Client client : List.of(twin.gateway(), twin.oracle())) {
      client.run(
          "DELETE FROM t",
          "DELETE FROM plain",
          "INSERT INTO t VALUES (0, 0), (1, 0), (2, 0), (3, 0)",
          "INSERT INTO plain VALUES (0, 0)");
    }
  }

  @Test
  void oneServerPaysNothingAndOneThatOnlyReadIsNotPrepared() {
    long started = shards.status("Com_xa_start");
    twin.agree(
        "BEGIN",
        "UPDATE t SET v = 1 WHERE id = 0",
        "UPDATE plain SET v = 1",
        "SELECT * FROM t WHERE id = 2 FOR UPDATE",
        "COMMIT",
        "UPDATE t SET v = 1 WHERE id IN (1, 3)");
    assertThat(shards.status("Com_xa_start")).isEqualTo(started);
    long prepared = shards.status("Com_xa_prepare");
    twin.agree(
        "BEGIN", "UPDATE t SET v = 5 WHERE id = 0", "SELECT * FROM t WHERE id = 2", "COMMIT");
    twin.agree(
        "BEGIN",
        "SELECT COUNT(*) FROM plain",
        ALL,
        "UPDATE t SET v = 2 WHERE id = 1",
        "COMMIT",
        ALL);
    assertThat(shards.status("Com_xa_prepare")).isEqualTo(prepared);
    twin.agree("UPDATE t SET v = 3", ALL);
    assertThat(shards.status("Com_xa_prepare")).isEqualTo(prepared + 1);
  }

  @Test
  void theUsualSnapshotOfALoneGatewayReadsNoMarks() {
    Await.until(
        "a read of both servers reads little more than its four rows",
        () -> shards.rowsReadBy(() -> twin.gateway().answer(ALL)) < 32);
  }

  @Test
  void aWriteBehindItsBeginIsStillRolledBack() {
    for (int autocommit = 0; autocommit < 2; autocommit++) {
      twin.agree("SET autocommit = " + autocommit);
      twin.agree("BEGIN", "UPDATE t SET v = 1 WHERE id = 1", "UPDATE t SET v = 1 WHERE id = 0");
      twin.agree("ROLLBACK", ALL);
      twin.failAlike("INSERT INTO t VALUES (4, 0), (5, 0), (3, 0)");
      twin.agree(ALL);
    }
  }

  @Test
  void aFailedStatementIsUndoneOnAServerThatItsSavepointReachesLate() {
    twin.agree("BEGIN", ALL, "UPDATE t SET v = 1 WHERE id = 1", "SAVEPOINT a");
    twin.agree("UPDATE t SET id = 5 WHERE id = 0", "UPDATE t SET v = 2 WHERE id = 2");
    twin.failAlike("UPDATE t SET id = 3 WHERE id = 2");
    twin.agree(ALL, "ROLLBACK TO a", ALL, "COMMIT", ALL);
  }

  @Test
  void aReleasedSavepointIsGoneThoughNoServerHearsOfIt() {
    long released = shards.status("Com_release_savepoint");
    twin.agree(
        "BEGIN",
        "UPDATE t SET v = 1",
        "SAVEPOINT a",
        "UPDATE t SET v = 2",
        "SAVEPOINT b",
        "RELEASE SAVEPOINT a",
        "UPDATE t SET v = 3",
        "SAVEPOINT c",
        "UPDATE t SET v = 4");
    twin.failAlike("ROLLBACK TO b");
    twin.agree("ROLLBACK TO c", "COMMIT", ALL);
    assertThat(shards.status("Com_release_savepoint") - released)
        .as("only the oracle, if it shares a server")
        .isLessThanOrEqualTo(1);
  }

  @Test
  void savepointsAndStatementRollbackReachAServerThatJoinsLate() {
    twin.agree(
        "BEGIN",
        "UPDATE t SET v = 1 WHERE id = 0",
        "SAVEPOINT a",
        "UPDATE t SET v = 2 WHERE id = 2",
        "SAVEPOINT b");
    twin.failAlike("INSERT INTO t VALUES (4, 0), (5, 0), (1, 0)");
    twin.agree(
        ALL,
        "UPDATE t SET v = 3 WHERE id = 1",
        "ROLLBACK TO b",
        ALL,
        "UPDATE t SET v = 4 WHERE id = 3",
        "ROLLBACK TO a",
        "INSERT INTO t VALUES (7, 7)",
        "COMMIT",
        ALL,
        "SELECT COUNT(*) FROM t");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "BEGIN",
        "START TRANSACTION READ ONLY",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT",
        "SET autocommit = 0"
      })
  void aTransactionKeepsItsFirstSnapshotOfEveryServer(String begin) {
    twin.agree(begin, begin.contains("SNAPSHOT") ? "DO 0" : "SELECT * FROM t WHERE id IN (0, 1)");
    try (Twin other = deployment.twin()) {
      other.agree("BEGIN", "UPDATE t SET v = 5", "UPDATE plain SET v = 5", "COMMIT");
    }
    twin.agree("SELECT * FROM t WHERE id = 3", "SELECT * FROM plain", ALL, "COMMIT", ALL, "COMMIT");
  }

  /** MySQL drops a snapshot on the way back to a savepoint that is older than it, and only then. */
  @ParameterizedTest
  @ValueSource(strings = {"BEGIN", "START TRANSACTION READ ONLY", "SET autocommit = 0"})
  void aRollbackToASavepointTreatsEveryServersSnapshotAlike(String begin) {
    try (Twin other = deployment.twin()) {
      String change = "UPDATE t SET v = v + 1";
      twin.agree(begin, "SAVEPOINT a", "SAVEPOINT b", ALL);
      other.agree(change);
      twin.agree("ROLLBACK TO b", ALL, "RELEASE SAVEPOINT a", "SAVEPOINT c");
      other.agree(change);
      twin.agree("ROLLBACK TO c", ALL, "COMMIT");

      twin.agree(begin, "SAVEPOINT a", ALL, "SAVEPOINT a");
      other.agree(change);
      twin.agree("ROLLBACK TO a", ALL, "COMMIT");

      twin.agree(begin, "SAVEPOINT a", "SELECT * FROM t WHERE id = 0", "SAVEPOINT b", ALL);
      other.agree(change);
      twin.agree("ROLLBACK TO b", ALL, "ROLLBACK TO a", ALL, "COMMIT");
    }
  }

  @Test
  void aRollbackToTheFirstSavepointUndoesAllAndTheTransactionGoesOn() {
    twin.agree("BEGIN", "SAVEPOINT a", "UPDATE t SET v = 1", "ROLLBACK TO a", ALL);
    twin.agree("UPDATE t SET v = 2", "ROLLBACK TO a", "UPDATE t SET v = v + 3", "ROLLBACK", ALL);
    twin.agree("BEGIN", "SAVEPOINT a", "DELETE FROM t", "ROLLBACK TO a", "UPDATE t SET v = 4");
    twin.agree("COMMIT", ALL, "SELECT COUNT(*) FROM t");
  }

  @Test
  void isolationAndAccessModeReachEveryServer() {
    twin.agree(
        "SET SESSION TRANSACTION READ ONLY",
        "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
        "START TRANSACTION READ WRITE",
        "UPDATE t SET v = 1 WHERE id IN (0, 1)",
        ALL);
    try (Twin other = deployment.twin()) {
      other.agree("UPDATE t SET v = 2 WHERE id IN (2, 3)");
    }
    twin.agree(ALL, "COMMIT", ALL);
  }

  @Test
  void temporaryTablesWorkWhereHomeJoinsSecond() {
    twin.agree(
        "CREATE TEMPORARY TABLE mine (v INT)",
        "BEGIN",
        "UPDATE t SET v = 1 WHERE id = 1",
        "INSERT INTO mine VALUES (1)",
        "UPDATE plain SET v = 1",
        "COMMIT",
        "SELECT * FROM mine",
        "SELECT * FROM plain",
        ALL);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1})
  void aJoinWithAPlainTableSeesEachCommitWhole(int id) {
    try (Writers writers =
        new Writers(
            2,
            i -> deployment.connect(),
            (client, round) ->
                client.run(
                    "BEGIN",
                    "UPDATE plain SET v = v + 1",
                    "UPDATE t SET v = v - 1 WHERE id = " + id,
                    "COMMIT"))) {
      writers.awaitRounds(5);
      for (int i = 0; i < 150; i++) {
        assertThat(
                twin.gateway().number("SELECT (SELECT SUM(v) FROM t) + (SELECT SUM(v) FROM plain)"))
            .isZero();
      }
      writers.finish();
    }
  }

  /**
   * These servers do not name a wait's blocker. With rows 1 and 3 it is one server that finds the
   * deadlock, inside an XA branch.
   */
  @ParameterizedTest
  @ValueSource(ints = {0, 3})
  void aDeadlockHasOneVictimWhichIsRolledBackWhole(int row) {
    Client one = twin.gateway();
    try (Client other = deployment.connect()) {
      one.run("BEGIN", "INSERT INTO t VALUES (10, 0)", "UPDATE t SET v = v + 1 WHERE id = " + row);
      other.run("BEGIN", "INSERT INTO t VALUES (20, 0)", "UPDATE t SET v = v + 1 WHERE id = 1");
      CompletableFuture<Answer> first =
          CompletableFuture.supplyAsync(
              () -> one.answer("UPDATE t SET v = v + 1 WHERE id = 1"),
              task -> new Thread(task).start());
      Answer second = other.answer("UPDATE t SET v = v + 1 WHERE id = " + row);
      assertThat(
              Stream.of(first.join(), second)
                  .map(answer -> answer instanceof Answer.Failure failure ? failure.code() : 0))
          .containsExactlyInAnyOrder(0, 1213);
      one.run("COMMIT");
      other.run("COMMIT");
      assertThat(one.column("SELECT v FROM t WHERE id IN (1, " + row + ")"))
          .containsExactly("1", "1");
      assertThat(one.column("SELECT id FROM t WHERE id >= 10"))
          .containsExactly(second instanceof Answer.Failure ? "10" : "20");
    }
  }

  @Test
  void aLongWaitIsNoDeadlock() {
    try (Twin holder = deployment.twin()) {
      holder.gateway().run("BEGIN", "UPDATE t SET v = 1 WHERE id IN (0, 3)");
      twin.gateway()
          .run("SET innodb_lock_wait_timeout = 5", "BEGIN", "UPDATE t SET v = 2 WHERE id = 1");
      assertThat(twin.gateway().failure("UPDATE t SET v = 2 WHERE id = 0").code()).isEqualTo(1205);
      twin.gateway().run("COMMIT");
      assertThat(twin.gateway().column("SELECT v FROM t ORDER BY id"))
          .containsExactly("0", "2", "0", "0");
    }
  }

  @Test
  void aServerThatHasLostCommitsIsReportedAndStillRead() {
    shards.s1().run("UPDATE _quire_marks SET transaction_id = 1 WHERE lane < 3 AND peer <> 0");
    twin.agree(ALL);
    assertThat(deployment.process().log()).contains("has lost commits");
    String digest = "SELECT BIT_XOR(transaction_id) FROM _quire_marks";
    Await.until(
        "the marks agree again", () -> shards.home().number(digest) == shards.s1().number(digest));
  }
}
