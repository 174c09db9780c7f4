package io.quire.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.quire.it.rig.Answer;
import io.quire.it.rig.Client;
import io.quire.it.rig.Deployment;
import io.quire.it.rig.Gateways;
import io.quire.it.rig.Writers;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sixteen writers on two gateways, whose rows go to different physical tables. */
class UniqueRaceIT {
  private static final int WRITERS = 16;
  private static final int DUPLICATE = 1062;
  private static final int SCALE = Integer.getInteger("quire.race.scale", 1);
  private static final int ROUNDS = 20 * WRITERS * SCALE;

  @AutoClose private static Gateways gateways;

  @AutoClose private final Client reader = gateways.get(0).connect();

  @BeforeAll
  static void serve() {
    String table = "t: { method: mod, shard_key: k, physical: [s0.t_0, s1.t_1, s0.t_2, s1.t_3] }\n";
    gateways = new Gateways(new Deployment("unique_race", table).withoutTls(), 2, "").serve();
    try (Client client = gateways.get(0).connect()) {
      client.run(
          "CREATE TABLE t (id INT PRIMARY KEY, k INT, mail VARCHAR(20) UNIQUE, n INT DEFAULT 1)");
    }
  }

  @BeforeEach
  void empty() {
    reader.run("DELETE FROM t");
  }

  private static Writers writers(Writers.Work work) {
    return new Writers(WRITERS, i -> gateways.get(i % 2).connect(), work);
  }

  /** Sixteen rounds in a row have one value. */
  private static String racingInsert(int round) {
    return "INSERT INTO t (id, k, mail) VALUES (%1$d, %1$d, 'm%2$d')"
        .formatted(round, round / WRITERS);
  }

  private static int errorOf(Answer answer) {
    return answer instanceof Answer.Failure failure ? failure.code() : 0;
  }

  private void noValueIsStoredTwice() {
    assertThat(reader.column("SELECT mail FROM t")).isNotEmpty().doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(strings = {"DO 0", "BEGIN"})
  void oneWriterOfAValueWinsAndTheOthersGetTheDuplicateError(String start) {
    AtomicInteger wins = new AtomicInteger();
    try (Writers writers =
        writers(
            (client, round) -> {
              client.run(start);
              int error = errorOf(client.answer(racingInsert(round)));
              client.run("COMMIT");
              assertThat(error).isIn(0, DUPLICATE);
              wins.addAndGet(error == 0 ? 1 : 0);
            })) {
      writers.awaitRounds(ROUNDS);
      writers.finish();
      noValueIsStoredTwice();
      assertThat(reader.number("SELECT COUNT(*) FROM t"))
          .isEqualTo(wins.get())
          .isEqualTo((writers.rounds() + WRITERS - 1) / WRITERS);
    }
  }

  @Test
  void racingUpsertsAllCount() {
    try (Writers writers =
        writers(
            (client, round) ->
                client.run(racingInsert(round) + " ON DUPLICATE KEY UPDATE n = n + 1"))) {
      writers.awaitRounds(ROUNDS);
      writers.finish();
      noValueIsStoredTwice();
      assertThat(reader.number("SELECT SUM(n) FROM t")).isEqualTo(writers.rounds());
    }
  }

  @Test
  void writersOfDifferentAscendingValuesNeverDeadlock() {
    AtomicInteger next = new AtomicInteger();
    List<String> forms =
        List.of(
            "INSERT INTO t (id, k, mail) VALUES (%1$d, %1$d, 'm%1$07d')",
            "INSERT INTO t (id, k, mail) VALUES (%1$d, %1$d, CONCAT('m', '%1$07d')) ON DUPLICATE KEY UPDATE n = 0",
            "REPLACE INTO t (id, k, mail) VALUES (%1$d, %1$d, 'm%1$07d')");
    try (Writers writers =
        writers(
            (client, round) -> {
              client.run("BEGIN");
              forms.forEach(form -> client.run(form.formatted(next.incrementAndGet())));
              client.run("COMMIT");
            })) {
      writers.awaitRounds(ROUNDS / 4);
      writers.finish();
      assertThat(reader.number("SELECT SUM(n) FROM t")).isEqualTo(next.get());
    }
  }

  @Test
  void aKilledGatewayLeavesNoDuplicate() {
    Map<Integer, Integer> winners = new ConcurrentHashMap<>();
    AtomicInteger rounds = new AtomicInteger();
    for (int kill = 0; kill < SCALE; kill++) {
      AtomicBoolean killed = new AtomicBoolean();
      Writers.Work race =
          (client, ignored) -> {
            int round = rounds.getAndIncrement();
            int error = errorOf(client.answer(racingInsert(round)));
            boolean lost = killed.get() && client.answer("DO 0") instanceof Answer.Failure;
            if (lost) {
              throw new IllegalStateException("Its gateway is gone");
            }
            assertThat(error).isIn(0, DUPLICATE);
            if (error == 0) {
              assertThat(winners.put(round / WRITERS, round)).isNull();
            }
          };
      try (Writers staying = new Writers(WRITERS / 2, i -> gateways.get(0).connect(), race);
          Writers dying = new Writers(WRITERS / 2, i -> gateways.get(1).connect(), race)) {
        dying.awaitRounds(5 * WRITERS);
        killed.set(true);
        gateways.get(1).kill();
        staying.awaitRounds(5 * WRITERS);
        staying.finish();
      }
      gateways.get(1).serve();
      gateways.awaitEachOther();
    }
    noValueIsStoredTwice();
    assertThat(reader.column("SELECT id FROM t"))
        .containsAll(winners.values().stream().map(String::valueOf).toList());
  }
}
