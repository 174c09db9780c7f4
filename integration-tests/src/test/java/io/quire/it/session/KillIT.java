package io.quire.it.session;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** KILL and a disconnect stop one client's work on shared connections. */
class KillIT extends TwoConnections {
  private static final int INTERRUPTED = 1317;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT id FROM t WHERE SLEEP(600) ORDER BY id",
        "SELECT COUNT(*) FROM t WHERE SLEEP(600)",
        "SELECT id FROM plain WHERE SLEEP(600)",
        "UPDATE t SET v = 9 + IF(id = 1, SLEEP(600), 0)"
      })
  void killQueryStopsTheStatementAndKeepsTheTransaction(String slow) {
    Client victim = twin.gateway();
    long id = victim.number("SELECT CONNECTION_ID()");
    twin.agree("BEGIN", "DELETE FROM t WHERE id = 2");
    CompletableFuture<Answer> answer = inBackground(victim, slow);
    Await.until("it runs", () -> running("SLEEP(600)") > 0);
    other.gateway().run("KILL QUERY " + id);
    assertThat(answer.join())
        .isInstanceOfSatisfying(
            Answer.Failure.class, e -> assertThat(e.code()).isEqualTo(INTERRUPTED));
    assertThat(running("SLEEP(600)")).isZero();
    other.gateway().run("KILL QUERY " + id);
    twin.agree("COMMIT", "SELECT * FROM t");
  }

  @Test
  void killQueryGetsThroughWhileThePoolIsFull() {
    twin.gateway().run("SET @a = 1");
    try (Client victim = deployment.connect();
        Client killer = deployment.connect()) {
      long id = victim.number("SELECT CONNECTION_ID()");
      bothAgree("BEGIN", "SELECT * FROM t WHERE id = 1");
      CompletableFuture<Answer> answer = inBackground(victim, "DELETE FROM t WHERE id = 3");
      Await.until(
          "it ends",
          () -> {
            killer.run("KILL QUERY " + id);
            return answer.isDone();
          });
      assertThat(answer.join())
          .isInstanceOfSatisfying(
              Answer.Failure.class, e -> assertThat(e.code()).isEqualTo(INTERRUPTED));
      bothAgree("COMMIT", "SELECT * FROM t");
      assertThat(killer.failure("KILL 999999").code()).isEqualTo(1094);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aClientThatEndsLeavesNoWorkBehind(boolean killed) throws SQLException {
    Client victim = twin.gateway();
    long id = victim.number("SELECT CONNECTION_ID()");
    victim.run("DO GET_LOCK('a', 0)", "BEGIN", "DELETE FROM t WHERE id > 1");
    CompletableFuture<Answer> answer =
        inBackground(victim, "SELECT * FROM t WHERE SLEEP(600) ORDER BY id");
    Await.until("it runs on both servers", () -> running("SLEEP(600)") == 2);
    if (killed) {
      other.gateway().run("KILL " + id);
    } else {
      victim.jdbc().abort(Runnable::run);
    }
    // Sooner than the driver would give up by itself.
    Await.until("its socket closes", Await.PATIENCE.dividedBy(2), answer::isDone);
    assertThat(answer.join()).isInstanceOf(Answer.Failure.class);
    Await.until("the servers stop", () -> running("SLEEP(600)") == 0);
    other.agree("SELECT GET_LOCK('a', 60), RELEASE_LOCK('a')", "UPDATE t SET v = 5");
    assertNothingIsPinned();
  }
}
