package io.quire.it.ddl;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Await;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Shards;
import io.quire.it.rig.Writers;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A running gateway notices a direct write to one copy of a broadcast table. */
class BroadcastWatchIT {
  private static final String READ = "SELECT v FROM b";

  @AutoClose
  private static final Deployment deployment =
      new Deployment("broadcast_watch", "b: { method: broadcast }")
          .withTimeouts("schemaPoll=100")
          .serve();

  @AutoClose private final Client client = deployment.connect();
  @AutoClose private final Shards shards = deployment.shards();

  @BeforeEach
  void create() {
    client.run(
        "DROP TABLE IF EXISTS b",
        "CREATE TABLE b (id INT PRIMARY KEY, v INT)",
        "INSERT INTO b VALUES (1, 1)");
  }

  private void awaitRefusal() {
    Await.until("it is noticed", () -> client.answer(READ) instanceof Answer.Failure);
    assertThat(client.failure(READ).message()).contains("has other rows", "ALTER TABLE b FORCE");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UPDATE b SET v = 2", "TRUNCATE b"})
  void theTableIsRefusedUntilItsCopiesAreRepaired(String write) {
    shards.s1().run(write);
    awaitRefusal();
    client.run("ALTER TABLE b FORCE");
    assertThat(client.column(READ)).containsExactly("1");
    assertThat(shards.s1().column(READ)).containsExactly("1");
  }

  @Test
  void itComesBackOnceAllCopiesHaveHadTheWrite() {
    shards.home().run("UPDATE b SET v = 2");
    awaitRefusal();
    shards.s0().run("UPDATE b SET v = 2");
    shards.s1().run("UPDATE b SET v = 2");
    Await.until("it is served", () -> !(client.answer(READ) instanceof Answer.Failure));
    assertThat(client.column(READ)).containsExactly("2");
  }

  @Test
  void theGatewaysOwnWritesRaiseNoAlarm() {
    try (Writers writers =
        new Writers(
            2,
            i -> deployment.connect(),
            (writer, round) -> writer.run("UPDATE b SET v = v + 1"))) {
      writers.awaitRounds(200);
      writers.finish();
    }
    assertThat(client.column(READ)).isEqualTo(shards.s1().column(READ));
  }
}
